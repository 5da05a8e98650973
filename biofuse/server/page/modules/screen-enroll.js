// Enrolling one person. Nothing is stored while anything about them is suspect, unless asked.

import { recordButton, recordOf } from "./answer.js";
import { call, get, may, named, upload } from "./api.js";
import { comparisonView } from "./comparison.js";
import {
  bullets,
  button,
  confirmed,
  fill,
  form,
  h,
  labelled,
  latestOnly,
  own,
  panel,
  Status,
} from "./dom.js";
import { FieldsEditor } from "./fields.js";
import { usual } from "./traits.js";
import { Tray } from "./tray.js";
import { inPageTerms, plural, SUSPICIONS } from "./wording.js";

const remarks = (list) => list.map(({ path, reason }) => `${path}: ${inPageTerms(reason)}`);

const existing = (name) =>
  recordOf(name).then(
    // The route also takes "#12" for an id.
    (record) => (record.name === name.normalize() ? record : null),
    (error) => (error.status === 404 ? null : Promise.reject(error)),
  );

/** Two people may have one name, and only samples of one trait can tell them apart. */
function confirmAdding({ name, samples }, cards) {
  const held = samples.map(({ trait }) => usual(trait));
  const given = cards.flatMap((card) => [card.field, ...card.traits]).map(usual);
  const check = given.some((trait) => held.includes(trait))
    ? "The samples will be checked against that record, and added to it."
    : "That record has none of these traits, so nothing can show that it is the same person.";
  const advice = " For someone else, use another name.";
  return confirmed(["Is this the same ", own(name), "?"], check + advice, "Add to that record");
}

/** The fields that a record lacks, and a note for each that differs. Enrolling corrects nothing. */
function newFields(given, held) {
  const plain = (name) => name.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
  const values = new Map(Object.entries(held).map(([name, value]) => [plain(name), value]));
  const entries = Object.entries(given);
  const differing = entries.filter(([name, value]) => (values.get(plain(name)) ?? value) !== value);
  return [
    Object.fromEntries(entries.filter(([name]) => !values.has(plain(name)))),
    differing.map(([name, value]) => `${name} stays "${values.get(plain(name))}", not "${value}"`),
  ];
}

export function enrollScreen() {
  const status = new Status();
  const result = h("div");
  const known = h("p.warn", { role: "status" });
  const name = h("input", { autocomplete: "off", required: true, oninput: nameChanged });
  const fields = new FieldsEditor();
  const tray = new Tray({ changed: forget });
  const lookUp = latestOnly();
  // The record that "Add samples" was pressed on. It may be renamed meanwhile.
  let target = null;

  function forget() {
    fill(result);
    status.say("");
  }

  async function nameChanged() {
    const isLatest = lookUp();
    forget();
    const typed = name.value.trim();
    const page = typed && (await get("people", { search: typed, limit: 50 }).catch(() => null));
    const taken = page?.people?.includes(typed);
    const words = " has a record already. The samples will be added to it.";
    if (isLatest()) fill(known, taken && [own(typed), words]);
  }

  function startOver() {
    tray.clear();
    fields.set({});
    name.value = "";
    target = null;
    nameChanged();
  }

  /** The screen is locked meanwhile, so that the name and the samples stay one person's. */
  const submit = (person, choices) =>
    status.run("Enrolling…", async () => {
      let focus = document.activeElement;
      element.inert = true;
      try {
        const cards = await tray.ready();
        const unnamed = cards.find((card) => card.lacksFinger);
        focus = unnamed?.select ?? focus;
        if (unnamed) throw new Error(`Choose which finger ${unnamed.file.name} shows.`);
        const view = await enroll(person, cards, choices);
        focus = view ? fill(result, view).firstChild : focus;
      } finally {
        element.inert = false;
        focus.focus();
      }
    });

  async function enroll(typed, cards, { strict = true, agreed = false } = {}) {
    if (!typed) throw new Error("Give the person's name.");
    const chosen = typed === target?.name;
    const record = chosen ? await get(`records/${target.id}`) : await existing(typed);
    if (record && !(agreed || chosen || (await confirmAdding(record, cards)))) return null;
    const person = record?.name ?? typed;
    const [added, kept] = newFields(fields.changes(), record?.fields ?? {});
    const body = upload(cards);
    body.append("fields", JSON.stringify(added));
    const report = await call("POST", named("people", person), {
      body,
      query: { strict, record: record?.id },
    }).catch((error) => (error.answer?.refused ? error.answer : Promise.reject(error)));
    if (report.refused.length) return refusal(person, report, cards);
    startOver();
    return stored(person, { ...report, warnings: [...report.warnings, ...kept] });
  }

  function stored(person, { added, held, failures, suspects, warnings }) {
    return h(
      `section.answer.${failures.length ? "warn" : "good"}`,
      { tabIndex: -1 },
      h("h2", own(person), " is enrolled"),
      h(
        "p",
        added ? `Stored ${plural(added, "sample")}.` : "The record had these samples already.",
        suspects.length > 0 && " The record waits in the review queue.",
        held > 0 && ` ${plural(held, "sample")} will not be searched until it is accepted there.`,
      ),
      bullets([...remarks(failures), ...warnings.map(inPageTerms)]),
      h(
        "div.row",
        button("Next person", () => tray.focus(), "primary"),
        recordButton(person),
      ),
    );
  }

  function refusal(person, { suspects, failures }, cards) {
    const anyway = button(
      "Enroll anyway, for review",
      () => submit(person, { strict: false, agreed: true }),
      "danger",
    );
    return h(
      "section.answer.warn",
      { tabIndex: -1 },
      h("h2", "Not enrolled yet"),
      h("p", "Nothing has been stored. Check this first:"),
      suspects.map((suspect) => suspicion(suspect, cards)),
      bullets(remarks(failures)),
      h("p", "Correct the samples or the name and enroll again, or go on as it is."),
      h("p", anyway),
    );
  }

  function suspicion({ cause, other, reason }, cards) {
    const view = h("div");
    const compare = async () => {
      const { id } = await recordOf(other);
      const views = await Promise.allSettled(cards.map((card) => comparisonView([card], [id])));
      if (!views.some(({ value }) => value)) throw views[0].reason;
      fill(
        view,
        views.map(({ value }) => value),
      ).firstChild.focus();
    };
    return h(
      "div.card",
      h("h3", SUSPICIONS[cause]),
      h("p", `${inPageTerms(reason)}.`),
      other &&
        h(
          "div.row",
          button(["Same person: add to ", own(other)], () => submit(other, { agreed: true })),
          may("admin") && button("Compare", () => status.run("Comparing…", compare)),
          recordButton(other, "Open that record"),
        ),
      view,
    );
  }

  const element = h(
    "div.columns",
    panel("Samples", tray.element),
    h(
      "div",
      panel(
        "Person",
        form(
          () => submit(name.value.trim()),
          labelled("Name or number", name),
          known,
          fields.element,
          h("p.row", h("button.primary", "Enroll"), button("Clear", startOver)),
        ),
        status.element,
      ),
      result,
    ),
  );

  /** With an id, the samples are for that person's record. */
  async function show(id) {
    tray.picker.refresh();
    if (!id) return;
    history.replaceState(null, "", "#enroll");
    const record = await get(`records/${id}`);
    if (tray.cards.length && name.value.trim() !== record.name) {
      status.say("Finish or clear this enrollment first.", "bad");
      return;
    }
    name.value = record.name;
    target = record;
    nameChanged();
  }

  return { element, show, unsaved: () => tray.cards.length > 0 };
}
