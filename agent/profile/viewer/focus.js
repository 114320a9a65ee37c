// The keyboard: shortcuts, and where the focus goes.

import { byId } from './display.js';

export function focusView() {
  /** @type {HTMLElement | null} */ (document.querySelector('main > :not([hidden])'))?.focus();
}

/**
 * If drawing removes or hides what had the focus, that goes to its successor, or else to the view.
 * @param {() => void} draw
 */
export function keepingFocus(draw) {
  const { id } = document.activeElement ?? document.body;
  draw();
  const holder = document.activeElement === document.body ? document.getElementById(id) : document.activeElement;
  if (holder instanceof HTMLElement && !holder.closest('[hidden]')) holder.focus({ preventScroll: true });
  else focusView();
}

/** @param {Record<string, HTMLElement | null>} shortcuts Buttons are pressed, and the others get the focus. */
export function connectKeys(shortcuts) {
  // After a click the arrow keys work in the view. One who tabs through the buttons keeps their place.
  for (const button of document.querySelectorAll('header button, nav button')) {
    button.addEventListener('click', (event) => /** @type {MouseEvent} */ (event).detail && focusView());
  }
  document.onkeydown = (event) => {
    const typing = event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement;
    if (event.key === 'Enter' && event.target === byId('search')) focusView();
    const control = shortcuts[event.key];
    if (!control || (typing && event.key !== 'Escape') || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    if (!(control instanceof HTMLButtonElement)) return control.focus();
    control.click();
    focusView();
  };
}
