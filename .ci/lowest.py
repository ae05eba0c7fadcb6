"""Prints each dependency at its lower bound, but for torch, whose older builds on PyPI bring gigabytes of CUDA."""

import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))["project"]
for requirement in project["dependencies"] + project["optional-dependencies"]["formats"]:
    if not requirement.startswith("torch"):
        print(requirement.replace(">=", "=="))
