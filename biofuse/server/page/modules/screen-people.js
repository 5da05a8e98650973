// Everyone who is enrolled.

import { h } from "./dom.js";
import { finder, recordLink } from "./finder.js";

export function peopleScreen() {
  const people = finder("Find by name or field", ({ id, name }) => [
    recordLink(id, name),
    h("span.muted", ` (record ${id})`),
  ]);
  return { element: h("div.panel", people.element), show: () => people.load() };
}
