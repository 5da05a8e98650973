// Two samples side by side. They are compared as soon as both are chosen.

import { onChange } from "./api.js";
import { comparisonArea } from "./comparison.js";
import { h } from "./dom.js";
import { Side } from "./sides.js";

export function compareScreen() {
  const area = comparisonArea();
  const sides = [new Side("First", compare), new Side("Second", compare)];

  function compare() {
    const cards = sides.map((side) => side.card).filter(Boolean);
    area.compare(cards, sides.map((side) => side.record).filter(Boolean));
  }

  const panels = sides.map((side) => side.element);
  const element = h("div", h("div.columns", panels), area.element);
  onChange(element, () => Promise.allSettled(sides.map((side) => side.refresh())));
  return { element };
}
