// Works a report of the lab's `report` scenario, then replaces the page with what the controls showed.

const find = (selector) => document.querySelector(selector);
const seen = [];
const note = (step, selector) => seen.push(`${step}: ${find(selector).innerText.replaceAll(',', '')}`);
const press = (key) => find('#flame').dispatchEvent(new KeyboardEvent('keydown', { key, bubbles: true }));
const search = (value) => Object.assign(find('#search'), { value }).dispatchEvent(new Event('input'));

function selectPeriod(from, to) {
  const { left, width } = find('#timeline').getBoundingClientRect();
  find('#timeline').dispatchEvent(new PointerEvent('pointerdown', { clientX: left + from * width }));
  find('#timeline').dispatchEvent(new PointerEvent('pointerup', { clientX: left + to * width }));
}

// How many of the strip's pixels have that colour.
function pixelsIn(variable) {
  const { width, height } = find('#jvm');
  const { data } = find('#jvm').getContext('2d').getImageData(0, 0, width, height);
  const wanted = parseInt(getComputedStyle(document.documentElement).getPropertyValue(variable).trim().slice(1), 16);
  const near = (at, shift) => Math.abs(data[at] - ((wanted >> shift) & 255)) < 8;
  let count = 0;
  for (let at = 0; at < data.length; at += 4) count += near(at, 16) && near(at + 1, 8) && near(at + 2, 0);
  return count;
}

note('whole', '#status');
note('jvm', '#jvm-totals .pauses');
seen.push(`pause pixels: ${pixelsIn('--pause')}`, `heap pixels: ${pixelsIn('--heap')}`);
search('Split.sixty');
note('search', '#matched');
press('Escape');
for (let steps = 0; steps < 50 && !find('#status').innerText.startsWith('Split.sixty'); steps++) press('ArrowUp');
press('Enter');
note('zoom', '#status');
press('Escape');
selectPeriod(0.001, 0.497);
note('first half', '#status');
note('early', '#jvm-totals .pauses');
selectPeriod(0.503, 0.999);
note('second half', '#status');
note('late', '#jvm-totals .pauses');
press('Escape');
find('#events [value=holders]').click();
search('Holders.holdLong');
note('holders', '#matched');
document.documentElement.replaceChildren(seen.join('\n') + '\n');

export {};
