// Asking for a token.

import { call, keepToken } from "./api.js";
import { form, h, labelled, panel, Status } from "./dom.js";
import { sentence } from "./wording.js";

/** `signedIn` gets the caller's role and actor. */
export function signInView(signedIn) {
  const status = new Status();
  const input = h("input", { type: "password", autocomplete: "current-password", required: true });

  async function signIn() {
    const secret = input.value.trim();
    const me = await call("GET", "me", { secret }).catch((error) => {
      input.select();
      throw error.status === 401 ? new Error(sentence(error.message)) : error;
    });
    keepToken(secret);
    input.value = "";
    await signedIn(me);
  }

  const element = panel(
    "Your administrator gives you a token",
    form(
      () => status.run("Signing in…", signIn),
      labelled("Token", input),
      h("p", h("button.primary", "Sign in")),
    ),
    status.element,
  );
  element.classList.add("narrow");
  return { element, status, focus: () => input.focus() };
}
