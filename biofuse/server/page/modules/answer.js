// An identification: the answer in plain words, then the reason, then the details.

import { call, get, may, named, upload } from "./api.js";
import { bullets, button, facts, h, own, Status, table } from "./dom.js";
import { identified, recordLink } from "./finder.js";
import { kindOf, traitName } from "./traits.js";
import { chanceInWords, inPageTerms, qualityInWords, scoresInWords, stopped } from "./wording.js";

const UNDECIDED = {
  uncertain: ["Not sure", "Add another finger or a photo, or ask an examiner to look."],
  wrong_finger: ["Not sure", "Check which finger was given, and take it again."],
  conflict: ["The samples disagree", "Check that they are all of one person, and take them again."],
  poor_sample: ["Too poor to tell", "Take the sample again."],
  wrong_kind: ["Could not be searched", "Give a trait that is enrolled."],
  unreadable: ["Could not be read", "Give another file."],
  matcher_error: ["The search did not finish", "This is not a no. Tell the administrator."],
};

const SAYS = {
  supports: "agrees",
  against: "disagrees",
  cannot_tell: "cannot tell",
};

/** Someone who gave another finger than the one named must not be told that they are unknown. */
export async function allowingForWrongFingers(answer, samples, route = "identify", query = {}) {
  const fingers = samples.filter(({ field }) => kindOf(field) === "fingerprint");
  for (const { file, dpi, field } of answer.cause === "stranger" ? fingers : []) {
    if (field === "fingerprint") continue;
    const body = upload([{ file, dpi, field: "fingerprint" }]);
    if ((await call("POST", route, { body, query })).decision !== "match") continue;
    const reason = `${file.name} matches another finger than the ${traitName(field).toLowerCase()}`;
    return { ...answer, cause: "wrong_finger", reason };
  }
  return answer;
}

function testimony({ samples = [], candidates = [], cause }) {
  if (cause === "stranger" || !candidates.length || !samples.length) return null;
  const row = ({ file, trait, quality, says }) => [
    [own(file), trait && `, ${traitName(trait).toLowerCase()}`],
    qualityInWords(quality),
    h(says === "against" ? "strong.bad" : "span", SAYS[says]),
  ];
  return table(["Sample", "Quality", "On the closest record, it"], samples.map(row));
}

function summary(answer, claimed) {
  if (answer.decision === "match") {
    const whom = answer.id
      ? identified({ id: answer.id, name: answer.person })
      : own(answer.person);
    const doubted = answer.also?.length || answer.samples?.some(({ says }) => says === "against");
    return [doubted ? "warn" : "good", [claimed ? "Yes, this is " : "This is ", whom]];
  }
  const unsupported = answer.samples
    ? answer.samples.every(({ says }) => says !== "supports")
    : Object.keys(answer.quality).length === 1;
  if (claimed && answer.cause === "conflict" && unsupported) {
    return ["no", ["No, this is not ", own(claimed)]];
  }
  if (answer.cause === "stranger" && answer.partly_searched) {
    return ["warn", "Not found, but not everyone was compared", "Add another trait."];
  }
  if (answer.cause === "stranger") {
    return ["no", claimed ? ["No, this is not ", own(claimed)] : "Not enrolled"];
  }
  const [headline, advice] = UNDECIDED[answer.cause] ?? UNDECIDED.uncertain;
  return [answer.decision === "failed" ? "bad" : "warn", headline, advice];
}

function reason({ reason: given, cause, candidates = [], stranger_chance: chance }, claimed) {
  if (given) return stopped(inPageTerms(given));
  const close = cause === "uncertain" && candidates[0];
  return [
    cause === "stranger" && `${claimed ? "The samples do not match" : "Nobody matches"}. `,
    !cause && "The samples match that record. ",
    close && ["It may be ", own(close.person), ". "],
    candidates.length > 0 && chanceInWords(chance),
  ];
}

function details(answer) {
  const qualities = Object.entries(answer.quality).map(([trait, quality]) => [
    traitName(trait),
    `Quality ${qualityInWords(quality)}`,
  ]);
  if (!answer.candidates) return facts(qualities);
  const { scores_computed: computed, scores_possible: possible, seconds } = answer;
  const rows = answer.candidates.map(({ person, scores }) => [own(person), scoresInWords(scores)]);
  return [
    rows.length > 0 && table(["Closest people", "Matchers' scores"], rows),
    facts([
      ...qualities,
      ["Work", `${computed.toLocaleString()} of ${possible.toLocaleString()} scores`],
      ["Time", `${(seconds.extract + seconds.search).toFixed(2)} s`],
    ]),
  ];
}

/** It goes to that person's record. */
export function recordButton(name, text = "Open the record", id = null) {
  const status = new Status();
  const open = async () => {
    location.hash = `person/${id ?? (await get(named("people", name))).id}`;
  };
  return [button(text, () => status.run("", open)), status.element];
}

/** `actions` are buttons for what may be done next. */
export function answerView(answer, claimed, ...actions) {
  const [style, headline, advice] = summary(answer, claimed);
  const warnings = (answer.warnings ?? []).filter((text) => !text.endsWith(answer.reason));
  return h(
    `section.answer.${style}`,
    { tabIndex: -1, "aria-label": "Answer" },
    h("h2", headline),
    h("p", reason(answer, claimed)),
    advice && h("p", h("strong", advice)),
    answer.also?.length > 0 &&
      h(
        "p",
        h("strong", "Also on record as: "),
        answer.also.map(({ id, person }) => [recordLink(id, person), ` (record ${id}) `]),
      ),
    testimony(answer),
    bullets(warnings.map(inPageTerms)),
    h(
      "div.row",
      actions,
      answer.person && may("enroll") && recordButton(answer.person, undefined, answer.id),
    ),
    h("details", h("summary", "Details"), details(answer)),
  );
}
