// One person's record: their fields, samples and history, and every correction.

import { blob, call, get, may, named, onChange } from "./api.js";
import { auditList } from "./audit.js";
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
import { finder, identified, recordLink } from "./finder.js";
import { traitName } from "./traits.js";
import { FOR_GOOD, isPoor, plural, qualityInWords, SUSPICIONS, when } from "./wording.js";

export function personScreen(id) {
  const status = new Status();
  const [about, samples, picture, gone] = [h("div"), h("div"), h("div"), h("div")];
  const history = auditList(() => ({ person: `#${id}` }));
  const name = h("input", { autocomplete: "off", required: true });
  const fields = new FieldsEditor();
  const mergeButton = (other) =>
    other.id === id ? identified(other) : button(identified(other), () => merge(other));
  const others = finder("Find their other record", mergeButton, { size: 5, whenTyped: true });
  const turn = latestOnly();
  let record = null;
  // What the form was filled from. A refresh must not overwrite what is being typed.
  let editing = null;

  async function load(refillForm = false) {
    const isLatest = turn();
    const loaded = await get(`records/${id}`).catch((error) =>
      error.status === 404 ? error.answer : Promise.reject(error),
    );
    if (!isLatest()) return;
    if (may("admin")) history.load().catch((error) => status.fail(error));
    content.hidden = !loaded.id;
    if (!loaded.id) return showGone(loaded);
    if (loaded.samples.length < record?.samples.length) fill(picture);
    record = loaded;
    if (refillForm) {
      editing = record;
      name.value = record.name;
      fields.set(record.fields);
      fill(picture);
    }
    showRecord();
  }

  function showGone({ merged_into: into }) {
    editing = null;
    fill(content);
    const onward = into
      ? recordLink(into, "Open the record that it was merged into")
      : h("a", { href: "#people" }, "Back to People");
    fill(gone, panel(`Record ${id} has been ${into ? "merged" : "erased"}`, h("p", onward)));
  }

  function showRecord() {
    const listed = Object.entries(record.fields).map((pair) => pair.map(own));
    const times = [
      ["Enrolled", when(record.created)],
      ["Changed", when(record.changed)],
    ];
    const details = facts([
      ...listed,
      ["Record", id],
      ["uid", record.uid],
      record.site && ["Site", own(record.site)],
      ...times,
    ]);
    const suspected = record.suspected.map((cause) =>
      h("p.warn", `${SUSPICIONS[cause]}. `, h("a", { href: "#review" }, "It waits for review.")),
    );
    refill(about, record, h("h2", own(record.name)), suspected, details);
    const titles = ["Trait", "Quality", "File", "Stored", ...(may("admin") ? ["Actions"] : [])];
    const rows = record.samples.map((sample) => sampleRow(sample).slice(0, titles.length));
    const add = h("a", { href: `#enroll/${record.id}` }, "Add samples");
    refill(samples, [record.id, record.samples], table(titles, rows), h("p", add));
  }

  function sampleRow({ id: sample, trait, quality, file, enrolled, held, created, image }) {
    const what = `${traitName(trait)}, sample ${sample}`;
    const same = record.samples.filter((other) => other.trait === trait);
    const action = (verb, act) => button(verb, act, "plain", { "aria-label": `${verb}: ${what}` });
    const all = plural(same.length, `${traitName(trait).toLowerCase()} sample`);
    const poor = isPoor(quality);
    return [
      [
        traitName(trait),
        held
          ? h("div.warn", "Suspect: not searched until reviewed")
          : !enrolled && " (only calibrates)",
      ],
      h(poor ? "span.warn" : "span", qualityInWords(quality), poor && "; take it again"),
      own(file ?? "uploaded"),
      when(created),
      h(
        "div.row",
        (enrolled || held) &&
          (image || trait !== "face") &&
          action("Show", () => draw(sample, what)),
        action("Remove", () => removePart(`samples/${sample}`, what)),
        same.length > 1 &&
          same[0].id === sample &&
          action("Remove this trait", () => removePart(named("traits", trait), all)),
      ),
    ];
  }

  const draw = (sample, what) =>
    status.run("Drawing…", async () => {
      const png = await blob(`records/${id}/samples/${sample}/picture`);
      const src = URL.createObjectURL(png);
      const onload = () => URL.revokeObjectURL(src);
      const image = h("img", { src, onload, alt: `The minutiae of ${what}` });
      const caption = h("figcaption", `${what}. Each ring is a ridge ending or a fork.`);
      fill(picture, h("figure", { tabIndex: -1 }, image, caption)).firstChild.focus();
    });

  const correct = (done, request, refillForm = false) =>
    status.run("Saving…", async () => {
      try {
        await request();
      } catch (error) {
        await load();
        throw error;
      }
      await load(refillForm);
      return done;
    });

  function save() {
    const renamed = name.value === editing.name ? {} : { name: name.value.trim() };
    const request = () =>
      call("PATCH", `records/${record.id}`, { json: { ...renamed, fields: fields.changes() } });
    return correct("Saved.", request, true);
  }

  async function removePart(path, what) {
    if (!(await confirmed(`Remove ${what}?`, FOR_GOOD, "Remove"))) return;
    fill(picture);
    await correct(`Removed ${what}.`, () => call("DELETE", `records/${record.id}/${path}`));
  }

  async function merge(other) {
    const question = ["Merge ", identified(other), " into ", identified(record), "?"];
    const outcome = `This record gets the other's samples and fields, and the other name is erased. ${FOR_GOOD}`;
    if (!(await confirmed(question, outcome, "Merge"))) return;
    await correct("Merged.", () => call("POST", `records/${record.id}/merge/${other.id}`), true);
    others.clear();
  }

  async function erase() {
    if (!(await confirmed(["Erase ", identified(record), "?"], FOR_GOOD, "Erase"))) return;
    await status.run("Erasing…", async () => {
      await call("DELETE", `records/${id}`);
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
  ];
  const content = h(
    "div",
    h("section.panel", about),
    panel("Samples", samples, picture),
    corrections,
  );
  content.hidden = true;
  const trail = may("admin") && panel("History", history.element);
  const element = h("div", h("div.sticky", status.element), gone, content, trail);
  onChange(element, () => load().catch((error) => status.fail(error)));
  const unsaved = () => Boolean(editing) && (name.value !== editing.name || fields.edited);
  return { element, show: () => load(!unsaved()), unsaved };
}
