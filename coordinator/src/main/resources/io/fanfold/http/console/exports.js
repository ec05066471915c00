import {attempt, count, element, find, json, request} from './page.js';

const isOpen = job => job.state === 'queued' || job.state === 'running';
let timer;
let drawn;

export async function startExport(table, query, format) {
  await json('v1/exports', {method: 'POST', body: {table, query, format}});
  showExports();
}

export async function showExports() {
  const jobs = await json('v1/exports').catch(() => null);
  if (jobs && JSON.stringify(jobs) !== drawn) {
    drawn = JSON.stringify(jobs);
    const none = element('tr', {}, element('td', {colSpan: 6, className: 'quiet'}, 'None in the last day'));
    find('#exports tbody').replaceChildren(...jobs.length ? jobs.map(row) : [none]);
  }
  clearTimeout(timer);
  timer = setTimeout(showExports, jobs?.some(isOpen) ? 500 : 5000);
}

function row(job) {
  const button = (label, work) => element('button', {onclick: () => attempt('#exports', work).then(showExports)}, label);
  const progress = isOpen(job) ? element('progress', {max: Math.max(job.estimated_rows, job.rows, 1), value: job.rows}) : '';
  const query = [...new URLSearchParams(job.query)].map(pair => pair.join('=')).join('&');
  return element('tr', {},
    ...[job.table, query, job.format].map(text => element('td', {title: text}, text)),
    element('td', {className: job.state}, job.error ?? job.state),
    element('td', {}, progress, count(job.rows)),
    element('td', {className: 'number'},
      isOpen(job) ? button('Cancel', () => request(`v1/exports/${job.id}`, {method: 'DELETE'})) : '',
      job.state === 'done' ? button('Download', () => download(job)) : ''));
}

// A link cannot carry the token, so the file is fetched first.
async function download(job) {
  const href = URL.createObjectURL(await (await request(`v1/exports/${job.id}/file`)).blob());
  element('a', {href, download: `${job.table}.${job.format}`}).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
