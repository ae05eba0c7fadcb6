"""Writes measured tables into docs/benchmarks.md, each between the comments that bear its name."""

import os
import re
from pathlib import Path

import numpy as np
import pandas as pd

HERE = Path(__file__).resolve().parent
PAGE = Path(os.environ.get("BENCHMARK_PAGE", HERE.parent / "docs" / "benchmarks.md"))


def table(name, frame, digits=3):
    def cell(value):
        if isinstance(value, float):
            return "" if np.isnan(value) else f"{value:,.0f}" if abs(value) >= 1000 else f"{round(value, digits):g}"
        return str(value)

    rows = [list(frame), ["---"] * frame.shape[1], *frame.to_numpy(object)]
    text = "\n".join("| " + " | ".join(map(cell, row)) + " |" for row in rows)
    print(text, end="\n\n", flush=True)
    PAGE.write_text(
        re.sub(
            f"(<!-- {name} -->\n).*?(<!-- end -->)",
            lambda found: f"{found[1]}{text}\n{found[2]}",
            PAGE.read_text(),
            flags=re.DOTALL,
        )
    )


def main():
    pass
