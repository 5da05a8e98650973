// Entries of the audit trail, newest first.

import { table } from "./dom.js";
import { recordLink } from "./finder.js";
import { when } from "./wording.js";

export function auditTable(entries) {
  const rows = entries
    .toReversed()
    .map(({ time, actor, action, result, person, other }) => [
      when(time),
      actor,
      `${action}: ${result}`.replaceAll("_", " "),
      [person, other].filter(Boolean).map((id) => [recordLink(id, `Record ${id}`), " "]),
    ]);
  return table(["When", "Who", "What", "About"], rows);
}
