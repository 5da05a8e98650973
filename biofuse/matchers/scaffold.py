"""Writing a new plugin's package."""

from __future__ import annotations

import re
from importlib.resources import files
from pathlib import Path
from string import Template

from biofuse.errors import InputError
from biofuse.matchers.registry import registry


def write_plugin(folder: Path) -> None:
    """The matcher is named after the folder."""
    name = folder.name.lower()
    if not re.fullmatch(r"[a-z][a-z0-9]*([_-][a-z0-9]+)*", name):
        raise InputError(f"name the plugin with letters, digits and - or _, not {folder.name!r}")
    if name in registry().matchers or name == "id":
        raise InputError(f"the name {name} is taken; choose another")
    if folder.exists():
        raise InputError(f"{folder} exists; choose another name, or move it")
    module = f"biofuse_{name.replace('-', '_')}"
    title = re.sub(r"[_-]", "", name.title()) + "Matcher"
    (folder / "tests").mkdir(parents=True)
    for source, target in {
        "pyproject.toml": "pyproject.toml",
        "README.md": "README.md",
        "module.py": f"{module}.py",
        "test.py": f"tests/test_{module}.py",
    }.items():
        text = (files("biofuse.matchers") / "template" / f"{source}.in").read_text("utf-8")
        (folder / target).write_text(
            Template(text).substitute(name=name, module=module, title=title)
        )
