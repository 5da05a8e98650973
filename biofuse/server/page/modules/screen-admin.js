// Administration: health, copies, tokens and the audit trail.

import { copiesPanel, sitesPanel } from "./admin-copies.js";
import { healthPanel } from "./admin-health.js";
import { tokensPanel } from "./admin-tokens.js";
import { onChange } from "./api.js";
import { auditPanel } from "./audit.js";
import { h, Status } from "./dom.js";

export function adminScreen() {
  const status = new Status();
  const [health, tokens, audit] = [healthPanel(), tokensPanel(), auditPanel()];
  const panels = [health.element, tokens.element, copiesPanel(), sitesPanel(), audit.element];
  const element = h("div", status.element, panels);
  const show = () => Promise.all([health.load(), tokens.load(), audit.load()]);
  onChange(element, () => show().catch((error) => status.fail(error)));
  return { element, show };
}
