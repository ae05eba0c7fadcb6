"""A data folder: tables, and a manifest.json that gives each one's file, target, task and categorical columns."""

import json
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from sklearn.model_selection import train_test_split


@dataclass
class Table:
    name: str
    path: Path
    spec: dict

    @property
    def target(self):
        return self.spec["target"]

    @property
    def has_classes(self):
        return self.spec["task"] == "classification"

    def split(self, seed):
        """80% to learn from and 20% to test on, as in Pred-LLM's paper."""
        rows = pd.read_csv(self.path, low_memory=False)
        parts = train_test_split(
            rows, test_size=0.2, random_state=seed, stratify=rows[self.target] if self.has_classes else None
        )
        return [part.reset_index(drop=True) for part in parts]


def tables_in(folder):
    manifest = json.loads((Path(folder) / "manifest.json").read_text())
    return {name: Table(name, Path(folder) / spec["file"], spec) for name, spec in manifest.items()}
