"""The examples of the README and the guide run, links lead somewhere, and the options are those of the commands."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from typer.main import get_command

from rowmint.cli import app

ROOT = Path(__file__).parent.parent
PAGES = {path: path.read_text(encoding="utf-8") for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]}


@pytest.mark.parametrize("page", ["README.md", "docs/guide.md"])
def test_examples_run(page, command):
    shutil.copytree(ROOT / "examples", "examples")
    blocks, names = re.findall(r"```(sh|python)\n(.*?)```", (ROOT / page).read_text(), re.DOTALL), {}
    for language, block in blocks:
        if language == "python":
            exec(block, names)
        for arguments in re.findall(r"(?:^|bin/)rowmint (.*)", block, re.MULTILINE):
            status, _, stderr = command(*shlex.split(arguments))
            assert status == 0, stderr
    assert len(names["fake"]) == 1000
    assert Path("fake.html").exists()


def test_links_lead_to_a_file_and_its_heading():
    for page, text in PAGES.items():
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            target = page.parent / name if name else page
            assert target.exists(), f"{page.name} links to {name}"
            headings = re.findall(r"^#+ (.*)", PAGES.get(target.resolve(), "").lower(), re.MULTILINE)
            anchors = [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
            assert anchor in ["", *anchors], f"{page.name} links to {name}#{anchor}"


def test_the_reference_has_just_the_options_of_the_commands():
    parameters = [each for command in get_command(app).commands.values() for each in command.params]
    options = {name for each in parameters for name in each.opts + each.secondary_opts if name.startswith("--")}
    documented = set(re.findall(r"--[a-z][-a-z]+", PAGES[ROOT / "docs/reference.md"] + PAGES[ROOT / "docs/files.md"]))
    assert options - {"--out"} == documented - {"--version"}
