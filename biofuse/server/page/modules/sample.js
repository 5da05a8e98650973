// One chosen file: its preview, its quality, and its own trait and resolution.

import { call, session, upload } from "./api.js";
import { button, fill, h, labelled, latestOnly, own } from "./dom.js";
import { traitName, traitSelect } from "./traits.js";
import { capitalised, inPageTerms, POOR_QUALITY, qualityInWords, sentence } from "./wording.js";

export const dpiInput = () =>
  h("input", { type: "number", min: 100, max: 5000, placeholder: "automatic" });

export const dpiIn = (input) => (input.value ? Number(input.value) : null);

export class SampleCard {
  dpi = null;
  /** What the service found in the file; null until it has answered. */
  parts = null;
  #found = h("div.parts", { "aria-live": "polite" });
  #turn = latestOnly();

  constructor(file, trait, { changed, removed }) {
    Object.assign(this, { file, trait, changed });
    this.select = traitSelect(trait, "Not chosen", (chosen) => this.#set({ trait: chosen }));
    const dpi = dpiInput();
    dpi.onchange = () => this.#set({ dpi: dpiIn(dpi) });
    this.resolution = labelled("Resolution, dpi", dpi);
    const remove = button("Remove", removed, "plain", { "aria-label": `Remove ${file.name}` });
    this.element = h(
      "li.card",
      h("strong", own(file.name)),
      this.#found,
      h("div.row", labelled("Shows", this.select), this.resolution, remove),
    );
    this.checked = this.#assess();
  }

  get usable() {
    return this.parts?.some((part) => part.kind && part.quality !== 0) ?? false;
  }

  /** Its traits, as far as they are known. */
  get traits() {
    return (this.parts ?? []).map((part) => part.trait).filter(Boolean);
  }

  /** A finger that is enrolled without its name would not be fused with the named ones. */
  get lacksFinger() {
    const unnamed = this.parts.some((part) => part.kind === "fingerprint" && !part.trait);
    return unnamed && !session.traits.includes("fingerprint");
  }

  get field() {
    return this.trait || this.parts?.find((part) => part.kind)?.kind || "sample";
  }

  #set(values) {
    Object.assign(this, values);
    this.checked = this.#assess();
    this.changed();
  }

  async #assess() {
    const isLatest = this.#turn();
    this.parts = null;
    fill(this.#found, h("p.muted", "Checking…"));
    const body = upload([{ file: this.file, field: this.field, dpi: this.dpi }]);
    const { samples, error } = await inTurn(() => call("POST", "quality", { body })).catch(
      (refusal) => ({ samples: [], error: refusal }),
    );
    if (!isLatest()) return;
    this.parts = samples;
    const again = button("Check again", () => this.#set({}));
    const failure = error && [h("p.bad", sentence(inPageTerms(error.message))), again];
    fill(this.#found, failure || samples.map(shown));
    this.resolution.hidden = samples.length > 0 && samples.every((part) => part.kind === "face");
    this.element.dispatchEvent(new Event("assessed", { bubbles: true }));
  }
}

let queue = Promise.resolve();

/** Twenty files dropped together would otherwise find the service busy. */
function inTurn(request) {
  const answer = queue.then(request);
  queue = answer.catch(() => null);
  return answer;
}

function shown({ kind, trait, quality, advice, preview }) {
  const usable = kind && quality !== 0;
  const poor = quality !== null && quality < POOR_QUALITY;
  const name = trait ? traitName(trait) : capitalised(kind ?? "");
  const todo = inPageTerms(advice) || (poor && "take it again");
  const meter = { min: 0, max: 100, low: POOR_QUALITY, high: 60, optimum: 100, value: quality };
  return h(
    "div.part",
    preview && h("img", { src: preview, alt: `Preview: ${name || "the file"}` }),
    h(
      "div",
      usable ? h("p", `${name}. Quality ${qualityInWords(quality)}.`) : h("p.bad", "Not usable."),
      usable && quality !== null && h("meter", { ...meter, "aria-label": "Quality" }),
      todo && h(usable ? "p.warn" : "p", sentence(todo)),
    ),
  );
}
