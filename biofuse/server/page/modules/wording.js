// The service's words, as someone at a desk needs them.

// The service also speaks to the command line. These phrases have an equivalent here.
const PHRASES = [
  [/(?<![\w/-])(right|left)_(thumb|index|middle|ring|little|slap)(?![\w/-]|\.\w)/g, "$1 $2"],
  [/\bis --dpi right/g, "is its resolution right"],
  [/\b(set|give|use|with|leave out) --dpi/g, "$1 the resolution under the file"],
  [/that sample, or it is degenerate.*/g, "that sample"],
  [/--dpi/g, "the resolution"],
  [/`biofuse merge` joins/g, "Merge joins"],
  [/run `biofuse calibrate`/g, "ask the administrator to calibrate it"],
];
const COMMAND_LINE = /(^|[\s`(])--[a-z]|`biofuse |`curl |\?[a-z_]+=|BIOFUSE_/;

/** A clause that only a command line could act on gives way to a word about whom to ask. */
export function inPageTerms(message) {
  const text = PHRASES.reduce((so, [phrase, words]) => so.replace(phrase, words), message ?? "");
  const clauses = text.split("; ");
  const kept = clauses.filter((clause) => !COMMAND_LINE.test(clause));
  if (kept.length < clauses.length) kept.push("if this goes on, ask the administrator");
  return kept.join("; ");
}

/** As the service compares the names of fields: without case, accents or extra spaces. */
export const folded = (text) =>
  text
    .normalize("NFKD")
    .replace(/[\u0300-\u036f]/g, "")
    .toLowerCase()
    .trim()
    .replace(/\s+/g, " ");

export const capitalised = (text) => text.replace(/^./u, (first) => first.toUpperCase());

/** For a message that may start with a name, whose letter case must stay. */
export const stopped = (text) => (/[.?!]$/.test(text) ? text : `${text}.`);

export const sentence = (text) => capitalised(stopped(text));

export const plural = (count, noun, nouns = `${noun}s`) =>
  `${count.toLocaleString()} ${count === 1 ? noun : nouns}`;

export const when = (time) => (time ? new Date(time).toLocaleString() : "not recorded");

export function chanceInWords(chance) {
  if (chance < 1e-9) return "Fewer than 1 stranger in a billion would do this well.";
  if (chance > 2 / 3) return "Most strangers would do this well.";
  const rounded = Number((1 / chance).toPrecision(chance < 0.1 ? 2 : 1));
  return `About 1 stranger in ${rounded.toLocaleString()} would do this well.`;
}

export const FOR_GOOD = "This cannot be undone.";

export const POOR_QUALITY = 35;
export const isPoor = (quality) => quality !== null && quality < POOR_QUALITY;

export function qualityInWords(quality) {
  if (quality === null) return "not measured";
  return `${quality} of 100, ${quality < POOR_QUALITY ? "poor" : quality < 60 ? "fair" : "good"}`;
}

export const scoresInWords = (scores) =>
  Object.entries(scores)
    .map(([name, score]) => `${name} ${Number(score.toPrecision(3))}`)
    .join(", ");

/** Each suspicion's title. */
export const SUSPICIONS = {
  duplicate: "May be enrolled already",
  similar_name: "Has nearly the same name as someone else",
  same_id: "Has the same id as someone else",
  mismatch: "A sample may be someone else's",
  same_finger: "One finger was given as two",
  incomplete: "A file could not be used",
  unchecked: "Could not be checked for duplicates",
  lost_value: "Two sites changed the same thing",
  no_samples: "Has no sample left, and cannot be found until one is enrolled",
  unmerged: "Was merged with someone whom another site has erased",
};

const AS_IMAGE = "Scan the finger or take a photo, and save it as PNG or JPEG";

/** What is wrong with a file that cannot be used, and what to do. `status` is a refusal's. */
export function unusableInWords(file, { status, cause, message }) {
  if (/\.pdf$/i.test(file.name)) return `This is a PDF document, not a picture. ${AS_IMAGE}.`;
  if (status === 413) return `This file is too large. ${AS_IMAGE}, at a lower resolution.`;
  if (cause === "wrong_kind") {
    return "No fingerprint or face can be seen in this picture. Take it again.";
  }
  const reason = sentence(inPageTerms(message));
  return cause === "unreadable" ? `This file cannot be read. ${reason} ${AS_IMAGE}.` : reason;
}
