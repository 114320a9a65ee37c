// On wide_and_deep() of report_test.cc, written with `tree`.

import { expect, find, findAll, isReadable, press, rowsOf, runChecks, textOf } from './driver.js';

const cursor = () => find('#tree [aria-selected=true]');

runChecks({
  'of 100,000 rows only those in sight are drawn'() {
    expect(rowsOf('#tree').length < 50, true);
    press('End');
    expect(cursor().id, 'line-102001');
    expect(rowsOf('#tree').at(-1)[3], 'a/Wide.m99999');
    expect(isReadable(cursor()), true);
    press('ArrowLeft', 'ArrowLeft', 'Home');
    expect(rowsOf('#tree').map((row) => row[3]), ['all', 'a/App.main']);
    press('ArrowDown', 'ArrowRight');
  },
  'deep names stay on the screen'() {
    press('Home');
    press(...Array(10).fill('PageDown'));
    expect(Number(cursor().ariaLevel) > 100, true);
    expect(findAll('#tree .name').every(isReadable), true);
  },
  'the status line can be read at 800 px'() {
    expect(innerWidth, 800);
    press('r', 'ArrowDown');
    expect(textOf('#status'), /^Generated.*\(200,000 samples, 66.67%; .*\)$/);
    expect([find('#status'), find('#legend'), find('#reset')].map(isReadable), [true, true, true]);
  },
});
