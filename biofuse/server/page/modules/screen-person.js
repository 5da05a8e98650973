// One person's record: their fields, samples and history, and every correction.

import { blob, call, get, may, named, onChange } from "./api.js";
import { auditTable } from "./audit.js";
import {
  button,
  confirmed,
  facts,
  fill,
  form,
  h,
  labelled,
  latestOnly,
  own,
  panel,
  refill,
  Status,
  table,
} from "./dom.js";
import { FieldsEditor } from "./fields.js";
import { finder } from "./finder.js";
import { traitName } from "./traits.js";
import { POOR_QUALITY, plural, qualityInWords, when } from "./wording.js";

const FOR_GOOD = "It is erased for good, and cannot be brought back.";
const [AUDIT_PAGE, HISTORY_SHOWN] = [1000, 100];

export function personScreen() {
  const status = new Status();
  const [about, samples, picture, history] = [h("div"), h("div"), h("div"), h("div")];
  const name = h("input", { autocomplete: "off", required: true });
  const fields = new FieldsEditor();
  const mergeButton = (other) =>
    other.id === record?.id ? own(other.name) : button(own(other.name), () => merge(other));
  const others = finder("Find their other record", mergeButton, { size: 5, whenTyped: true });
  const turn = latestOnly();
  let record = null;
  // What the form was filled from. A refresh must not overwrite what is being typed.
  let editing = null;

  async function load(id, { refill: refillForm }) {
    const isLatest = turn();
    const loaded = await get(`records/${id}`).catch((error) => {
      if (!isLatest()) return null;
      content.hidden = true;
      throw error.status === 404 ? new Error("This record has been erased or merged.") : error;
    });
    if (!isLatest()) return;
    record = loaded;
    content.hidden = false;
    if (refillForm) {
      editing = record;
      name.value = record.name;
      fields.set(record.fields);
      fill(picture);
    }
    showRecord();
    const entries = may("admin") ? await historyOf(id) : [];
    if (isLatest()) refill(history, entries, auditTable(entries));
  }

  function showRecord() {
    const listed = Object.entries(record.fields).map((pair) => pair.map(own));
    const times = [
      ["Enrolled", when(record.created)],
      ["Changed", when(record.changed)],
    ];
    const details = facts([...listed, ["Record", record.id], ...times]);
    refill(about, record, h("h2", own(record.name)), details);
    const titles = ["Trait", "Quality", "File", ...(may("admin") ? ["Actions"] : [])];
    const rows = record.samples.map((sample) => sampleRow(sample).slice(0, titles.length));
    const add = h("a", { href: `#enroll/${record.id}` }, "Add samples");
    refill(samples, [record.id, record.samples], table(titles, rows), h("p", add));
  }

  function sampleRow({ id, trait, quality, file, enrolled }) {
    const what = `${traitName(trait)}, sample ${id}`;
    const same = record.samples.filter((other) => other.trait === trait);
    const action = (verb, act) => button(verb, act, "plain", { "aria-label": `${verb}: ${what}` });
    const all = plural(same.length, `${traitName(trait).toLowerCase()} sample`);
    const poor = quality !== null && quality < POOR_QUALITY;
    return [
      [traitName(trait), !enrolled && " (only calibrates)"],
      h(poor ? "span.warn" : "span", qualityInWords(quality), poor && "; take it again"),
      own(file ?? "uploaded"),
      h(
        "div.row",
        enrolled && trait !== "face" && action("Show", () => draw(id, what)),
        action("Remove", () => removePart(`samples/${id}`, what)),
        same.length > 1 &&
          same[0].id === id &&
          action("Remove this trait", () => removePart(named("traits", trait), all)),
      ),
    ];
  }

  const draw = (sample, what) =>
    status.run("Drawing…", async () => {
      const { id } = record;
      const png = await blob("GET", `records/${id}/samples/${sample}/picture`);
      if (id !== record.id) return;
      const src = URL.createObjectURL(png);
      const onload = () => URL.revokeObjectURL(src);
      const image = h("img", { src, onload, alt: `The minutiae of ${what}` });
      const caption = h("figcaption", `${what}. Each ring is a ridge ending or a fork.`);
      fill(picture, h("figure", { tabIndex: -1 }, image, caption)).firstChild.focus();
    });

  const correct = (done, request, refillForm = false) =>
    status.run("Saving…", async () => {
      await request();
      await load(record.id, { refill: refillForm });
      return done;
    });

  function save() {
    const renamed = name.value === editing.name ? {} : { name: name.value.trim() };
    const request = () =>
      call("PATCH", `records/${record.id}`, { json: { ...renamed, fields: fields.changes() } });
    correct("Saved.", request, true);
  }

  async function removePart(path, what) {
    if (!(await confirmed(`Remove ${what}?`, FOR_GOOD, "Remove"))) return;
    fill(picture);
    correct(`Removed ${what}.`, () => call("DELETE", `records/${record.id}/${path}`));
  }

  async function merge(other) {
    const question = ["Merge ", own(other.name), " into ", own(record.name), "?"];
    const outcome = "This record gets the other's samples and fields. The other name is erased.";
    if (!(await confirmed(question, outcome, "Merge"))) return;
    await correct("Merged.", () => call("POST", `records/${record.id}/merge/${other.id}`), true);
    others.clear();
  }

  async function erase() {
    const { id, name: confirmedName } = record;
    if (!(await confirmed(["Erase ", own(confirmedName), "?"], FOR_GOOD, "Erase"))) return;
    status.run("Erasing…", async () => {
      // The route takes a name, which someone else may have been given meanwhile.
      await call("DELETE", named("people", (await get(`records/${id}`)).name));
      editing = null;
      location.hash = "people";
    });
  }

  const corrections = may("admin") && [
    h(
      "div.columns",
      panel(
        "Correct the name or fields",
        form(save, labelled("Name", name), fields.element, h("button.primary", "Save")),
      ),
      h(
        "div",
        panel("Merge with another record", others.element),
        panel("Erase", button("Erase this person", erase, "danger")),
      ),
    ),
    panel("History", history),
  ];
  const content = h(
    "div",
    h("section.panel", about),
    panel("Samples", samples, picture),
    corrections,
  );
  const element = h("div", h("div.sticky", status.element), content);
  onChange(content, () => load(record.id, { refill: false }).catch((error) => status.fail(error)));

  function show(id) {
    content.hidden = true;
    status.say("");
    others.clear();
    return load(id, { refill: !(unsaved() && editing.id === Number(id)) });
  }

  const unsaved = () => Boolean(editing) && (name.value !== editing.name || fields.edited);

  return { element, show, unsaved };
}

/** The latest entries. The route gives the oldest first. */
async function historyOf(person) {
  let entries = [];
  for (let page = null; !page || page.length === AUDIT_PAGE; ) {
    const after = entries.at(-1)?.number;
    page = (await get("audit", { person, after, limit: AUDIT_PAGE })).entries;
    entries = [...entries, ...page].slice(-HISTORY_SHOWN);
  }
  return entries;
}
