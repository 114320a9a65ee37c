// What the controls have chosen. It is kept in the URL's fragment, so a link reopens it and Back undoes a step.

/**
 * @typedef {Record<'event' | 'view' | 'measure' | 'inverted' | 'thread' | 'label' | 'period' | 'spans' | 'search'
 *   | 'zoom' | 'method' | 'sort' | 'theme', string>} State
 */

/** What Reset sets. */
export const UNFILTERED = { thread: '', label: '', period: '', spans: '', search: '', zoom: '' };

export class Choices {
  #onChange;
  #gesture = '';

  /**
   * @param {import('./data.js').Data} data
   * @param {() => void} onChange
   */
  constructor(data, onChange) {
    this.#onChange = onChange;
    /** @type {State} */
    this.defaults = {
      ...UNFILTERED,
      event: data.event,
      view: data.tree ? 'tree' : data.onlySlow ? 'spans' : data.reverse ? 'reversed' : 'flame',
      // Left empty, samples are shown by weight wherever their counts would misrepresent them.
      measure: data.total ? 'total' : '',
      inverted: data.inverted ? 'yes' : '',
      method: '',
      sort: data.events[0].baselineRows ? 'change' : 'self',
      theme: '',
    };
    this.now = this.#readUrl();
    window.onhashchange = () => {
      this.now = this.#readUrl();
      this.#gesture = '';
      onChange();
    };
  }

  /**
   * @param {Partial<State>} change
   * @param {string} [gesture] Changes in a row that have the same one, such as typing, are one step for Back.
   */
  update(change, gesture = '') {
    const earlier = this.#fragment();
    this.now = { ...this.now, ...change };
    this.#onChange();
    if (this.#fragment() === earlier) return;
    history[gesture && gesture === this.#gesture ? 'replaceState' : 'pushState'](null, '', this.#fragment());
    this.#gesture = gesture;
  }

  /** @returns {State} */
  #readUrl() {
    return { ...this.defaults, ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))) };
  }

  #fragment() {
    const changed = Object.entries(this.now).filter(([key, value]) => value !== this.defaults[/** @type {keyof State} */ (key)]);
    return `#${new URLSearchParams(changed)}`;
  }
}
