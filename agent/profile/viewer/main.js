// Connects the controls to the choices, and draws the view that those ask for.

import { Branch } from './branch.js';
import { callTables } from './calls.js';
import { showHeading, showLegend, showStatus } from './captions.js';
import { Slice, Stacks, THREAD_KIND, joinDetails, weighsEvenly } from './data.js';
import { byId, element, formatShare, isDark } from './display.js';
import { whyNoSamples } from './empty.js';
import { FlameGraph } from './flame.js';
import { connectKeys, focusView, keepingFocus } from './focus.js';
import { showLabelMenu, showThreadMenu } from './menus.js';
import { sumMethods } from './methods.js';
import { Pools } from './pools.js';
import { searchFor, searchMatches } from './search.js';
import { describeChoice, spanTables, withinSpans } from './spans.js';
import { Choices, UNFILTERED } from './state.js';
import { methodTables } from './tables.js';
import { Timeline } from './timeline.js';
import { CallTree } from './tree.js';

// The first letter of each is its key.
const VIEWS = { flame: 'Flame graph', reversed: 'Reversed', tree: 'Call tree', methods: 'Methods', calls: 'Callers' };
const SORT_KEYS = /** @type {const} */ (['self', 'total', 'change', 'name']);

/** @type {import('./data.js').Data} */
const data = JSON.parse(byId('data').textContent ?? '');
const stacks = new Stacks(data);
for (const event of data.events) joinDetails(event, stacks);
const countable = data.events.filter(weighsEvenly);
const pools = new Pools(data.threads, stacks);
const searchBox = /** @type {HTMLInputElement} */ (byId('search'));
const measureMenu = /** @type {HTMLSelectElement} */ (byId('measure'));

const choices = new Choices(data, () => keepingFocus(render));
const update = choices.update.bind(choices);
const flame = new FlameGraph((branch) => update({ zoom: branch.path().join('.') }), showStatus);
const tree = new CallTree(showStatus);
const timeline = new Timeline(data, (from, to, byKey) => update({ period: from ? `${from}-${to}` : '' }, byKey ? 'period' : ''));
/** @type {{key: string, root: Branch, sums?: ReturnType<typeof sumMethods>} | undefined} */
let shown;

const chosenEvent = () => data.events.find(({ name }) => name === choices.now.event) ?? data.events[0];

/** @returns {import('./data.js').Filter} */
function currentFilter() {
  const { spans, measure, period, label, thread } = choices.now;
  const event = withinSpans(chosenEvent(), data.spans, spans);
  const byWeight = measure ? measure === 'total' : !countable.includes(event);
  const [from, to] = period.split('-').map(Number);
  const labelSets = label ? data.labelSets.map((labels) => labels.includes(label)) : [];
  return { event, weighted: event.unit !== '' && byWeight, ...pools.filterFor(thread), labelSets, from, to };
}

/** @param {import('./data.js').Filter} filter */
function filterTerms({ threads, from, to }) {
  const { thread, label } = choices.now;
  const terms = [threads.length && `in ${pools.titleOf(thread)}`, label && `with ${label}`, from && `from ${timeline.describe(from, to)}`];
  return terms.flatMap((term) => term || []);
}

/**
 * Wall samples tell the most of a span, if there are any.
 * @param {string} spans See withinSpans.
 */
function chooseSpans(spans) {
  const event = data.events.find(({ name, rows }) => name === 'wall' && rows.length)?.name ?? choices.now.event;
  const sort = spans === 'compare' ? 'change' : choices.defaults.sort;
  update({ spans, event, sort, view: 'flame', zoom: '', period: '', thread: '', label: '' });
}

/**
 * Callers are those of the frame that the user is at, if any.
 * @param {string} view
 */
function chooseView(view) {
  const at = !byId('flame').hidden ? flame.current : !byId('tree').hidden ? tree.current : undefined;
  const isNamed = view === 'calls' && at?.parent && !at.kinds[THREAD_KIND];
  const method = isNamed ? stacks.names[stacks.listedAs[at.name]] : choices.now.method;
  update({ view, method, zoom: '', ...(view === 'spans' && { spans: '' }) });
}

/** @param {import('./data.js').Filter} filter */
function renderControls(filter) {
  const { view, spans, search } = choices.now;
  for (const [id, value] of [['events', filter.event.name], ['views', view]]) {
    for (const tab of byId(id).querySelectorAll('button')) tab.ariaPressed = String(tab.value === value);
  }
  const choice = describeChoice(data.spans, spans);
  byId('chosen').textContent = `\u2715 ${choice}`;
  byId('chosen').hidden = !choice;
  const { unit } = filter.event;
  measureMenu.hidden = !unit;
  const weight = new Map([['ns', 'Time'], ['bytes', 'Bytes']]).get(unit) ?? 'Total';
  measureMenu.replaceChildren(new Option('Samples', 'samples'), new Option(weight, 'total'));
  measureMenu.value = filter.weighted ? 'total' : 'samples';
  if (searchBox.value !== search) searchBox.value = search;
}

/**
 * The table of the methods or callers view, or the reason why it would be empty.
 * @param {Slice} slice
 * @param {ReturnType<typeof sumMethods>} sums
 * @param {boolean[]} matches
 */
function tablesOrReason(slice, sums, matches) {
  const { view, method, search, sort } = choices.now;
  const calls = (/** @type {string} */ name) => update({ view: 'calls', method: name, search: '' });
  if (view === 'calls') {
    const rows = [...sums.methods, ...sums.classes];
    const hottest = sums.methods.reduce((a, b) => (b.self > a.self ? b : a), rows[0]);
    const row = method ? rows.find(({ name }) => stacks.names[name] === method) : hottest;
    if (row) return callTables(slice, row, matches, calls);
    return `None of these ${slice.filter.event.name} samples is in ${method}. Choose another in Methods.`;
  }
  const [methods, classes] = [sums.methods, sums.classes].map((rows) => rows.filter(({ name }) => !search || matches[name]));
  if (search && !methods.length && !classes.length) return `No method or class in these samples matches ${search}.`;
  return methodTables(slice, { methods, classes }, SORT_KEYS.find((key) => key === sort) ?? 'self', {
    sort: (key) => update({ sort: key }),
    find: (name) => update({ view: 'flame', search: searchFor(name), zoom: '' }),
    calls,
  });
}

function render() {
  const { theme, thread, label, period, spans, view, method, search, zoom, inverted } = choices.now;
  document.documentElement.dataset.theme = theme || (matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light');
  const filter = currentFilter();
  const reversed = view === 'reversed';
  const key = JSON.stringify([filter.event.name, filter.weighted, thread, label, period, spans, reversed]);
  if (shown?.key !== key) {
    shown = { key, root: Branch.root(new Slice(stacks, filter), reversed) };
    timeline.sum(filter);
    showThreadMenu(pools, filter, thread);
    showLabelMenu(data.labelSets, filter, label);
  }
  const { root } = shown;
  const { slice } = root;
  const matches = searchMatches(stacks, search);
  renderControls(filter);
  timeline.show(!spans && view !== 'spans' && !slice.compared);
  showLegend(slice);
  byId('matched').textContent = search && `Matched: ${formatShare(slice.matched(matches), slice.whole)}`;

  /** @type {HTMLElement | string} A table, or why there is nothing to show, or neither. */
  let content = whyNoSamples(slice, chosenEvent(), filterTerms(filter));
  if (view === 'spans' && data.spans) {
    content = spanTables(data.spans, chooseSpans);
  } else if ((view === 'methods' || view === 'calls') && (slice.whole || slice.before.total[0])) {
    content = tablesOrReason(slice, (shown.sums ??= sumMethods(slice)), matches);
  }
  const pane = typeof content !== 'string' ? 'table' : content ? 'empty' : view === 'tree' ? 'tree' : 'flame';
  for (const id of ['empty', 'flame', 'tree', 'table']) byId(id).hidden = id !== pane;
  byId('legend').hidden = byId('invert').hidden = pane !== 'flame';
  if (pane === 'flame') {
    const zoomed = root.follow(zoom ? zoom.split('.').map(Number) : []);
    flame.show({ zoom: zoomed, rootOnTop: reversed !== Boolean(inverted), minwidth: data.minwidth, matches });
  } else if (pane === 'tree') {
    tree.show(root, matches);
  } else {
    byId(pane).replaceChildren(content);
    const subject = [key, view, method, search].join();
    if (byId(pane).dataset.subject !== subject) byId(pane).scrollTop = 0;
    byId(pane).dataset.subject = subject;
  }
  showStatus((pane === 'flame' && flame.current) || (pane === 'tree' && tree.current) || root);
}

/**
 * @param {string} id
 * @param {[string, string][]} tabs The value and the title of each.
 * @param {(value: string) => void} choose
 */
const addTabs = (id, tabs, choose) =>
  tabs.map(([value, title]) => byId(id).appendChild(element('button', { value, onclick: () => choose(value) }, title)));

function connectControls() {
  const eventTabs = addTabs('events', data.events.map(({ name }) => [name, name]), (event) => update({ event, zoom: '' }));
  const viewTabs = addTabs('views', Object.entries({ ...VIEWS, ...(data.spans && { spans: 'Slow spans' }) }), chooseView);
  byId('chosen').onclick = () => update({ spans: '', zoom: '', sort: choices.defaults.sort });
  for (const id of ['measure', 'thread', 'label']) {
    const menu = /** @type {HTMLSelectElement} */ (byId(id));
    menu.onchange = () => update({ [id]: menu.value });
  }
  searchBox.oninput = () => update({ search: searchBox.value }, 'typing');
  byId('theme').onclick = () => update({ theme: isDark() ? 'light' : 'dark' });
  byId('invert').onclick = () => update({ inverted: choices.now.inverted ? '' : 'yes' });
  byId('reset').onclick = () => update({ ...UNFILTERED, sort: choices.defaults.sort });
  window.onresize = () => update({});
  connectKeys({
    ...Object.fromEntries(eventTabs.map((tab, index) => [index + 1, tab])),
    ...Object.fromEntries(viewTabs.map((tab) => [tab.value[0], tab])),
    ...{ d: byId('theme'), i: byId('invert'), Escape: byId('reset'), '/': searchBox, p: byId('timeline') },
  });
}

showHeading(data);
connectControls();
render();
focusView();
