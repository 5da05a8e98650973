// Making and revoking tokens.

import { call, get, session } from "./api.js";
import {
  button,
  confirmed,
  fill,
  form,
  h,
  labelled,
  own,
  panel,
  refill,
  Status,
  table,
} from "./dom.js";
import { when } from "./wording.js";

const ROLES = {
  search: "search: identify and verify",
  enroll: "enroll: also enroll, and read records",
  admin: "admin: everything",
};

export function tokensPanel() {
  const status = new Status();
  const [list, secret] = [h("div"), h("div")];
  const name = h("input", { autocomplete: "off", required: true });
  const options = Object.entries(ROLES).map(([value, text]) => h("option", { value }, text));
  const role = h("select", options);

  async function load() {
    const { tokens } = await get("tokens");
    const titles = ["Name", "Role", "Made", "State"];
    refill(list, tokens, tokens.length > 0 && table(titles, tokens.map(row)));
  }

  const row = (one) => [
    [own(one.name), ` (token ${one.id})`],
    one.role,
    when(one.created),
    one.revoked
      ? `Revoked ${when(one.revoked)}`
      : button("Revoke", () => revoke(one), "plain", { "aria-label": `Revoke ${one.name}` }),
  ];

  async function add() {
    const made = await call("POST", "tokens", { json: { name: name.value, role: role.value } });
    name.value = "";
    const shown = h("input.secret", { value: made.token, readOnly: true });
    fill(secret, labelled("Copy this token now. It is not shown again.", shown));
    shown.focus();
    shown.select();
    await load();
  }

  async function revoke({ id, name: holder }) {
    const mine = session.actor === `token ${id}`;
    const outcome = mine
      ? "You are signed in with it, and will be signed out."
      : "It stops at once.";
    if (!(await confirmed(["Revoke ", own(holder), "?"], outcome, "Revoke"))) return;
    status.run("Revoking…", async () => {
      await call("DELETE", `tokens/${id}`);
      await load();
      return "Revoked.";
    });
  }

  const inputs = [labelled("For whom", name), labelled("Role", role)];
  const making = form(
    () => status.run("", add),
    h("div.row", inputs, h("button.primary", "Make a token")),
  );
  const element = panel("Tokens", list, making, secret, status.element);
  return { element, load };
}
