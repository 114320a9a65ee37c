// As drive_report.js, for a report of slow spans.

/** @param {string} selector */
const part = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector));
/** @type {string[]} */
const shownSteps = [];

/**
 * @param {string} step
 * @param {string} selector
 */
const look = (step, selector) => shownSteps.push(`${step}: ${part(selector).innerText.replace(/\s+/g, ' ').trim()}`);

look('reasons', '#reasons');
look('slowest', '#slowest');
shownSteps.push(`markup: ${document.querySelectorAll('b').length}`);
part('#slowest tr:nth-child(16) button').click();
look('one', '#status');
look('chosen', '#chosen');
part('#views [value=spans]').click();
part('#compare').click();
look('compare', '#status');
part('#views [value=methods]').click();
look('changes', '#table');
part('#chosen').click();
look('all', '#status');
document.documentElement.replaceChildren(shownSteps.join('\n'));

export {};
