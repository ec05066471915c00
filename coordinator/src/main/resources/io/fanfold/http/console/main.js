import {find, json} from './page.js';
import {showShards} from './shards.js';
import {showBrowser} from './browse.js';
import {showExports} from './exports.js';

// A link's fragment never reaches a server or its log, and is taken out of the address at once.
const linked = new URLSearchParams(location.hash.slice(1)).get('token');
if (linked) {
  sessionStorage.token = linked;
  history.replaceState(null, '', location.pathname);
}

find('#sign-in').onsubmit = event => {
  event.preventDefault();
  sessionStorage.token = find('#token').value.trim();
  start();
};

find('#sign-out').onclick = () => {
  sessionStorage.clear();
  location.reload();
};

async function start() {
  let api;
  try {
    api = await json('openapi.json');
  } catch (error) {
    find('#sign-in-error').textContent = error.message;
    return;
  }
  find('#sign-in').hidden = find('#sign-in-error').hidden = true;
  find('main').hidden = find('#sign-out').hidden = false;
  const tables = Object.values(api.components.schemas).filter(schema => schema.title);
  const roots = tables.filter(table => table['x-root']);
  showShards(roots.map(table => table.title));
  showBrowser([...new Set([...roots, ...tables])].map(table => table.title));
  showExports();
}

if (sessionStorage.token) {
  start();
}
