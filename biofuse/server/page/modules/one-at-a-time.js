// A screen that serves one person after another.
import { fill, h } from "./dom.js";

/**
 * `make(startNext)` builds all that belongs to one person: controls, state and answers. The next
 * person's replaces it whole, so nothing can be carried over, not even by a slow answer.
 */
export function oneAtATime(make) {
  const element = h("div");
  let present = null;

  function start() {
    present = make(() => {
      start();
      present.focus();
      return present;
    });
    fill(element, present.element);
  }

  start();
  return { element, show: () => present.show?.(), unsaved: () => present.unsaved() };
}
