// Why a view has nothing to show. No DOM here.

/**
 * Empty if there are samples.
 * @param {import('./data.js').Slice} slice
 * @param {import('./data.js').EventData} whole The event, before any choice of spans.
 * @param {string[]} terms What is selected, such as "in [main tid=7]".
 */
export function whyNoSamples(slice, whole, terms) {
  const { name, rows } = slice.filter.event;
  if (slice.whole > 0) return '';
  if (slice.before.total[0] > 0) {
    const side = whole.baselineRows ? 'later profile has' : 'slow spans have';
    return `The ${side} no ${name} samples. Methods shows what is gone.`;
  }
  if (!whole.rows.length) return whole.whyEmpty || `No ${name} samples pass the include and exclude patterns.`;
  if (!rows.length) return `No ${name} samples fell in the chosen span or spans.`;
  return `No ${name} samples ${terms.join(', ')}. Reset shows all.`;
}
