// Administration: health, copies, tokens and the audit trail.

import { copiesPanel, healthPanel } from "./admin-health.js";
import { tokensPanel } from "./admin-tokens.js";
import { get, onChange } from "./api.js";
import { auditTable } from "./audit.js";
import { button, h, pager, panel, refill, Status } from "./dom.js";
import { plural } from "./wording.js";

const SIZE = 20;

function auditPanel() {
  const status = new Status();
  const list = h("div");
  let offset = 0;

  async function load(from = offset) {
    offset = from;
    const { last } = await get("audit", { limit: 1 });
    const after = Math.max(last - from - SIZE, 0);
    const { entries } = await get("audit", { after, limit: Math.max(last - from - after, 1) });
    refill(list, [entries, from, last], auditTable(entries), pager(from, SIZE, last, load));
  }

  const verify = () =>
    status.run("Checking…", async () => {
      const { intact, entries, head, problem } = await get("audit/verify");
      if (!intact) throw new Error(`The trail has been tampered with: ${problem}.`);
      return `The trail is intact, with ${plural(entries, "entry", "entries")}. Its last hash is ${head}.`;
    });
  const check = h("p", button("Check the trail", verify));
  return { element: panel("Audit trail", check, status.element, list), load };
}

export function adminScreen() {
  const status = new Status();
  const [health, tokens, audit] = [healthPanel(), tokensPanel(), auditPanel()];
  const panels = [health.element, tokens.element, copiesPanel(), audit.element];
  const element = h("div", status.element, panels);
  const load = () => Promise.all([health.load(), tokens.load(), audit.load()]);
  onChange(element, () => load().catch((error) => status.fail(error)));

  function show() {
    tokens.hideSecret();
    return load();
  }

  return { element, show };
}
