// On service() of report_test.cc, which `given` has as a summary and as JSON too.

import { click, clickName, enter, expect, find, findAll, press, rowsOf, runChecks, textOf } from './driver.js';

// Where the fixture spends its time, largest first.
const SITES = {
  cpu: ['a.Cache.putAll', 'a.Cache.put', 'a.Shop$$Lambda.run', 'a.Shop.hot'],
  wall: ['a.Shop.drain', 'a.Shop.retry', 'java.util.concurrent.LinkedBlockingQueue.take', 'java.util.HashMap.get'],
  alloc: ['a.Cache.put', 'a.Shop.buy'],
  lock: ['a.Orders.find', 'a.Shop.buy', 'a.Shop.drain'],
  holders: ['a.Cache.put', 'a.Shop.audit'],
  pinned: ['a.Shop.retry', 'a.Shop.buy'],
};

/** Names with their shares of self and total, and their hot line. */
function agreeOn(name) {
  const event = given.json.events.find((one) => one.event === name);
  const percent = (amount, digits) => ((100 * amount) / event.total).toFixed(digits);
  const fromJson = (digits) => event.methods.map((row) => [row.name, percent(row.self, digits), percent(row.total, digits), row.hot_line]);
  expect(event.methods.map((row) => row.name), SITES[name]);

  const lines = [...given.summaries[name].matchAll(/^ +([\d.]+)% +([\d.]+)% {2}(\S+)(?: {2}\(line (\d+))?/gm)];
  expect(lines.map(([, self, total, site, line]) => [site, self, total, Number(line ?? 0)]), fromJson(1));

  click(find(`#events [value=${name}]`));
  press('m');
  const share = (cell) => cell.match(/([\d.]+)%/)[1];
  const rows = rowsOf('#methods').map(([self, total, site, hot]) => [site.replaceAll('/', '.'), share(self), share(total), parseInt(hot) || 0]);
  expect(rows.filter((row) => row[1] !== '0.00'), fromJson(2));
  expect(rowsOf('#classes').map(([total, type]) => [type, share(total)]), event.classes.map((row) => [row.name, percent(row.total, 2)]));
}

runChecks({
  ...Object.fromEntries(Object.keys(SITES).map((name) => [`terminal, JSON and page agree on ${name}`, () => agreeOn(name)])),
  'put does not match putAll'() {
    press('m');
    clickName('#methods', 'a/Cache.put');
    expect(textOf('#matched'), 'Matched: 30.00%');
    press('Escape', 'm');
    clickName('#methods', 'a/Shop$$Lambda.run');
    expect(textOf('#matched'), 'Matched: 20.00%');
  },
  'callers and callees are summed over all stacks'() {
    press('m');
    click(findAll('#methods tr').find((row) => row.cells[2].textContent === 'a/Shop.buy').querySelector('.link'));
    expect(textOf('#table p'), 'Total 70 (70.00%), self 0 (0.00%)');
    expect(rowsOf('#callees'), [['40 40.00%', 'a/Cache.putAll'], ['20 20.00%', 'a/Shop.audit'], ['10 10.00%', 'a/Cache.put']]);
    clickName('#callees', 'a/Cache.put');
    // It calls itself twice in a stack of 20 samples.
    expect(rowsOf('#callers').sort(), [['10 10.00%', 'a/Shop.buy'], ['20 20.00%', 'a/Cache.put'], ['20 20.00%', 'a/Shop.audit']]);
  },
  'threads are grouped by pool'() {
    const titles = (selector) => findAll(selector).map((option) => option.text);
    expect(titles('#thread > option').slice(2), ['90.00% [http-8080-exec-*], 2 threads', '10.00% [main tid=100]']);
    expect(titles('#thread optgroup option'), ['60.00% [http-8080-exec-1 tid=101]', '30.00% [http-8080-exec-12 tid=102]']);
    enter('#thread', '[http-8080-exec-*]');
    expect(textOf('#status'), /^all \(90 samples/);
    enter('#thread', 'pools');
    press('ArrowUp');
    expect(textOf('#status'), /^\[http-8080-exec-\*\] \(90 samples/);
  },
});
