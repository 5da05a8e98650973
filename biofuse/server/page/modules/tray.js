// One person's files, gathered before anything is sent to be stored or searched.

import { chooser } from "./chooser.js";
import { h } from "./dom.js";
import { SampleCard } from "./sample.js";
import { TraitPicker, traitInName } from "./traits.js";

export class Tray {
  cards = [];
  picker = new TraitPicker();
  #list = h("ul.cards", { "aria-label": "Chosen files" });

  /** `adding` runs before files are added, and `changed` after every change. */
  constructor({ adding = () => null, changed }) {
    this.changed = changed;
    const take = (files, trait) => {
      adding();
      for (const file of files) {
        this.#add(file, trait ?? this.picker.value);
        // A choice is for one file only, so that it cannot mislabel the next.
        this.picker.choose("");
      }
      changed();
    };
    this.#list.addEventListener("assessed", () => this.#mark());
    this.element = h(
      "div",
      this.picker.element,
      chooser("Drop files here, or choose them", take),
      this.#list,
    );
  }

  clear() {
    this.cards = [];
    this.#list.replaceChildren();
    this.#mark();
  }

  /** The cards, once all are checked. It throws if there is none, or if one cannot be used. */
  async ready() {
    while (this.cards.some((card) => !card.parts)) {
      await Promise.all(this.cards.map((card) => card.checked));
    }
    if (!this.cards.length) throw new Error("Add a fingerprint or a photo first.");
    const bad = this.cards.find((card) => !card.usable);
    if (bad?.parts.length === 0)
      throw new Error(`${bad.file.name} has not been checked; see why under it.`);
    if (bad) throw new Error(`${bad.file.name} cannot be used. Remove it, or take it again.`);
    return [...this.cards];
  }

  focus() {
    this.element.querySelector("input[type=file]").focus();
  }

  #add(file, trait) {
    const removed = () => {
      this.cards = this.cards.filter((other) => other !== card);
      card.element.remove();
      this.#mark();
      this.focus();
      this.changed();
    };
    const handlers = { changed: this.changed, removed };
    const card = new SampleCard(file, trait || traitInName(file.name), handlers);
    this.cards.push(card);
    this.#list.append(card.element);
  }

  #mark() {
    this.picker.mark(this.cards.filter((card) => card.usable).flatMap((card) => card.traits));
  }
}
