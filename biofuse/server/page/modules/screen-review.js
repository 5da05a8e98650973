// The review queue: what enrollments and searches for duplicates have suspected.

import { call, get, may, onChange } from "./api.js";
import { comparisonArea } from "./comparison.js";
import { button, confirmed, fill, h, own, pager, refill, Status } from "./dom.js";
import { fieldsInWords, recordLink } from "./finder.js";
import { sampleSelect } from "./sides.js";
import { plural, SUSPICIONS, when } from "./wording.js";

const SIZE = 20;

export function reviewScreen() {
  const status = new Status();
  const list = h("div");
  const element = h("div", h("div.sticky", status.element), list);
  // An entry that is open stays as it is when the list is refreshed.
  let shown = new Map();
  let offset = 0;

  async function load(from = offset) {
    const { reviews, total } = await get("review", { offset: from, limit: SIZE });
    if (from && !reviews.length) return load(0);
    offset = from;
    const keys = reviews.map((review) => JSON.stringify(review));
    shown = new Map(keys.map((key, at) => [key, shown.get(key) ?? entry(reviews[at])]));
    const waiting = total ? `${plural(total, "entry waits", "entries wait")}.` : "Nothing waits.";
    const who = total > 0 && !may("admin") && " An administrator settles them.";
    const entries = [h("p", waiting, who), ...shown.values()];
    refill(list, [keys, from, total], entries, pager(from, SIZE, total, load));
  }

  const settle = (done, path, query) =>
    status.run("Saving…", async () => {
      await call("POST", path, { query });
      await load();
      return done;
    });

  function actions({ id, person, person_id: personId, other, other_id: otherId, held }) {
    const dismiss = (text) =>
      button(text, async () => {
        const whom = [own(person), other && [" and ", own(other)]];
        const outcome = [whom, ": this leaves the queue."];
        if (!(await confirmed(`${text}?`, outcome, "Settle"))) return;
        settle("Settled.", `review/${id}/dismiss`);
      });
    const merge = (keep, kept, gone) =>
      button(["Same person: keep ", own(kept)], async () => {
        const outcome = ["The name ", own(gone), " is erased, and its samples and fields move."];
        if (!(await confirmed(["Merge into ", own(kept), "?"], outcome, "Merge"))) return;
        settle("Merged.", `review/${id}/merge`, { keep });
      });
    const reject = button("Erase the held samples", async () => {
      if (!(await confirmed("Erase the held samples?", "It cannot be undone.", "Erase"))) return;
      settle("Erased.", `review/${id}/reject`);
    });
    if (held.length) return [dismiss("Accept the held samples"), reject];
    if (!other) return dismiss("Nothing is wrong now");
    const merges = [merge(otherId, other, person), merge(personId, person, other)];
    return [merges, dismiss("Different people")];
  }

  function entry(review) {
    const { cause, person, person_id: personId, other, other_id: otherId, created } = review;
    const view = h("div");
    const compare = () => status.run("", () => examine(view, personId, otherId ?? personId));
    return h(
      "section.panel",
      h("h2", recordLink(personId, person), other && [" and ", recordLink(otherId, other)]),
      h("p", `${SUSPICIONS[cause] ?? cause}. `, h("span.muted", when(created))),
      view,
      may("admin") && h("div.row", button("Compare", compare, "primary"), actions(review)),
    );
  }

  onChange(element, () => load().catch((error) => status.fail(error)));
  return { element, show: () => load() };
}

/** The two records' most alike samples, with a way to choose others. */
async function examine(view, ...ids) {
  const area = comparisonArea();
  const records = await Promise.all(ids.map((id) => get(`records/${id}`)));
  const sides = records.map((record) => sampleSelect(record, compare));

  function compare() {
    const chosen = sides.map(({ select }) => select.value);
    return area.compare([], chosen);
  }

  const columns = sides.map((side, at) =>
    h("div", side.element, fieldsInWords(records[at].fields)),
  );
  fill(view, h("div.columns", columns), area.element);
  await compare();
}
