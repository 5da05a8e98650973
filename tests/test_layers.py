import ast
import re
from collections import Counter
from pathlib import Path

import pytest

import biofuse

ROOT = Path(__file__).parent.parent
LAYERS = [
    "cli",
    "server",
    "evaluation",
    "gallery",
    "enroll",
    "records",
    "search",
    "index",
    "storage",
    "matchers",
    "scores",
    "samples",
    "paper",
    "models",
    "stats",
    "contract",
]


def imported(folder):
    for path in folder.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from (node.module, *(f"{node.module}.{a.name}" for a in node.names))


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_point_down_and_never_to_a_plugin(layer):
    above = tuple(f"biofuse.{name}" for name in LAYERS[: LAYERS.index(layer)])
    assert not [
        name for name in imported(ROOT / "biofuse" / layer) if name.startswith((*above, "biofuse_"))
    ]


@pytest.mark.parametrize("layer", ["paper", "models", "stats"])
def test_the_numeric_layers_know_numbers_alone(layer):
    assert not {"pathlib", "sqlite3", "click", "PIL", "cv2", "jpype"} & set(
        imported(ROOT / "biofuse" / layer)
    )


def test_only_two_files_of_the_search_import_the_papers_methods():
    importing = {
        path.relative_to(ROOT / "biofuse").as_posix()
        for layer in LAYERS[LAYERS.index("gallery") : LAYERS.index("paper")]
        for path in (ROOT / "biofuse" / layer).rglob("*.py")
        if "biofuse.paper" in path.read_text("utf-8")
    }
    assert importing == {"index/pivots.py", "search/paper_methods.py"}


def test_plugins_use_only_the_public_contract():
    assert not [
        name
        for name in imported(ROOT / "plugins")
        if name.startswith("biofuse.") and name.removeprefix("biofuse.") not in biofuse.__all__
    ]


def test_the_fingerprint_plugin_does_not_import_that_of_sourceafis():
    names = imported(ROOT / "plugins" / "biofuse_fingerprint")
    assert not [name for name in names if name.startswith("biofuse_sourceafis")]


def test_every_package_has_a_place_in_the_order():
    assert {path.parent.name for path in ROOT.glob("biofuse/*/__init__.py")} == set(LAYERS)


def test_only_storage_holds_sql():
    sql = re.compile(r" sqlite3|\.execute(many|script)?\(|\b(SELECT|INSERT|UPDATE|PRAGMA) ")
    sources = [
        path for top in ("biofuse", "plugins", "tools") for path in (ROOT / top).rglob("*.py")
    ]
    holding = {path.parent.name for path in sources if sql.search(path.read_text("utf-8"))}
    assert holding == {"storage"}


def test_no_parameter_is_set_twice():
    """The second value would silently replace the first, and ruff does not report it."""
    for path in [*ROOT.glob("biofuse/*/parameters.py"), *ROOT.glob("plugins/*/parameters.py")]:
        names = Counter(
            node.id
            for statement in ast.parse(path.read_text("utf-8")).body
            if not isinstance(statement, ast.AugAssign)
            for node in ast.walk(statement)
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
        )
        assert not [name for name, count in names.items() if name.isupper() and count > 1], path
