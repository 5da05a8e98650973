// Deciding whether an applicant is someone who has a record already.
import { call, get, named, upload } from "./api.js";
import { ask, confirmed, own } from "./dom.js";
import { identified } from "./finder.js";
import { kindOf, traitName, usual } from "./traits.js";

export const NEW = "new";
const MOST_NAMESAKES = 1000;

export async function namesakes(name) {
  const { records } = await get("records", { search: name, limit: MOST_NAMESAKES });
  return records.filter((record) => record.name === name.normalize());
}

/** Resolves to one of the records, to NEW, or to null. */
export function whichNamesake(records) {
  const choice = (record) => {
    const fields = Object.values(record.fields).slice(0, 3);
    return [["Add to ", identified(record), fields.map((value) => [", ", own(value)])], record];
  };
  const choices = [...records.map(choice), ["Another person with this name", NEW]];
  const text = "Samples that are added to a record are checked against it first.";
  return ask(["Is this the same ", own(records[0].name), "?"], text, choices);
}

/** Whether the record has a sample that one of these traits can be compared with. */
export function comparable(record, traits) {
  const alike = (one, other) =>
    one === other || (kindOf(one) === kindOf(other) && [one, other].includes(kindOf(one)));
  const held = record.samples.filter(({ enrolled }) => enrolled).map(({ trait }) => usual(trait));
  return traits.some((trait) => held.some((other) => alike(usual(trait), other)));
}

const listed = (traits) => [...new Set(traits.map(traitName))].join(", ").toLowerCase();

export const traitsOf = (card) => card.parts.map(({ trait, kind }) => trait ?? kind);

/**
 * Whether the samples may go to that record. It throws if they are someone else's. The clerk's
 * word stands in for a match only if they chose the record, not if the page suggested it.
 */
export async function mayJoin(record, cards, { suggested }) {
  const body = upload(cards);
  const checked = comparable(record, cards.flatMap(traitsOf));
  const query = { record: record.id };
  const answer = checked && (await call("POST", named("verify", record.name), { body, query }));
  if (answer.decision === "match") {
    const others = cards.flatMap(traitsOf).filter((trait) => !comparable(record, [trait]));
    const doubt = `The record has nothing to check these against: ${listed(others)}.`;
    const advice = " Add them only if you took them from the same person.";
    return !others.length || confirmed("Add new traits too?", doubt + advice, "Add them");
  }
  if (["stranger", "conflict"].includes(answer.cause)) {
    throw new Error(`These samples do not match ${record.name}'s, so nothing was stored.`);
  }
  const why = checked ? "The samples cannot tell" : "That record has none of these traits";
  const doubt = `${why}, so nothing can show that it is the same person.`;
  const advice = ` Take one that it has: ${listed(record.samples.map(({ trait }) => trait))}.`;
  if (suggested) throw new Error(doubt + advice);
  return confirmed(["Add to ", identified(record), " unchecked?"], doubt + advice, "Add unchecked");
}
