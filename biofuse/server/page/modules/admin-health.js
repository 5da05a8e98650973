// The gallery's health, and copies of it.

import { recordButton } from "./answer.js";
import { blob, call, get } from "./api.js";
import { button, confirmed, facts, h, labelled, own, panel, refill, Status, table } from "./dom.js";
import { traitName } from "./traits.js";
import { inPageTerms, plural } from "./wording.js";

const DEGENERATE_SHOWN = 50;
const CALIBRATIONS = {
  none: "None, so it cannot identify",
  starting: "The matcher's own",
  labelled: "From this gallery's samples",
};

function degenerate(samples) {
  const row = ({ person, trait }) => [own(person), traitName(trait), recordButton(person)];
  return [
    h("p.warn", "These samples score high against several other people. Take them again."),
    table(["Name", "Trait", "Record"], samples.slice(0, DEGENERATE_SHOWN).map(row)),
    samples.length > DEGENERATE_SHOWN && h("p", `And ${samples.length - DEGENERATE_SHOWN} more.`),
  ];
}

export function healthPanel() {
  const status = new Status();
  const view = h("div");

  async function load() {
    const [info, ready] = await Promise.all([get("info"), get("ready").catch(() => null)]);
    const rows = info.modalities
      .filter(({ refines }) => !refines)
      .map((one) => [
        traitName(one.trait),
        info.modalities
          .filter((other) => other === one || other.refines === one.name)
          .map(({ matcher }) => matcher)
          .join(" and "),
        one.templates.toLocaleString(),
        one.mean_quality === null ? "not measured" : Math.round(one.mean_quality),
        one.poor_samples.toLocaleString(),
        CALIBRATIONS[one.calibration],
      ]);
    const titles = ["Trait", "Matchers", "Samples", "Mean quality", "Poor samples", "Calibration"];
    refill(
      view,
      [info, Boolean(ready)],
      facts([
        ["Searching", ready ? "Ready" : h("span.bad", "Not possible now; a search says why")],
        ["Enrolled", plural(info.people, "person", "people")],
        ["Review queue", h("a", { href: "#review" }, plural(info.reviews, "entry", "entries"))],
        ["File", `${info.encrypted ? "Encrypted" : "Not encrypted"}, format ${info.format}`],
      ]),
      rows.length > 0 && table(titles, rows),
      info.degenerate.length > 0 && degenerate(info.degenerate),
    );
  }

  const search = () =>
    status.run("Searching for everyone. In a large gallery this takes long…", async () => {
      const { pairs, warnings } = await call("POST", "duplicates");
      await load();
      const found = `Found ${plural(pairs.length, "pair")} for the review queue.`;
      return [found, ...warnings.map(inPageTerms)].join(" ");
    });
  const duplicates = h("p", button("Search for duplicates", search));
  return { element: panel("Health", view, duplicates, status.element), load };
}

export function copiesPanel() {
  const status = new Status();
  const formats = { iso: "ISO 19794-2", ansi: "ANSI 378", biofuse: "biofuse's own" };
  const format = h(
    "select",
    Object.entries(formats).map(([value, text]) => h("option", { value }, text)),
  );

  const download = (route, suffix, query) =>
    status.run("Copying…", async () => {
      const href = URL.createObjectURL(await blob("POST", route, query));
      const name = `biofuse-${route}-${new Date().toISOString().slice(0, 10)}.${suffix}`;
      h("a", { href, download: name }).click();
      // The browser goes on reading it after the click.
      setTimeout(() => URL.revokeObjectURL(href), 600_000);
      return `The browser is saving ${name}.`;
    });

  async function exportAll() {
    const warning = "The file holds everyone's name, fields and templates, and is not encrypted.";
    if (!(await confirmed("Export everyone?", warning, "Export"))) return;
    download("export", "zip", { format: format.value });
  }

  return panel(
    "Backup and export",
    h("p", "A backup is checked record by record. It is encrypted if the gallery is."),
    h(
      "p",
      button("Download a backup", () => download("backup", "db"), "primary"),
    ),
    h("div.row", labelled("Format for other systems", format), button("Export", exportAll)),
    status.element,
  );
}
