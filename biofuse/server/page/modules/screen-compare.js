// Two samples side by side. They are compared as soon as both are chosen.

import { onChange } from "./api.js";
import { comparisonView } from "./comparison.js";
import { fill, h, latestOnly, Status } from "./dom.js";
import { Side } from "./sides.js";

export function compareScreen() {
  const status = new Status();
  const result = h("div", { "aria-live": "polite" });
  const sides = [new Side("First", compare), new Side("Second", compare)];
  const turn = latestOnly();

  async function compare() {
    const isLatest = turn();
    fill(result);
    status.say("");
    const cards = sides.map((side) => side.card).filter(Boolean);
    const records = sides.map((side) => side.record).filter(Boolean);
    await Promise.all(cards.map((card) => card.checked));
    if (cards.length + records.length < 2 || !cards.every((card) => card.usable)) return;
    if (!isLatest()) return;
    status.say("Comparing…");
    try {
      const view = await comparisonView(cards, records);
      if (!isLatest()) return;
      status.say("");
      fill(result, view).scrollIntoView({ block: "nearest" });
    } catch (error) {
      if (isLatest()) status.fail(error);
    }
  }

  const panels = sides.map((side) => side.element);
  const element = h("div", h("div.columns", panels), status.element, result);
  const show = () => Promise.all(sides.map((side) => side.refresh()));
  onChange(element, show);
  return { element, show };
}
