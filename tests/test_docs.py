import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from biofuse.samples.synthetic import SyntheticFinger
from tests.servers import TOKEN, served
from tools import cli_reference

ROOT = Path(__file__).parent.parent


def test_the_command_line_reference_is_current():
    assert cli_reference.PATH.read_text("utf-8") == cli_reference.reference()


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *ROOT.glob("docs/*.md")], ids=lambda page: page.name
)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#:]+)[#)]", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize(
    ("page", "printed"), [("python.md", "match ada\nben\n"), ("statistics.md", "2 of 400\n")]
)
@pytest.mark.slow
def test_the_examples_run(page, printed, fixtures, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(shutil.copytree(fixtures / "prints", tmp_path / "prints"))
    exec(
        "\n".join(
            re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.S)
        ),
        {},
    )
    assert capsys.readouterr().out == printed


@pytest.mark.slow
def test_the_recipes_run(fixtures, tmp_path, monkeypatch, capsys, gallery):
    """NBIS is used if it is on the PATH, and otherwise two scripts stand in for it."""
    monkeypatch.chdir(shutil.copytree(fixtures / "prints", tmp_path / "work"))
    Path("scans").mkdir()
    for n in range(20):
        finger = SyntheticFinger(n)
        for sample in range(3):
            Image.fromarray(finger.impression(sample)).save(f"scans/p{n:02}_{sample}.png")
    Path("people.csv").write_text(
        "person,site\n" + "".join(f"p{n:02},{n % 2}\n" for n in range(20))
    )
    for name, script in {"mindtct": 'cp "$1" "$2.xyt"', "bozorth3": "echo 5"}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}:{tmp_path}")
    text = (ROOT / "docs/recipes.md").read_text("utf-8")
    python, shell = (re.findall(rf"```{kind}\n(.*?)```", text, re.S) for kind in ("python", "sh"))
    assert len(next(one for one in python if "class " in one).splitlines()) <= 15
    gallery.enroll("enroll")
    with served(gallery) as client:
        monkeypatch.setenv("BIOFUSE_URL", str(client.base_url))
        monkeypatch.setenv("BIOFUSE_TOKEN", TOKEN)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        exec("\n".join(python), {})
    assert capsys.readouterr().out == "['ada', 'ben']\nada\nTrue\nada\nTrue\n"
    ran = subprocess.run(["sh", "-ec", "\n".join(shell)], capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    assert all(word in ran.stdout for word in ("pi-kendall-nbf", "speed-up", "too small to judge"))
    assert all(Path(name).stat().st_size for name in ("report/report.html", "groups.svg"))
