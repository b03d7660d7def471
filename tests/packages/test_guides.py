"""Runs the sh and python blocks of each guide, in order, in an empty directory with the examples and the wheel."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import camfgp
from support import ROOT

GUIDES = [ROOT / "docs" / "getting-started.md", *sorted((ROOT / "docs" / "guides").glob("*.md"))]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/*.md"), *ROOT.glob("models/*/*.md")]


@pytest.mark.parametrize("guide", GUIDES, ids=lambda path: path.stem)
def test_guide_runs(guide: Path, tmp_path: Path) -> None:
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    program_directory = Path(camfgp.__file__).parents[1] / "bin"
    environment = os.environ | {"PATH": f"{program_directory}{os.pathsep}{os.environ['PATH']}"}
    interpreters = {"sh": ["bash", "-euo", "pipefail", "-c"], "python": [sys.executable, "-c"]}
    blocks = re.findall(r"^```(sh|python)\n(.*?)^```", guide.read_text(), re.DOTALL | re.MULTILINE)
    assert blocks
    for language, code in blocks:
        if "import torch" in code:
            continue  # tests/reference/check.py runs it
        result = subprocess.run(
            [*interpreters[language], code], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert result.returncode == 0, f"{code}\n{result.stderr}"


def list_anchors(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_resolve() -> None:
    broken_links = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in list_anchors(target)):
                broken_links.append(f"{page.relative_to(ROOT)}: {path}#{anchor}")
    assert broken_links == []
