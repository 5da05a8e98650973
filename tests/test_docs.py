import re
import shutil
from pathlib import Path

import pytest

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
