import assert from 'node:assert/strict';
import {before, test} from 'node:test';
import {PostgrestClient} from '@supabase/postgrest-js';

const client = new PostgrestClient(`${process.env.FANFOLD_SERVER}/rest/v1`, {headers: {Authorization: `Bearer ${process.env.FANFOLD_TOKEN}`}});
const orders = () => client.from('orders');
const data = async query => (await query.throwOnError()).data;
const totals = async query => (await data(query)).map(order => order.total);
const made = [];

before(async () => {
  for (let total = 1; total <= 9; total++) {
    const order = {customer: `c, "${total}" (x)`, country_code: total % 2 ? 'DE' : 'JP', total};
    made.push(await data(orders().insert(order).select().single()));
  }
  await data(client.from('order_items').insert(made.map(order => ({order_id: order.id, product_id: 1, quantity: order.total}))));
  assert.equal(new Set(made.map(order => Math.floor(order.id / 1e12))).size, 3, 'the rows are on all three shards');
});

test('filters, order and range', async () => {
  const page = await orders().select('total', {count: 'exact'}).gte('total', 2).order('total', {ascending: false}).range(1, 3);
  assert.deepEqual([page.status, page.count, page.data], [206, 8, [{total: 8}, {total: 7}, {total: 6}]]);
  assert.deepEqual(await totals(orders().select().or('total.eq.1,and(total.gt.7,country_code.eq.JP)').order('total')), [1, 8]);
  assert.deepEqual(await totals(orders().select().in('id', [made[4].id, made[2].id]).not('note', 'is', null)), []);
  assert.deepEqual(await totals(orders().select().in('country_code', ['JP', 'a,(b)']).like('customer', '%"4"%')), [4]);
  assert.deepEqual(await totals(orders().select().eq('customer', made[5].customer)), [6]);
  assert.equal((await orders().select('*', {count: 'exact', head: true})).count, 9);
});

test('embedding, aggregates and CSV', async () => {
  assert.deepEqual(
    await data(orders().select('total, country:countries(name), order_items!inner(quantity, products(name))').gt('order_items.quantity', 8)),
    [{total: 9, country: {name: 'Germany'}, order_items: [{quantity: 9, products: {name: 'Oak lamp'}}]}]);
  assert.deepEqual(await data(orders().select('country_code, count(), total.sum(), mean:total.avg()').order('country_code')),
    [{country_code: 'DE', count: 5, sum: 25, mean: 5}, {country_code: 'JP', count: 4, sum: 20, mean: 5}]);
  assert.equal(await data(orders().select('customer').eq('total', 1).csv()), 'customer\r\n"c, ""1"" (x)"\r\n');
});

test('errors carry PostgREST\'s codes', async () => {
  const code = async query => (await query).error?.code;
  assert.equal(await code(orders().select().single()), 'PGRST116');
  assert.equal(await data(orders().select().eq('total', 0).maybeSingle()), null);
  assert.equal(await code(client.from('nothing').select()), 'PGRST205');
  assert.equal(await code(orders().insert({colour: 'red'})), 'PGRST204');
  assert.equal(await code(orders().insert({customer: 'a', country_code: 'XX'})), '23503');
  assert.equal(await code(orders().select('...countries(name)')), 'PGRST127');
  assert.equal(await code(client.rpc('anything')), 'PGRST127');
});

test('update, upsert and delete', async () => {
  const updated = await orders().update({status: 'paid'}, {count: 'exact'}).lte('total', 3);
  assert.deepEqual([updated.status, updated.count], [204, 3]);
  const upserted = await data(orders()
    .upsert([{id: made[0].id, customer: 'again', country_code: 'FR', total: 11}, {customer: 'new', country_code: 'FR'}], {defaultToNull: false})
    .select('status, total'));
  assert.deepEqual(upserted, [{status: 'paid', total: 11}, {status: 'pending', total: 0}]);
  assert.deepEqual(await totals(orders().delete().eq('status', 'paid').select().order('total')), [2, 3, 11]);
  assert.equal((await client.from('order_items').select('*', {count: 'exact', head: true})).count, 6);
});
