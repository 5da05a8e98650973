import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
LAYERS = [
    "cli",
    "server",
    "evaluation",
    "gallery",
    "matchers",
    "scores",
    "samples",
    "engine",
    "stats",
]


def imported(folder):
    for path in folder.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield node.module


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_point_down_and_never_to_a_plugin(layer):
    above = tuple(f"biofuse.{name}" for name in LAYERS[: LAYERS.index(layer)])
    assert not [
        name for name in imported(ROOT / "biofuse" / layer) if name.startswith((*above, "biofuse_"))
    ]


@pytest.mark.parametrize("layer", ["engine", "stats"])
def test_the_numeric_layers_know_numbers_alone(layer):
    assert not {"pathlib", "sqlite3", "click", "PIL", "cv2", "jpype"} & set(
        imported(ROOT / "biofuse" / layer)
    )


def test_plugins_use_only_the_public_contract():
    assert not [name for name in imported(ROOT / "plugins") if name.startswith("biofuse.")]
