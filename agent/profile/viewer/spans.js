// The slow spans: their main reasons, and where the time of the slowest went.

import { ROW_SIZE, ROW_START } from './data.js';
import { colour, element, formatAmount, formatShare } from './display.js';

/**
 * @typedef {object} SpanPart
 * @property {string} activity
 * @property {string} text
 * @property {number} time_ns
 */

/**
 * @typedef {object} SpanData As slow_spans in JSON output.
 * @property {string} text
 * @property {number} count
 * @property {number} typical_count
 * @property {(SpanPart & {count: number, slowest: number})[]} reasons
 * @property {{name: string, labels: string[], trace_id: string, start_ms: number, duration_ns: number, parts: SpanPart[]}[]} slowest
 */

/** @type {Record<string, number>} */
const ACTIVITY_HUES = { running: 115, lock: 5, wait: 35, io: 205, sleep: 260, safepoint: 310, carrier: 170, unsampled: -1 };
// Smaller parts are only in the bar.
const LEAST_SHARE_LISTED = 0.02;

/**
 * The event as far as it is in the chosen spans. Slow ones are compared with typical ones for each span.
 * @param {import('./data.js').EventData} event
 * @param {SpanData | undefined} spans
 * @param {string} choice "compare", or a place in the list of the slowest, from one.
 * @returns {import('./data.js').EventData}
 */
export function withinSpans(event, spans, choice) {
  if (!spans || !choice) return event;
  if (choice !== 'compare') {
    const rows = (event.spanRows ?? []).filter((_, index, all) => all[index - (index % ROW_SIZE) + ROW_START] === Number(choice));
    return { ...event, rows };
  }
  const rows = event.slowRows ?? event.rows;
  return { ...event, rows, scale: 1 / spans.count, baselineRows: event.typicalRows, baselineScale: 1 / (spans.typical_count || 1) };
}

/**
 * @param {SpanData | undefined} spans
 * @param {string} choice
 */
export function describeChoice(spans, choice) {
  const span = spans?.slowest[Number(choice) - 1];
  if (span) return `One span: ${span.name}, ${formatAmount(span.duration_ns, 'ns')}`;
  return spans && choice === 'compare' ? 'A slow span against a typical one, on average' : '';
}

/** @param {SpanPart} part */
function partSwatch(part) {
  const swatch = element('i', { title: `${formatAmount(part.time_ns, 'ns')} ${part.text}` });
  swatch.style.background = colour(ACTIVITY_HUES[part.activity], 0, 1.3);
  return swatch;
}

/** @param {string} text */
const numberCell = (text) => element('td', { className: 'number' }, text);

/** @param {string[]} titles The first two are of numbers. */
const headingRow = (...titles) =>
  element('tr', {}, ...titles.map((title, index) => element('th', { className: index < 2 ? 'number' : '' }, title)));

/**
 * @param {SpanData['slowest'][0]} span
 * @param {number} longest
 * @param {() => void} onclick
 */
function spanRow(span, longest, onclick) {
  const bar = element('div', { className: 'bar' });
  bar.style.width = formatShare(span.duration_ns, longest);
  for (const part of span.parts) bar.appendChild(partSwatch(part)).style.width = formatShare(part.time_ns, span.duration_ns);
  const parts = span.parts
    .filter((part) => part.time_ns >= span.duration_ns * LEAST_SHARE_LISTED)
    .map((part) => element('div', {}, partSwatch(part), `${formatAmount(part.time_ns, 'ns')} ${part.text}`));
  const details = [...span.labels, span.trace_id && `trace ${span.trace_id}`].filter(Boolean);
  const name = element('button', { title: "Show this span's samples", onclick }, span.name || '(unnamed)');
  return element(
    'tr',
    {},
    numberCell(formatAmount(span.duration_ns, 'ns')),
    numberCell(new Date(span.start_ms).toLocaleString()),
    element('td', {}, name, ...details.map((text) => element('div', { className: 'faint' }, text))),
    element('td', { className: 'parts' }, bar, ...parts),
  );
}

/**
 * @param {SpanData} spans
 * @param {(choice: string) => void} choose See withinSpans.
 */
export function spanTables(spans, choose) {
  const compare = element('button', { id: 'compare', onclick: () => choose('compare') }, 'Compare slow with typical');
  compare.hidden = !spans.typical_count;
  const reasons = spans.reasons.map((reason) => {
    const link = element('button', { title: 'Show the slowest of these', onclick: () => choose(`${reason.slowest + 1}`) }, reason.text);
    const numbers = [`${reason.count}`, formatAmount(reason.time_ns / reason.count, 'ns')].map(numberCell);
    return element('tr', {}, ...numbers, element('td', {}, partSwatch(reason), link));
  });
  const slowest = spans.slowest.map((span, index) => spanRow(span, spans.slowest[0].duration_ns, () => choose(`${index + 1}`)));
  return element(
    'div',
    { id: 'spans' },
    element('p', {}, `${spans.text}. `, compare),
    element('table', { id: 'reasons' }, headingRow('Spans', 'Each', 'Main reason'), ...reasons),
    element('table', { id: 'slowest' }, headingRow('Length', 'Start', 'Span', 'Where its time went'), ...slowest),
  );
}
