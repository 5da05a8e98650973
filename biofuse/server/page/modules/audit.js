// Entries of the audit trail, newest first.

import { download, get } from "./api.js";
import {
  button,
  form,
  h,
  labelled,
  latestOnly,
  own,
  pager,
  panel,
  refill,
  Status,
  table,
} from "./dom.js";
import { recordLink } from "./finder.js";
import { plural, when } from "./wording.js";

const SIZE = 20;
const ACTIONS = [
  "enroll",
  "identify",
  "verify",
  "exchange",
  "remove",
  "remove_samples",
  "merge",
  "rename",
  "set",
  "review",
  "view",
  "export",
  "backup",
  "restore",
  "changes",
  "sync",
  "token_add",
  "token_revoke",
];

function row({ time, actor, actor_name: holder, action, result, ...about }) {
  const record = (id, name) =>
    id && h("div", name ? [recordLink(id, name), ` (record ${id})`] : `Record ${id}, now gone`);
  return [
    when(time),
    holder ? [own(holder), ` (${actor})`] : own(actor),
    `${action}: ${result}`.replaceAll("_", " "),
    [record(about.person, about.person_name), record(about.other, about.other_name)],
  ];
}

/** The entries that pass `filters()`, a page at a time. */
export function auditList(filters) {
  const element = h("div");
  const turn = latestOnly();
  let offset = 0;

  async function load(from = offset) {
    const isLatest = turn();
    const { entries, total } = await get("audit/latest", {
      ...filters(),
      offset: from,
      limit: SIZE,
    });
    if (!isLatest()) return;
    offset = from;
    const rows = total
      ? table(["When", "Who", "What", "About"], entries.map(row))
      : h("p", "No entry.");
    refill(element, [entries, from, total], rows, pager(from, SIZE, total, load));
  }

  return { element, load };
}

export function auditPanel() {
  const status = new Status();
  const [person, actor] = [h("input"), h("input")];
  const [since, until] = [h("input", { type: "date" }), h("input", { type: "date" })];
  const options = ACTIONS.map((value) => h("option", { value }, value.replace("_", " ")));
  const action = h("select", h("option", { value: "" }, "Any"), options);
  // A day is the user's own, in their time zone.
  const time = (input, clock) => input.value && new Date(`${input.value}T${clock}`).toISOString();
  let applied = {};
  const list = auditList(() => applied);

  async function apply() {
    const before = applied;
    applied = {
      person: person.value.trim(),
      actor: actor.value.trim(),
      action: action.value,
      since: time(since, "00:00"),
      until: time(until, "23:59:59.999"),
    };
    await list.load(0).catch((error) => {
      applied = before;
      throw error;
    });
  }

  async function save() {
    await apply();
    return (await download("GET", "audit/sheet", { query: applied })).saving;
  }

  async function verify() {
    const { intact, entries, head, problem } = await get("audit/verify");
    if (!intact) throw new Error(`The trail has been tampered with: ${problem}.`);
    return `The trail is intact, with ${plural(entries, "entry", "entries")}. Its last hash is ${head}.`;
  }

  const filters = form(
    () => status.run("", apply),
    h(
      "div.row",
      labelled("About: name, #record or uid", person),
      labelled("By: token's name or user", actor),
      labelled("Action", action),
      labelled("From", since),
      labelled("Until", until),
    ),
    h(
      "p.row",
      h("button.primary", "Filter"),
      button("Download these entries", () => status.run("Copying…", save)),
      button("Check the trail", () => status.run("Checking…", verify)),
    ),
  );
  return { element: panel("Audit trail", filters, status.element, list.element), load: list.load };
}
