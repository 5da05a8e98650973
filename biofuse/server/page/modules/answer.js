// An identification: the answer in plain words, then the reason, then the details.

import { get, may, named } from "./api.js";
import { bullets, button, facts, h, own, Status, table } from "./dom.js";
import { traitName } from "./traits.js";
import { chanceInWords, inPageTerms, qualityInWords, scoresInWords, stopped } from "./wording.js";

const UNDECIDED = {
  uncertain: ["Not sure", "Add another finger or a photo, or ask an examiner to look."],
  conflict: ["The samples disagree", "Check that they are all of one person, and take them again."],
  poor_sample: ["Too poor to tell", "Take the sample again."],
  wrong_kind: ["Could not be searched", "Give a trait that is enrolled."],
  unreadable: ["Could not be read", "Give another file."],
  matcher_error: ["The search did not finish", "This is not a no. Tell the administrator."],
};

function summary(answer, claimed) {
  if (answer.decision === "match") {
    return ["good", [claimed ? "Yes, this is " : "This is ", own(answer.person)]];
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

export const recordOf = (name) => get(named("people", name));

/** It goes to that person's record. */
export function recordButton(name, text = "Open the record", id = null) {
  const status = new Status();
  const open = async () => {
    location.hash = `person/${id ?? (await recordOf(name)).id}`;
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
        own(answer.also.map((one) => one.person).join(", ")),
      ),
    bullets(warnings.map(inPageTerms)),
    h(
      "div.row",
      actions,
      answer.person && may("enroll") && recordButton(answer.person, undefined, answer.id),
    ),
    h("details", h("summary", "Details"), details(answer)),
  );
}
