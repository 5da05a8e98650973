// Traits' names, and the picture of two hands and a face to choose one from.

import { session } from "./api.js";
import { fill, h } from "./dom.js";
import { capitalised } from "./wording.js";

const DIGITS = ["thumb", "index", "middle", "ring", "little"];
const fingers = (hand) => DIGITS.map((digit) => `${hand}_${digit}`);
const PICTURED = [...fingers("left").reverse(), "face", ...fingers("right")];
const NAMES = {
  right_slap: "Four right fingers",
  left_slap: "Four left fingers",
  thumbs: "Both thumbs",
  fingerprint: "Unnamed finger",
};
let pickers = 0;

const declared = (trait) =>
  session.known.find(({ name, aliases }) => name === trait || aliases.includes(trait));

/** A gallery may spell a trait another way, and the service takes both as one. */
export const usual = (trait) => declared(trait)?.name ?? trait;

export const kindOf = (trait) => declared(trait)?.kind ?? trait;

export const traitName = (trait) => NAMES[trait] ?? capitalised(usual(trait).replaceAll("_", " "));

/** Vague names, such as a thumb of either hand, are offered only where the gallery has them. */
function offered() {
  const clear = session.known.filter((one) => one.single || one.several || one.name === one.kind);
  return [...new Set([...clear.map(({ name }) => name), ...session.traits.map(usual)])];
}

const unpictured = () => offered().filter((trait) => !PICTURED.includes(trait));

export function traitSelect(value, blank, onchange) {
  const options = offered().map((trait) => h("option", { value: trait }, traitName(trait)));
  const select = h("select", h("option", { value: "" }, blank), options);
  select.value = usual(value);
  select.onchange = () => onchange(select.value);
  return select;
}

/** One group of radio buttons, so the arrow keys move through it. */
export class TraitPicker {
  #group = `trait-${++pickers}`;
  #caption = h("span");
  #picture = h("div.hands", h("span.palm.left", "Left"), h("span.palm.right", "Right"));
  #others = h("div.chips");
  element = h("fieldset.picker", h("legend", "The next file shows: ", this.#caption));

  constructor() {
    this.#picture.append(...PICTURED.map((trait) => this.#choice(trait, `label.spot.${trait}`)));
    this.element.append(this.#picture, this.#others);
    this.element.onchange = () => this.choose(this.value);
    this.#others.append(...["", ...unpictured()].map((one) => this.#choice(one, "label.chip")));
    this.choose("");
  }

  get value() {
    return this.element.querySelector("input:checked")?.value ?? "";
  }

  /** "" leaves it to the service to see what the file shows. */
  choose(trait) {
    for (const input of this.element.elements) input.checked = input.value === usual(trait);
    fill(this.#caption, h("strong", trait ? traitName(trait) : "not chosen"));
  }

  /** Ticks the traits that have a sample. */
  mark(traits) {
    for (const input of this.element.elements) {
      input.parentElement.classList.toggle("taken", traits.map(usual).includes(input.value));
    }
  }

  /** No other can be chosen. */
  allow(traits) {
    for (const input of this.element.elements) {
      input.disabled = !traits.map(usual).includes(input.value);
    }
  }

  #choice(trait, selector) {
    const name = trait ? traitName(trait) : "Not chosen";
    const input = h("input", { type: "radio", name: this.#group, value: trait });
    return h(selector, { title: name }, input, h("span", name));
  }
}

/** The trait that a file's name gives, as `right index 2.png` does; else "". */
export function traitInName(name) {
  const words = `_${name.toLowerCase().replace(/[^a-z]+/g, "_")}_`;
  const named = session.known.filter((one) => one.single || one.several).map((one) => one.name);
  return named.find((one) => words.includes(`_${one}_`)) ?? "";
}
