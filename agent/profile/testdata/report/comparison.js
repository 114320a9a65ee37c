// On a comparison by page_from_command() of report_test.cc.

import { enter, expect, press, rowsOf, runChecks, textOf } from './driver.js';

runChecks({
  'a change that rounds to zero has no sign'() {
    enter('#measure', 'samples');
    press('m');
    expect(rowsOf('#methods').map((row) => row[2]), ['0', '0', '0', '0']);
  },
  'an event that fell to zero says so, and keeps its table'() {
    press('3');
    expect(textOf('#empty'), 'The later profile has no alloc samples. Methods shows what is gone.');
    press('m');
    expect(rowsOf('#methods').map((row) => row.slice(2, 4)), [['-3 KB', 'a/App.parse'], ['-1 KB', 'a/App.main']]);
  },
});
