// The controls. Everything that they change is kept in the URL's fragment.

import { Branch, Slice, Stacks, forEachRow } from './data.js';
import { KINDS, byId, changeColour, colour, element, isDark } from './display.js';
import { formatAmount, formatChange, formatShare } from './display.js';
import { FlameGraph } from './flame.js';
import { describeChoice, spanTables, withinSpans } from './spans.js';
import { callTree, methodTable } from './tables.js';
import { Timeline } from './timeline.js';

const VIEWS = { flame: 'Flame graph', reversed: 'Reversed', tree: 'Call tree', methods: 'Methods' };
const SORT_KEYS = /** @type {const} */ (['self', 'total', 'change', 'name']);

/** @type {import('./data.js').Data} */
const data = JSON.parse(byId('data').textContent ?? '');
const stacks = new Stacks(data);
const searchBox = /** @type {HTMLInputElement} */ (byId('search'));
const threadMenu = /** @type {HTMLSelectElement} */ (byId('thread'));
const labelMenu = /** @type {HTMLSelectElement} */ (byId('label'));
const measureMenu = /** @type {HTMLSelectElement} */ (byId('measure'));

const defaults = {
  event: data.event,
  view: data.onlySlow ? 'spans' : data.reverse ? 'reversed' : 'flame',
  // Left empty, allocations and waits are shown by weight, which their counts would misrepresent.
  measure: data.total ? 'total' : '',
  inverted: data.inverted ? 'yes' : '',
  thread: '',
  label: '',
  period: '',
  spans: '',
  search: '',
  zoom: '',
  sort: data.events[0].baselineRows ? 'change' : 'self',
  theme: '',
};
/** @typedef {typeof defaults} State */

const readUrl = () => ({ ...defaults, ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))) });
let state = readUrl();
/** @type {{key: string, root: Branch} | undefined} */
let shown;

const flame = new FlameGraph((branch) => update({ zoom: branch.path().join('.') }), describe);
const timeline = new Timeline(data.buckets, (from, to) => update({ period: from ? `${from}-${to}` : '' }));

/** @param {Partial<State>} change */
function update(change) {
  state = { ...state, ...change };
  const changed = Object.entries(state).filter(([key, value]) => value !== defaults[/** @type {keyof State} */ (key)]);
  render();
  // Typing must not fill the history, but Back should undo a zoom.
  history['search' in change ? 'replaceState' : 'pushState'](null, '', `#${new URLSearchParams(changed)}`);
}

/** @returns {import('./data.js').Filter} */
function currentFilter() {
  const whole = data.events.find(({ name }) => name === state.event) ?? data.events[0];
  const event = withinSpans(whole, data.spans, state.spans);
  const byWeight = state.measure ? state.measure === 'total' : !event.timer || event !== whole;
  const [from, to] = state.period.split('-').map(Number);
  const labelSets = state.label ? data.labelSets.map((labels) => labels.includes(state.label)) : [];
  return { event, weighted: event.unit !== '' && byWeight, thread: Number(state.thread) || 0, labelSets, from, to };
}

/**
 * Wall samples tell the most of a span, if there are any.
 * @param {string} spans See withinSpans.
 */
function chooseSpans(spans) {
  const event = data.events.find(({ name, rows }) => name === 'wall' && rows.length)?.name ?? state.event;
  const sort = spans === 'compare' ? 'change' : defaults.sort;
  update({ spans, event, sort, view: 'flame', zoom: '', period: '', thread: '', label: '' });
}

/** By name; empty if there is no search. Text that is in no name is tried as a regular expression. */
function searchMatches() {
  if (!state.search) return [];
  const text = state.search.toLowerCase().replaceAll('/', '.');
  const plain = data.names.map((name) => name.toLowerCase().replaceAll('/', '.').includes(text));
  if (plain.includes(true)) return plain;
  try {
    const pattern = new RegExp(state.search, 'i');
    return data.names.map((name) => name !== '' && pattern.test(name));
  } catch {
    return plain;
  }
}

/** @param {Branch} branch */
function describe(branch) {
  const { unit, whole, compared } = branch.slice;
  const amount = formatAmount(branch.value, unit) + (unit ? '' : ' samples');
  const parts = [`${amount}, ${formatShare(branch.value, whole)}`, `self ${formatAmount(branch.self, unit)}`];
  if (compared) parts.push(`change ${formatChange(branch.value - branch.before, unit)}`);
  const tiers = branch.kinds.flatMap((part, kind) => `${KINDS[kind].name} ${Math.round((100 * part) / branch.value)}%`);
  if (tiers.length > 1) parts.push(tiers.join(', '));
  byId('status').textContent = `${branch.text} (${parts.join('; ')})`;
}

/**
 * @param {string} id
 * @param {[string, string][]} tabs The value and the title of each.
 * @param {(value: string) => void} choose
 */
function addTabs(id, tabs, choose) {
  byId(id).append(...tabs.map(([value, title]) => element('button', { value, onclick: () => choose(value) }, title)));
}

/** @param {import('./data.js').Filter} filter */
function renderControls(filter) {
  for (const [id, value] of [['events', filter.event.name], ['views', state.view]]) {
    for (const tab of byId(id).querySelectorAll('button')) tab.ariaPressed = String(tab.value === value);
  }
  const choice = describeChoice(data.spans, state.spans);
  byId('chosen').textContent = `\u2715 ${choice}`;
  byId('chosen').hidden = !choice;
  const { unit } = filter.event;
  measureMenu.hidden = !unit;
  const weight = new Map([['ns', 'Time'], ['bytes', 'Bytes']]).get(unit) ?? 'Total';
  measureMenu.replaceChildren(new Option('Samples', 'samples'), new Option(weight, 'total'));
  measureMenu.value = filter.weighted ? 'total' : 'samples';
  if (searchBox.value !== state.search) searchBox.value = state.search;
}

/** @param {import('./data.js').Filter} filter */
function renderTimeline(filter) {
  const untimed = timeline.show(filter);
  if (state.spans || state.view === 'spans') byId('timeline-row').hidden = true;
  const instant = (/** @type {number} */ bucket) => formatAmount((data.durationNs * bucket) / data.buckets, 'ns');
  const period = filter.from ? `${instant(filter.from - 1)} to ${instant(filter.to)}` : 'Drag to select a period';
  byId('period').textContent = period + (untimed ? '; some samples have no time' : '');
}

/**
 * Lists the choices that have samples, largest first.
 * @param {HTMLSelectElement} menu
 * @param {'thread' | 'label'} key
 * @param {import('./data.js').Filter} filter Without this menu's own choice.
 * @param {(row: import('./data.js').Row) => string[]} choicesOf
 * @param {(choice: string) => string} titleOf
 */
function renderMenu(menu, key, filter, choicesOf, titleOf) {
  const amounts = new Map(state[key] ? [[state[key], 0]] : []);
  let whole = 0;
  forEachRow(filter.event.rows, filter, (row) => {
    whole += row.value;
    for (const choice of choicesOf(row)) amounts.set(choice, (amounts.get(choice) ?? 0) + row.value);
  });
  menu.replaceChildren(new Option(`All ${key}s`, ''));
  for (const [choice, amount] of [...amounts].sort((a, b) => b[1] - a[1])) {
    menu.add(new Option(`${formatShare(amount, whole)} ${titleOf(choice)}`, choice));
  }
  menu.value = state[key];
  menu.hidden = !amounts.size || 'baselineRows' in filter.event;
}

/** @param {import('./data.js').Filter} filter */
function renderMenus(filter) {
  const threadName = (/** @type {string} */ id) => data.threads[Number(id)];
  renderMenu(threadMenu, 'thread', { ...filter, thread: 0 }, (row) => (row.thread ? [`${row.thread}`] : []), threadName);
  renderMenu(labelMenu, 'label', { ...filter, labelSets: [] }, (row) => data.labelSets[row.labelSet], String);
}

/** @param {Slice} slice */
function renderLegend(slice) {
  const used = new Set(data.frames.filter((_, index) => index > 1 && index % 2));
  const entries = slice.compared
    ? [['less', changeColour(1, 0)], ['same', changeColour(1, 1)], ['more', changeColour(0, 1)]]
    : KINDS.filter((_, kind) => used.has(kind)).map(({ name, hue }) => [name, colour(hue)]);
  byId('legend').replaceChildren(
    ...entries.map(([name, background]) => {
      const swatch = element('i', {});
      swatch.style.background = background;
      return element('span', {}, swatch, name);
    }),
  );
}

function render() {
  const preferred = matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light';
  document.documentElement.dataset.theme = state.theme || preferred;
  const filter = currentFilter();
  const reversed = state.view === 'reversed';
  const look = [isDark(), innerWidth];
  const key = [filter.event.name, filter.weighted, state.thread, state.label, state.period, state.spans, state.view, look].join();
  if (shown?.key !== key) {
    shown = { key, root: Branch.root(new Slice(stacks, filter), reversed) };
    renderMenus(filter);
    renderTimeline(filter);
    renderLegend(shown.root.slice);
  }
  const { root } = shown;
  const { slice } = root;
  const matches = searchMatches();
  const zoom = root.follow(state.zoom ? state.zoom.split('.').map(Number) : []);
  const spans = state.view === 'spans' ? data.spans : undefined;
  const graphical = state.view !== 'tree' && state.view !== 'methods' && !spans;

  renderControls(filter);
  byId('matched').textContent = state.search && `Matched: ${formatShare(slice.matched(matches), slice.whole)}`;
  byId('empty').textContent = filter.event.whyEmpty || 'No samples pass the filters.';
  byId('empty').hidden = slice.whole > 0 || Boolean(spans);
  byId('flame').hidden = byId('legend').hidden = byId('invert').hidden = !graphical || !slice.whole;
  byId('table').hidden = graphical || !(slice.whole || spans);
  describe(graphical ? zoom : root);
  if (graphical) {
    flame.show({ zoom, rootOnTop: reversed !== Boolean(state.inverted), minwidth: data.minwidth, matches });
  } else if (spans) {
    byId('table').replaceChildren(spanTables(spans, chooseSpans));
  } else if (state.view === 'tree') {
    byId('table').replaceChildren(callTree(root, matches));
  } else {
    const table = methodTable(slice, matches, SORT_KEYS.find((sort) => sort === state.sort) ?? 'self', {
      sort: (sort) => update({ sort }),
      pick: (search) => update({ view: 'flame', search, zoom: '' }),
    });
    byId('table').replaceChildren(table);
  }
}

function showHeading() {
  document.title = byId('title').textContent = data.title;
  const started = data.startMs && !data.events[0].baselineRows ? new Date(data.startMs).toLocaleString() : '';
  byId('subject').textContent = [data.subject, started].filter(Boolean).join(', ');
  const { length } = data.warnings;
  byId('quality').classList.toggle('warned', length > 0);
  byId('quality-summary').textContent = `Quality: ${length || 'no'} warning${length === 1 ? '' : 's'}`;
  for (const line of [...data.quality, data.profiler].filter(Boolean)) {
    byId('quality-lines').append(element('li', { className: data.warnings.includes(line) ? 'warned' : '' }, line));
  }
}

function connectControls() {
  addTabs('events', data.events.map(({ name }) => [name, name]), (event) => update({ event, zoom: '' }));
  addTabs('views', Object.entries(VIEWS), (view) => update({ view, zoom: '' }));
  if (data.spans) addTabs('views', [['spans', 'Slow spans']], (view) => update({ view, zoom: '', spans: '' }));
  byId('chosen').onclick = () => update({ spans: '', zoom: '', sort: defaults.sort });
  measureMenu.onchange = () => update({ measure: measureMenu.value });
  threadMenu.onchange = () => update({ thread: threadMenu.value });
  labelMenu.onchange = () => update({ label: labelMenu.value });
  searchBox.oninput = () => update({ search: searchBox.value });
  byId('theme').onclick = () => update({ theme: isDark() ? 'light' : 'dark' });
  byId('invert').onclick = () => update({ inverted: state.inverted ? '' : 'yes' });
  byId('reset').onclick = () => update({ zoom: '', search: '', period: '' });
  window.onresize = render;
  window.onhashchange = () => {
    state = readUrl();
    render();
  };

  const [flameTab, reversedTab, treeTab, methodsTab, spansTab] = byId('views').querySelectorAll('button');
  /** @type {Record<string, HTMLElement>} */
  const shortcuts = {
    ...Object.fromEntries([...byId('events').querySelectorAll('button')].map((tab, index) => [index + 1, tab])),
    ...{ f: flameTab, r: reversedTab, t: treeTab, m: methodsTab, s: spansTab },
    ...{ d: byId('theme'), i: byId('invert'), Escape: byId('reset') },
  };
  document.onkeydown = (event) => {
    const typing = event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement;
    if ((typing && event.key !== 'Escape') || event.ctrlKey || event.metaKey || event.altKey) return;
    shortcuts[event.key]?.click();
    if (event.key !== '/') return;
    event.preventDefault();
    searchBox.focus();
  };
}

showHeading();
connectControls();
render();
byId('flame').focus();
