// On the slow spans of requests() of test_requests.h.

import { click, enter, expect, find, findAll, press, runChecks, textOf } from './driver.js';

runChecks({
  'reasons are listed, and names stay text'() {
    expect(textOf('#reasons'), /12 400 ms waiting for a lock \(a.Stock\) in a\/Shop.reserve:12, held in a\/Shop.audit:40 2 280 ms/);
    expect(textOf('#slowest'), /<\/script><b>/);
    expect(findAll('b').length, 0);
  },
  'one span has its own samples'() {
    click(find('#slowest tr:nth-child(16) button'));
    expect([textOf('#status'), textOf('#chosen')], ['all (240 ms, 100.00%)', '\u2715 One span: PUT /orders, 250 ms']);
    click(find('#events [value=lock]'));
    expect(textOf('#empty'), 'No lock samples fell in the chosen span or spans.');
  },
  'slow spans are compared with typical ones'() {
    click(find('#compare'));
    expect(textOf('#status'), 'all (420 ms, 100.00%; change +410 ms)');
    press('m');
    expect(textOf('#methods'), /\+307.5 ms a\/Shop.reserve.*\+6.3 ms a\/Shop.render/);
    click(find('#chosen'));
    enter('#measure', 'samples');
    expect(textOf('#status'), /^all \(672 samples/);
  },
});
