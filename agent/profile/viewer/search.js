// Which names a search matches. No DOM here.

/** @param {string} name */
const dotted = (name) => name.replaceAll('/', '.');

/**
 * The search for one name and no other.
 * @param {string} name
 */
export const searchFor = (name) => `"${name}"`;

/**
 * By name; empty if there is no search. Text in quotes is a whole name. Other text that is in no name is tried as a
 * regular expression.
 * @param {import('./data.js').Stacks} stacks
 * @param {string} search
 */
export function searchMatches({ names, listedAs }, search) {
  if (!search) return [];
  const text = dotted(search);
  if (/^".+"$/s.test(text)) {
    const equal = names.map((name) => dotted(name) === text.slice(1, -1));
    return equal.map((same, name) => same || equal[listedAs[name]] === true);
  }
  const plain = names.map((name) => dotted(name).toLowerCase().includes(text.toLowerCase()));
  if (plain.includes(true)) return plain;
  try {
    const pattern = new RegExp(search, 'i');
    return names.map((name) => name !== '' && pattern.test(name));
  } catch {
    return plain;
  }
}
