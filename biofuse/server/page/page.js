"use strict";

const MOST_LISTED = 200;
const $ = (id) => document.getElementById(id);
let samples = [];
let people = [];
let traits = [];
let busy = false;

// Strings become text nodes, so a name is never read as markup.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const count = (n, one, many) => `${n.toLocaleString()} ${n === 1 ? one : many}`;

const plain = (text) => text.toLowerCase().replace(/[\s_-]+/g, "_");

function tell(lines, isError = false) {
  $("message").textContent = lines.join("\n");
  $("message").className = isError ? "error" : "";
}

async function ask(method, path, body) {
  const headers = $("token").value ? { Authorization: `Bearer ${$("token").value}` } : {};
  const response = await fetch(path, { method, body, headers });
  $("unlock").hidden = response.status !== 401;
  if (response.status === 401) throw new Error("Enter this server's token.");
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.detail);
  return answer;
}

async function act(action) {
  busy = true;
  showButtons();
  try {
    await action();
  } catch (error) {
    tell([error.message], true);
  }
  busy = false;
  showButtons();
}

function showButtons() {
  for (const id of ["identify", "clear", "enroll"]) $(id).disabled = busy || !samples.length;
}

function setSamples(files) {
  for (const sample of samples) URL.revokeObjectURL(sample.image.src);
  samples = [...files].map((file) => {
    const guess = traits.find((trait) => `_${plain(file.name.replace(/\.[^.]*$/, ""))}_`.includes(`_${trait}_`));
    const trait = element("input", { placeholder: "any trait", value: guess ?? "", ariaLabel: `Trait of ${file.name}` });
    trait.setAttribute("list", "traits");
    const image = element("img", { src: URL.createObjectURL(file), alt: "" });
    return { file, trait, image };
  });
  $("samples").replaceChildren(...samples.map((s) => element("li", {}, s.image, s.file.name, s.trait)));
  $("answer").hidden = true;
  $("files").value = "";
  tell([]);
  showButtons();
}

function send(path) {
  const form = new FormData();
  for (const { file, trait } of samples) form.append(trait.value.trim() || "sample", file);
  return ask("POST", $("dpi").value ? `${path}?dpi=${$("dpi").value}` : path, form);
}

const CAUSES = {
  stranger: "nobody in the gallery",
  uncertain: "near the threshold, so someone should look",
  poor_sample: "too poor to tell, so take it again",
};

function inWords(chance) {
  if (chance < 1e-9) return "Fewer than 1 stranger in a billion";
  if (chance > 2 / 3) return "Most strangers";
  return `About 1 stranger in ${Number((1 / chance).toPrecision(chance < 0.1 ? 2 : 1)).toLocaleString()}`;
}

async function identify() {
  $("answer").hidden = true;
  if (samples.length > 1 && samples.some(({ trait }) => !trait.value.trim())) {
    throw new Error("To identify from several images together, name each one's trait.");
  }
  tell(["Searching…"]);
  const answer = await send("identify");
  const { scores_computed: computed, scores_possible: possible, seconds } = answer;
  $("decision").className = answer.decision;
  $("decision").textContent = {
    match: `Match: ${answer.person}`,
    no_match: `No match: ${answer.reason ?? CAUSES[answer.cause]}`,
    failed: `Failed: ${answer.reason}`,
  }[answer.decision];
  // A token with the role "search" gets the decision alone.
  const { candidates = [], warnings = [] } = answer;
  $("candidates").replaceChildren(...candidates.map(candidateRow));
  $("ranking").hidden = !candidates.length;
  $("work").textContent = possible
    ? `${inWords(answer.stranger_chance)} would do this well. ` +
      `Computed ${computed.toLocaleString()} of ${count(possible, "score", "scores")}, which saves ` +
      `${Math.floor(100 * (1 - answer.penetration))}% of a full scan. Extracting took ` +
      `${Math.round(1000 * seconds.extract)} ms, and searching ${Math.round(1000 * seconds.search)} ms.`
    : "";
  $("answer").hidden = false;
  tell(warnings);
}

function candidateRow({ person, scores }) {
  const listed = Object.entries(scores).map(([name, score]) => `${name} ${Number(score.toPrecision(3))}`);
  return element("tr", {}, ...[person, listed.join("\n")].map((text) => element("td", {}, text)));
}

async function enroll() {
  const name = $("name").value.trim();
  tell(["Enrolling…"]);
  const report = await send(`people/${encodeURIComponent(name)}`);
  setSamples([]);
  $("name").value = "";
  await refresh();
  const remarks = [...report.failures, ...report.notes].map(({ path, reason }) => `${path}: ${reason}`);
  const known = report.known ? ` ${count(report.known, "was", "were")} already there.` : "";
  const done = `Enrolled ${count(report.added, "sample", "samples")} of ${name}.${known}`;
  const suspects = report.suspects.map(({ reason }) => `To be reviewed: ${reason}`);
  tell([done, ...suspects, ...remarks, ...report.warnings], report.failures.length + suspects.length > 0);
}

async function remove(name) {
  if (!confirm(`Erase ${name} for good?`)) return;
  await ask("DELETE", `people/${encodeURIComponent(name)}`);
  $("answer").hidden = true;
  await refresh();
  tell([`Removed ${name}.`]);
}

function showPeople() {
  const wanted = $("filter").value.toLowerCase();
  const found = people.filter((name) => name.toLowerCase().includes(wanted));
  const row = (name) => {
    const button = element("button", { onclick: () => act(() => remove(name)), ariaLabel: `Remove ${name}` }, "Remove");
    return element("li", {}, element("span", {}, name), button);
  };
  $("people").replaceChildren(...found.slice(0, MOST_LISTED).map(row));
  const unlisted = found.length - MOST_LISTED;
  $("more").textContent = unlisted > 0 ? `and ${unlisted.toLocaleString()} more` : people.length ? "" : "Nobody yet.";
}

async function refresh() {
  const info = await ask("GET", "info");
  const { role } = await ask("GET", "me");
  people = role === "search" ? [] : (await ask("GET", "people")).people;
  traits = [...new Set(info.modalities.map(({ trait }) => trait))];
  $("traits").replaceChildren(...traits.map((value) => element("option", { value })));
  $("summary").textContent = `${count(info.people, "person", "people")}, ${count(info.templates, "template", "templates")}`;
  showPeople();
  if (role === "search") $("more").textContent = "This token may only search.";
  tell([]);
}

function onSubmit(id, action) {
  $(id).onsubmit = (event) => {
    event.preventDefault();
    act(action);
  };
}

onSubmit("unlock", refresh);
onSubmit("enrollment", enroll);
$("identify").onclick = () => act(identify);
$("clear").onclick = () => setSamples([]);
$("files").onchange = () => setSamples($("files").files);
$("filter").oninput = showPeople;
document.ondragover = (event) => {
  event.preventDefault();
  $("drop").classList.add("over");
};
document.ondragleave = () => $("drop").classList.remove("over");
document.ondrop = (event) => {
  event.preventDefault();
  $("drop").classList.remove("over");
  setSamples(event.dataTransfer.files);
};
act(refresh);
