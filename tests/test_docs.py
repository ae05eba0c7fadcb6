"""The examples of the README and the guide run."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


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
