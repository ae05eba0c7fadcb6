"""Writes a small model of each engine, in the current format, to tests/models. Never overwrite a released one."""

import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
from conftest import make_language_model, make_people

import rowmint
from rowmint.storage import FORMAT_VERSION

FOLDER = Path(__file__).resolve().parent / "models"

if __name__ == "__main__":
    table, rng = make_people(1500), np.random.default_rng(0)
    table = table.assign(
        months=12 * table.age,
        shop=[f"S{at:03}" for at in rng.integers(290, size=1500) % 280],
        id=table.index,
        email=[f"p{at}@corp.io" for at in table.index],
        notes=[f"the note of row {at}" for at in table.index],
        joined=pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(10**6, size=1500), "min"),
    )
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        language_model = rowmint.PredLLM(model=make_language_model("tiny"), rate=2e-3, batch=128)
        for engine in (rowmint.Compact(width=8), language_model, rowmint.MeTGAN(embedding=4, modes=3)):
            model = rowmint.Synthesizer(engine, target="rich", seed=0).fit(table)
            model.save(FOLDER / f"{engine.name}-{FORMAT_VERSION}.rowmint")
