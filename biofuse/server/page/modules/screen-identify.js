// Identify, or verify a claimed name, from all of one claimant's samples at once.

import { answerView } from "./answer.js";
import { call, named, upload } from "./api.js";
import { button, fill, form, h, labelled, latestOnly, panel, Status } from "./dom.js";
import { Tray } from "./tray.js";

export function identifyScreen() {
  const status = new Status();
  const result = h("div");
  const claim = h("input", { autocomplete: "off", oninput: dropAnswer });
  const submit = h("button.primary", "Identify");
  const tray = new Tray({ adding, changed: forget });
  const turn = latestOnly();
  // The name that was claimed in the attempt that has ended, or null while one goes on.
  let ended = null;

  /** After a search, a new file is taken to be the next claimant's. */
  function adding() {
    if (ended === null) return;
    tray.clear();
    if (claim.value.trim() === ended) claim.value = "";
  }

  function forget() {
    ended = null;
    dropAnswer();
  }

  function dropAnswer() {
    turn();
    fill(result);
    status.say("");
    fill(submit, claim.value.trim() ? "Verify" : "Identify");
  }

  function startOver() {
    tray.clear();
    claim.value = "";
    forget();
  }

  const thenChoose = (action) => () => {
    action();
    tray.focus();
  };

  async function search() {
    const cards = await tray.ready();
    const isLatest = turn();
    const claimed = claim.value.trim();
    const route = claimed ? named("verify", claimed) : "identify";
    ended = claimed;
    const answer = await call("POST", route, { body: upload(cards) });
    if (!isLatest()) return;
    // This answer asks for one more sample of the same person.
    if (answer.cause === "uncertain") ended = null;
    const next = button("Next person", thenChoose(startOver), "primary");
    const more = !answer.person && button("Add a sample of this person", thenChoose(forget));
    fill(result, answerView(answer, claimed, next, more)).firstChild.focus();
  }

  const element = h(
    "div.columns",
    panel("Samples of one person", tray.element),
    h(
      "div",
      panel(
        "Who is this?",
        form(
          () => status.run("Searching…", search),
          labelled("The name that they claim, if any", claim),
          h("p.row", submit, button("Clear", thenChoose(startOver))),
        ),
        status.element,
      ),
      result,
    ),
  );
  return { element, show: () => tray.picker.refresh() };
}
