// Step-by-step identification: the service asks for one trait at a time, until it is sure.

import { answerView } from "./answer.js";
import { call, upload } from "./api.js";
import { chooser } from "./chooser.js";
import { button, fill, h, labelled, panel, Status } from "./dom.js";
import { dpiIn, dpiInput } from "./sample.js";
import { TraitPicker, traitName } from "./traits.js";
import { inPageTerms, stopped } from "./wording.js";

export function stepsScreen() {
  const status = new Status();
  const picker = new TraitPicker();
  const request = h("h2", { tabIndex: -1 });
  const progress = h("p");
  const dpi = dpiInput();
  const result = h("div");
  const take = ([file], trait) => status.run("Searching…", () => present(file, trait));
  const asking = h(
    "section.panel",
    { hidden: true },
    request,
    progress,
    picker.element,
    labelled("Resolution of the next file, dpi", dpi),
    chooser("Drop the file here, or choose it", take, { multiple: false }),
  );
  const begin = button("Start", () => status.run("Starting…", start), "primary");
  let exchange = null;

  async function start() {
    if (exchange) await call("DELETE", `exchanges/${exchange}`);
    fill(result);
    follow(await call("POST", "exchanges"));
  }

  async function present(file, trait) {
    const field = trait ?? (picker.value || "sample");
    const body = upload([{ file, field, dpi: dpiIn(dpi) }]);
    dpi.value = "";
    try {
      follow(await call("POST", `exchanges/${exchange}`, { body }));
    } catch (error) {
      if (error.status !== 404) throw error;
      end();
      throw new Error("Too much time has passed, so the samples were forgotten. Start again.");
    }
  }

  function end() {
    exchange = null;
    asking.hidden = true;
    fill(begin, "Start with the next person");
  }

  function follow({ id, decision, next_trait: next, presented, identification: answer }) {
    if (decision !== "present_another") {
      end();
      if (!answer) throw new Error("Nobody is enrolled yet.");
      fill(result, answerView(answer)).firstChild.focus();
      return;
    }
    exchange = id;
    asking.hidden = false;
    picker.choose(next);
    picker.mark(presented);
    fill(begin, "Start again");
    fill(request, `Give this next: ${traitName(next)}`).focus();
    const failed = answer?.decision === "failed";
    fill(
      progress,
      failed && h("span.bad", `That was not used. ${stopped(inPageTerms(answer.reason))} `),
      presented.length > 0 && `Not sure yet from: ${presented.map(traitName).join(", ")}. `,
      "If they cannot give it, choose another in the picture.",
    );
  }

  const about = "Most people are found from their first sample. Others are asked for one more.";
  const element = h(
    "div.columns",
    panel("One sample at a time", h("p", about), h("p", begin), status.element),
    h("div", asking, result),
  );
  return { element, show: () => picker.refresh() };
}
