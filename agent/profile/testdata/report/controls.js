// On example() of test_support.h.

import { back, click, clickName, drag, enter, expect, find, findAll, focused, point, press } from './driver.js';
import { rowsOf, runChecks, textOf, view } from './driver.js';

runChecks({
  'the title stays text'() {
    expect(textOf('h1'), '</' + 'script><b>\u{1f600}');
    expect(findAll('b').length, 0);
  },
  'a click and the keys zoom'() {
    expect(textOf('#status'), 'all (100 samples, 100.00%)');
    point('#flame-canvas', 'click', 0.7, 45);
    expect(textOf('#status'), 'a/App.parse (30 samples, 30.00%; self 30)');
    expect(location.hash, /zoom=/);
    press('Escape', 'ArrowUp', 'ArrowUp', 'Enter');
    expect(textOf('#status'), 'a/App.hash (60 samples, 60.00%; self 60)');
  },
  'a search is text or a pattern'() {
    enter('#search', 'a.App.hash');
    expect(textOf('#matched'), 'Matched: 60.00%');
    enter('#search', 'parse|write');
    expect(textOf('#matched'), 'Matched: 40.00%');
  },
  'a period, a thread and a label select samples'() {
    drag(0.5, 1);
    press('m');
    expect(textOf('#methods'), /30 60.00% 30 60.00% a\/App.parse 30 \(100%\) callers 10 20.00% 10 20.00% a\/App.hash 22 /);
    press('Escape', 't');
    enter('#thread', '2');
    expect(rowsOf('#tree').at(-1), ['10 100.00%', '10 100.00%', '2', 'a/Io.write']);
    enter('#thread', '');
    enter('#label', 'route=/cart');
    expect(textOf('#status'), /^all \(20 samples/);
  },
  'Reset clears every filter'() {
    enter('#thread', '1');
    enter('#label', 'route=/cart');
    drag(0, 0.1);
    expect(textOf('#status'), /^all \(10 samples/);
    click(find('#reset'));
    expect([textOf('#status'), find('#thread').value, find('#label').value], ['all (100 samples, 100.00%)', '', '']);
  },
  async 'Back undoes one step at a time'() {
    press('t', 'm', 'm');
    clickName('#methods', 'a/App.hash');
    press('Escape');
    for (const text of ['p', 'pa', 'par']) enter('#search', text);
    const steps = [];
    for (let step = 0; step < 4; step++) steps.push(await back().then(() => `${view()} ${find('#search').value}`));
    expect(steps, ['flame ', 'flame "a/App.hash"', 'methods ', 'tree ']);
  },
  'the focus survives each action'() {
    const places = [];
    for (const action of [
      () => click(find('#views [value=methods]')),
      () => click(find('#sort-total')),
      () => clickName('#methods', 'a/App.hash'),
      () => press('t', 'ArrowDown', 'Enter'),
      () => press('c'),
      () => clickName('#callees', 'a/App.hash'),
      () => press('f', '/'),
      () => press('Escape'),
    ]) {
      action();
      places.push(focused());
    }
    expect(places, ['table', 'sort-total', 'flame', 'tree', 'table', 'table', 'search', 'flame']);
  },
  'the timeline has an axis'() {
    const { left, width } = find('#timeline').getBoundingClientRect();
    const ticks = findAll('#axis span');
    expect(ticks.map((tick) => tick.textContent), ['0 s', '0.2 s', '0.4 s', '0.6 s', '0.8 s']);
    expect(Math.round((100 * (ticks[3].getBoundingClientRect().left - left)) / width), 60);
  },
  'the timeline has keys'() {
    press('p', 'ArrowRight', 'ArrowRight');
    expect(textOf('#period'), /^0.05 s to 0.1 s/);
    press('Shift+ArrowRight', 'Shift+ArrowRight', 'End');
    expect(textOf('#period'), /^0.94 s to 1 s/);
    expect([textOf('#status'), focused()], ['all (6 samples, 100.00%)', 'timeline']);
  },
  'a long wait is spread over its length'() {
    press('2');
    const { width, height } = find('#timeline');
    const pixels = find('#timeline').getContext('2d').getImageData(0, height >> 1, width, 1).data;
    const isDrawnNear = (across) => [0, 1, 2].some((x) => pixels[4 * (Math.floor(across * width) + x) + 3] > 0);
    expect([0.1, 0.5, 0.9].map(isDrawnNear), [true, true, true]);
    enter('#measure', 'total');
    drag(0.5, 0.75);
    expect(textOf('#status'), /^all \(250(\.\d)? ms/);
    // Waits from 5 to 10 ms and from 6 to 21 ms.
    press('5');
    drag(0.01, 0.02);
    expect(textOf('#status'), 'all (10 ms, 100.00%)');
  },
  'the reversed view shows no self'() {
    press('r', 'ArrowDown');
    expect(textOf('#status'), 'a/App.hash (60 samples, 60.00%)');
    press('3', 'ArrowDown');
    expect(textOf('#status'), 'byte[] (3 KB, 75.00%)');
  },
  'classes have a table of their own'() {
    press('3', 'm');
    expect(rowsOf('#methods').map((row) => row[2]), ['a/App.parse', 'a/App.main']);
    expect(rowsOf('#classes').map((row) => row.slice(0, 2)), [['3 KB 75.00%', 'byte[]'], ['1 KB 25.00%', 'java.lang.String']]);
  },
  'an empty view says why'() {
    enter('#thread', '2');
    drag(0, 0.5);
    expect(textOf('#empty'), 'No cpu samples in [worker tid=101], from 0 s to 0.5 s. Reset shows all.');
    press('Escape', 'm');
    enter('#search', 'nothing');
    expect(textOf('#empty'), 'No method or class in these samples matches nothing.');
  },
});
