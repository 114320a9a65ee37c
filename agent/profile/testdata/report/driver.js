// report_test.cc appends this and one of the other scripts to a report, with `given` defined before them. Each check
// prints a line on the console, and the browser then goes on to the next report.

export const find = (selector) => document.querySelector(selector);
export const findAll = (selector) => [...document.querySelectorAll(selector)];
export const textOf = (selector) => find(selector).innerText.replace(/\s+/g, ' ').trim();
export const focused = () => document.activeElement.id;
export const view = () => find('#views [aria-pressed=true]').value;

/** The cells of each row below the heading. */
export const rowsOf = (selector) =>
  findAll(`${selector} tr:has(td)`).map((row) => [...row.cells].map((cell) => cell.textContent));

/** Keys go where the focus is, as a user's do. */
export function press(...keys) {
  for (const key of keys) {
    const init = { key: key.replace('Shift+', ''), shiftKey: key.startsWith('Shift+'), bubbles: true };
    document.activeElement.dispatchEvent(new KeyboardEvent('keydown', init));
  }
}

export function click(target) {
  target.focus();
  target.dispatchEvent(new MouseEvent('click', { detail: 1, bubbles: true }));
}

export const clickName = (selector, name) => click(findAll(`${selector} button`).find((button) => button.textContent === name));

/** At a share of the element's width, and some pixels above its bottom. */
export function point(selector, type, across, up = 5) {
  const box = find(selector).getBoundingClientRect();
  find(selector).dispatchEvent(new PointerEvent(type, { clientX: box.left + across * box.width, clientY: box.bottom - up }));
}

export function drag(from, to) {
  point('#timeline', 'pointerdown', from + 0.0025);
  point('#timeline', 'pointerup', to - 0.0025);
}

export function enter(selector, value) {
  Object.assign(find(selector), { value }).dispatchEvent(new Event(selector === '#search' ? 'input' : 'change'));
}

export const back = () =>
  new Promise((resolve) => {
    addEventListener('hashchange', resolve, { once: true });
    history.back();
  });

/** Whether all of an element is in the window, and none of its text is cut off. */
export function isReadable(element) {
  const { left, right, bottom } = element.getBoundingClientRect();
  const fits = element.scrollWidth <= element.clientWidth + 1 && element.scrollHeight <= element.clientHeight + 1;
  return fits && left >= 0 && right <= innerWidth && bottom <= innerHeight;
}

export function expect(actual, wanted) {
  const [seen, sought] = [actual, wanted].map((value) => JSON.stringify(value));
  if (wanted instanceof RegExp ? !wanted.test(actual) : seen !== sought)
    throw new Error(`saw ${seen}, wanted ${wanted instanceof RegExp ? wanted : sought}`);
}

/** Each check starts from the report as it opens. */
export async function runChecks(checks) {
  const print = (line) => console.log(`<<${line}>>`);
  addEventListener('error', ({ message }) => print(`FAIL ${given.name}: ${message}`));
  // Until a page has loaded, a new step in its history may replace the last.
  await new Promise((resolve) => addEventListener('load', () => setTimeout(resolve)));
  for (const [title, check] of Object.entries(checks)) {
    try {
      await check();
      print(`PASS ${given.name}: ${title}`);
    } catch (error) {
      print(`FAIL ${given.name}: ${title}: ${error.message}`);
    }
    history.pushState(null, '', '#');
    dispatchEvent(new HashChangeEvent('hashchange'));
    find('main > :not([hidden])').focus();
  }
  print(`DONE ${given.name}`);
  if (given.next) location.assign(given.next);
}
