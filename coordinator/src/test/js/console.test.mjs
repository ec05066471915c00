import assert from 'node:assert/strict';
import {execFileSync} from 'node:child_process';
import {readFileSync} from 'node:fs';
import {test} from 'node:test';
import {chromium} from 'playwright-core';

const {FANFOLD_SERVER: server, FANFOLD_ADMIN_TOKEN: token} = process.env;
const MARKUP = '<img src=x onerror="document.title=1"> a+b%';

const call = async (method, path, body) =>
  (await fetch(server + path, {method, headers: {Authorization: `Bearer ${token}`}, body: body && JSON.stringify(body)})).text();

test('the console shows shards, rows and exports', async t => {
  await call('POST', '/rest/v1/orders', Array.from({length: 25}, (_, n) => ({customer: n ? `c${n}` : MARKUP, country_code: 'DE', total: `${n}.10`})));
  const browser = await chromium.launch({
    executablePath: execFileSync('sh', ['-c', 'command -v chromium']).toString().trim(),
    args: ['--disable-quic', '--disable-background-networking', '--disable-component-update'],
  });
  t.after(() => browser.close());
  const page = await browser.newPage();
  const faults = [];
  page.on('pageerror', error => faults.push(error.message));
  page.on('request', request => request.url().includes(server) || faults.push(request.url()));

  await page.goto(server);
  await page.getByLabel('Token').fill('wrong');
  await page.getByText('Sign in').click();
  await page.getByText('The token is not valid').waitFor();
  await page.goto('about:blank');
  await page.goto(`${server}/#token=${token}`);
  await page.getByText('Live').waitFor();
  assert.equal(page.url(), `${server}/`);

  await call('PATCH', '/admin/v1/shards/s2', {priority: 300});
  await page.waitForFunction(() => document.querySelector('[aria-label="Priority of s2"]').value === '300');
  const saved = page.waitForResponse(response => response.request().method() === 'PATCH');
  await page.getByLabel('Priority of s0').fill('40');
  await page.keyboard.press('Enter');
  await saved;
  assert.equal(JSON.parse(await call('GET', '/admin/v1/shards/s0')).priority, 40);

  const show = async query => {
    await page.getByLabel('Filters and order').fill(query);
    await page.keyboard.press('Enter');
  };
  await show('colour=eq.red');
  await page.getByText('has no column "colour"').waitFor();
  await show('order=total.desc');
  await page.getByRole('cell', {name: '24.10'}).waitFor();
  await page.getByText('Next').click();
  await page.getByRole('cell', {name: '14.10'}).waitFor();
  await page.getByText('Plan', {exact: true}).click();
  assert.match(await page.locator('#plan pre').first().innerText(), /LIMIT 21;/);
  await show(`select=customer&customer=eq.${MARKUP}`);
  await page.getByRole('cell', {name: MARKUP, exact: true}).waitFor();

  await page.getByText('Export CSV').click();
  const download = page.waitForEvent('download');
  await page.getByText('Download').click();
  assert.equal(readFileSync(await (await download).path(), 'utf8'), `\uFEFFcustomer\r\n"${MARKUP.replaceAll('"', '""')}"\r\n`);
  assert.deepEqual([await page.locator('img').count(), await page.title(), faults], [0, 'Fanfold', []]);
});
