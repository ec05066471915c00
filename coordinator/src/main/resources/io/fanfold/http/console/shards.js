import {attempt, count, element, find, json, pause, request} from './page.js';

// Changes of the shard map come from the feed. Sizes and lag are not in the feed, and are read at this interval.
const FIGURES_MILLISECONDS = 3000;
const percent = part => `${(100 * part).toFixed(1)}%`;
const rowsByName = new Map();
let shards = [];

export async function showShards(tables) {
  find('#chart-table').replaceChildren(...tables.map(table => new Option(table)));
  find('#chart-table').onchange = draw;
  const figures = setInterval(() => document.hidden || refresh().catch(() => {}), FIGURES_MILLISECONDS);
  for (;;) {
    try {
      const state = await json('admin/v1/state');
      shards = state.shards;
      draw();
      await follow(state.cursor);
    } catch (error) {
      if (error.status === 403) {
        clearInterval(figures);
        find('#shards').hidden = true;
        return;
      }
    }
    find('#live').textContent = 'Reconnecting…';
    await refresh().catch(() => {});
    await pause(1000);
  }
}

async function follow(cursor) {
  const response = await request(`admin/v1/changes?cursor=${cursor}`, {headers: {Accept: 'text/event-stream'}});
  find('#live').textContent = 'Live';
  const events = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let chunk = await events.read(); !chunk.done; chunk = await events.read()) {
    if (chunk.value !== ':\n\n') {
      await refresh();
    }
  }
}

async function refresh() {
  shards = await json('admin/v1/shards');
  draw();
}

function draw() {
  const table = find('#chart-table').value;
  const sum = figure => shards.reduce((total, shard) => total + figure(shard), 0) || 1;
  const [rows, priorities] = [sum(shard => shard.rows[table] ?? 0), sum(shard => shard.priority)];
  const scale = 1.15 * Math.max(...shards.flatMap(shard => [(shard.rows[table] ?? 0) / rows, shard.priority / priorities]), 0.01);
  const body = find('#shards tbody');
  const lines = shards.map(shard => {
    if (!rowsByName.has(shard.name)) {
      rowsByName.set(shard.name, newRow(shard.name));
    }
    const line = rowsByName.get(shard.name);
    const [, state, chart, size, share, priority, replication] = line.cells;
    const [actual, intended] = [(shard.rows[table] ?? 0) / rows, shard.priority / priorities];
    const {lag_bytes: lag, state: streaming} = shard.replication;
    Object.assign(state, {className: shard.state, textContent: shard.state + (shard.read_only ? ', read-only' : ''), title: shard.error ?? shard.url});
    chart.title = `${percent(actual)} of the rows; ${percent(intended)} intended`;
    chart.querySelector('.filled').style.width = percent(actual / scale);
    chart.querySelector('.mark').style.left = percent(intended / scale);
    size.textContent = count(shard.rows[table] ?? 0);
    share.textContent = percent(shard.share[table] ?? 0);
    replication.textContent = streaming + (lag === null ? '' : `, ${count(lag)} bytes behind`);
    if (priority.firstChild !== document.activeElement) {
      priority.firstChild.value = shard.priority;
    }
    return line;
  });
  // Putting a row in again would take the focus from its field.
  if (lines.length !== body.rows.length || lines.some((line, i) => line !== body.rows[i])) {
    body.replaceChildren(...lines);
  }
}

function newRow(name) {
  const priority = element('input', {type: 'number', min: 0, max: 1000, required: true, ariaLabel: `Priority of ${name}`});
  priority.onchange = () => priority.reportValidity() && attempt('#shards',
    () => json(`admin/v1/shards/${name}`, {method: 'PATCH', body: {priority: priority.valueAsNumber}}));
  const chart = element('div', {className: 'track'}, element('i', {className: 'filled'}), element('i', {className: 'mark'}));
  const number = () => element('td', {className: 'number'});
  return element('tr', {}, element('td', {}, name), element('td'), element('td', {}, chart), number(), number(),
    element('td', {}, priority), element('td'));
}
