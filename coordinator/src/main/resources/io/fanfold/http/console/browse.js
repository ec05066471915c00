import {attempt, count, element, find, request} from './page.js';
import {startExport} from './exports.js';

const PAGE_SIZE = 10;
let latest = 0;

// What is typed is text, so that a + or a % in a value means itself.
const query = () => find('#query').value.trim().replace(/^\?/, '').split('&').filter(Boolean)
  .map(pair => pair.split(/=(.*)/s, 2).map(encodeURIComponent).join('='))
  .join('&');

export function showBrowser(tables) {
  find('#table').replaceChildren(...tables.map(table => new Option(table)));
  find('#table').onchange = () => {
    find('#query').value = '';
    show(1);
  };
  find('#query').oninput = () => find('#page').value = 1;
  find('#browse form').onsubmit = event => {
    event.preventDefault();
    show(find('#page').valueAsNumber || 1);
  };
  find('#previous').onclick = () => show(find('#page').valueAsNumber - 1);
  find('#next').onclick = () => show(find('#page').valueAsNumber + 1);
  for (const button of document.querySelectorAll('[data-format]')) {
    button.onclick = () => attempt('#browse', () => startExport(find('#table').value, query(), button.dataset.format));
  }
  show(1);
}

function show(number) {
  const own = ++latest;
  find('#page').value = number;
  return attempt('#browse', async () => {
    const path = `v1/feeds/${encodeURIComponent(find('#table').value)}?${query()}&page=${number}&size=${PAGE_SIZE}&count=planned&explain=true`;
    const text = await (await request(path)).text();
    if (own === latest) {
      // Numbers keep their own digits, which a double might not hold.
      draw(JSON.parse(text), JSON.parse(text, (key, value, context) => typeof value === 'number' && context ? JSON.rawJSON(context.source) : value).items);
    }
  });
}

function draw(page, items) {
  const columns = Object.keys(items[0] ?? {});
  find('#browse thead').replaceChildren(element('tr', {}, ...columns.map(name => element('th', {}, name))));
  find('#browse tbody').replaceChildren(...items.map(item => element('tr', {}, ...columns.map(name => cell(item[name])))));
  find('#previous').disabled = page.page === 1;
  find('#next').disabled = !page.has_next;
  find('#summary').textContent = items.length ? `Page ${count(page.page)} of about ${count(page.total)} rows` : 'No rows';
  const {plan, merge, statements} = page.explain;
  find('#plan').replaceChildren(element('p', {}, `Plan: ${plan}. Keys compared by: ${merge}.`), ...statements.flatMap(statement => [
    element('div', {className: 'quiet'}, `${statement.shard}: ${statement.rows ?? 'streamed'} rows in ${statement.milliseconds} ms`),
    element('pre', {}, statement.sql),
  ]));
}

function cell(value) {
  const text = typeof value === 'string' ? value : JSON.stringify(value);
  return element('td', {className: value === null ? 'null' : '', title: text}, text);
}
