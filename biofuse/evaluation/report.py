"""Writing results.json, the figures, and the one-file report."""

from __future__ import annotations

import base64
import json
from pathlib import Path
from typing import Any

import jinja2

from biofuse.evaluation import groups, parameters
from biofuse.evaluation.figures import save_all
from biofuse.evaluation.trials import title
from biofuse.evaluation.verdict import against, ratio, success
from biofuse.text import duration, percent, plural, printable


def write(results: dict[str, Any], folder: Path) -> None:
    (folder / "results.json").write_text(json.dumps(results, indent=1, allow_nan=False), "utf-8")
    figures = {
        name: base64.b64encode((folder / f"{name}.svg").read_bytes()).decode()
        for name in save_all(results, folder)
    }
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("biofuse", "evaluation"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.filters.update(
        ratio=ratio,
        success=success,
        percent=percent,
        duration=duration,
        plural=plural,
        printable=printable,
    )
    page = environment.get_template("report.html").render(
        **results,
        figures=figures,
        titles={name: title(name) for name in results["methods"]},
        parameters=parameters,
        group_rows=results["groups"] and groups.table(results),
        group_findings=results["groups"] and groups.findings(results),
        against_rows=results["against"] and against(results),
    )
    (folder / "report.html").write_text(page, "utf-8")
