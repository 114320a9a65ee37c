// On the variant in page_from_command() of report_test.cc, with -o tree and with a/App.main excluded.

import { expect, press, runChecks, textOf, view } from './driver.js';

runChecks({
  '-o tree opens the call tree'() {
    expect(view(), 'tree');
  },
  'patterns that leave nothing are named'() {
    expect(textOf('#empty'), 'No cpu samples pass the include and exclude patterns.');
  },
  'what was not recorded is not called absent'() {
    press('4');
    expect(textOf('#empty'), 'No live samples: the recording does not say which objects were live.');
  },
});
