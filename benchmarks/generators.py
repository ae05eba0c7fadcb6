"""Fits one generator in a process of its own: `python generators.py FOLDER`.

The folder holds job.json and train.csv, and gets a fake table and its timings for each variant of the job.
Peers run under their own Python, so each generator imports its package itself, before any clock starts.
Fitting and sampling are timed in CPU seconds and by the wall clock, and a training step by the wall clock.
"""

import json
import logging
import sys
import threading
import time
from pathlib import Path

import pandas as pd
import psutil


class Generator:
    """`steps` and `step_seconds` describe the training loop alone, without the preparation of the data."""

    steps, step_seconds = 0, 0.0

    def __init__(self, job):
        self.job, self.options = job, job["options"]

    def count_optimiser_steps(self):
        from torch.optim.optimizer import register_optimizer_step_post_hook

        times = []

        def note(*_):
            times.append(time.perf_counter())
            self.steps, self.step_seconds = len(times) - 1, times[-1] - times[0]

        register_optimizer_step_post_hook(note)


class Rowmint(Generator, logging.Handler):
    def __init__(self, job):
        import rowmint

        Generator.__init__(self, job)
        logging.Handler.__init__(self)
        logging.getLogger("rowmint").setLevel(logging.DEBUG)
        logging.getLogger("rowmint").addHandler(self)
        kind = {"compact": rowmint.Compact, "pred-llm": rowmint.PredLLM, "metgan": rowmint.MeTGAN}[job["generator"]]
        options = dict(self.options)
        options = (kind.paper if options.pop("preset", None) else kind)(**options)
        choices = {"columns": dict.fromkeys(job["categorical"], "category"), "protect": False} if job["raw"] else {}
        self.model = rowmint.Synthesizer(
            options, target=job["target"], seed=job["seed"], max_time=job["max_time"], **choices
        )
        self.defaults = options.model_dump()
        if job["generator"] == "pred-llm":
            import transformers.modeling_utils  # noqa: F401

    def emit(self, record):
        if record.msg.startswith("Trained"):
            self.steps, self.step_seconds = record.args

    def fit(self, train):
        self.model.fit(train)

    def sample(self, rows, **options):
        fake = self.model.set_options(**options).sample(rows)
        self.model.set_options(**{name: self.defaults[name] for name in options})
        return fake


class TabularArgn(Generator):
    def __init__(self, job):
        from mostlyai.engine import TabularARGN

        super().__init__(job)
        self.model = TabularARGN(verbose=0, random_state=job["seed"], **self.options)

    def fit(self, train):
        self.model.fit(train)

    def sample(self, rows):
        return self.model.sample(rows)


class Ctgan(Generator):
    def __init__(self, job):
        import ctgan

        super().__init__(job)
        self.model = {"ctgan": ctgan.CTGAN, "tvae": ctgan.TVAE}[job["generator"]](**self.options)
        self.model.set_random_state(job["seed"])
        self.count_optimiser_steps()

    def fit(self, train):
        texts = [name for name in train if name in self.job["categorical"] or train[name].dtype == object]
        train = train.fillna(dict.fromkeys(texts, "missing")).astype(dict.fromkeys(texts, str))
        self.model.fit(train.fillna(train.median(numeric_only=True)), texts)  # the package takes no missing numbers
        self.steps /= 1 + self.options.get("discriminator_steps", 1) * (self.job["generator"] == "ctgan")

    def sample(self, rows):
        return self.model.sample(rows).replace("missing", None)


class Sdv(Generator):
    def __init__(self, job):
        from sdv import single_table

        super().__init__(job)
        self.kind = {"copulagan": single_table.CopulaGANSynthesizer, "copula": single_table.GaussianCopulaSynthesizer}[
            job["generator"]
        ]

    def fit(self, train):
        from sdv.metadata import Metadata

        tables = {"table": train}
        self.model = self.kind(Metadata.detect_from_dataframes(tables), **self.options)
        self.model.fit(tables)

    def sample(self, rows):
        return self.model.sample(rows)["table"]


class Synthpop(Generator):
    def __init__(self, job):
        from synthpop import Synthesiser

        super().__init__(job)
        self.model = Synthesiser(random_seed=job["seed"], **self.options)

    def fit(self, train):
        self.model.fit(train)

    def sample(self, rows):
        return self.model.generate(rows)


class BeGreat(Generator):
    def __init__(self, job):
        from be_great import GReaT

        super().__init__(job)
        self.model = GReaT("distilbert/distilgpt2", batch_size=32, save_strategy="no", **self.options)
        self.count_optimiser_steps()

    def fit(self, train):
        self.model.fit(train)
        sentences = train[:100].apply(
            lambda row: ", ".join(f"{name} is {value}" for name, value in row.items()), axis=1
        )
        self.length = round(sentences.map(lambda text: len(self.model.tokenizer(text).input_ids)).mean())

    def sample(self, rows):
        import torch

        if "max_steps" not in self.options:
            return self.model.sample(
                rows, max_length=2 * self.length, device="cuda" if torch.cuda.is_available() else "cpu"
            )
        # After a few steps no row parses, so write rows of the real length, 100 at a time as it does, and count all.
        start = torch.tensor(
            [self.model.tokenizer(f"{self.job['target']} is").input_ids] * 100, device=self.model.model.device
        )
        for _ in range(0, rows, 100):
            self.model.model.eval().generate(
                start, min_length=self.length, max_length=self.length, do_sample=True, temperature=0.7
            )
        return pd.DataFrame()


GENERATORS = {
    **dict.fromkeys(["compact", "pred-llm", "metgan"], Rowmint),
    **dict.fromkeys(["ctgan", "tvae"], Ctgan),
    **dict.fromkeys(["copulagan", "copula"], Sdv),
    "tabularargn": TabularArgn,
    "synthpop-py": Synthpop,
    "be-great": BeGreat,
}


class PeakMemory(threading.Thread):
    """Megabytes above the start: allocated ones on a GPU, resident ones otherwise."""

    def __init__(self):
        super().__init__(daemon=True)
        self.process = psutil.Process()
        self.floor = self.peak = self.process.memory_info().rss
        self.start()

    def run(self):
        while True:
            self.peak = max(self.peak, self.process.memory_info().rss)
            time.sleep(0.02)

    @property
    def megabytes(self):
        return (sys.modules["torch"].cuda.max_memory_allocated() if gpu_used() else self.peak - self.floor) / 1e6


def gpu_used():
    """Its name, or nothing."""
    torch = sys.modules.get("torch")  # not every peer has it
    return torch.cuda.get_device_name() if torch and torch.cuda.is_initialized() else None


def timed(function, *arguments, **options):
    """The result, its CPU seconds and its seconds by the wall clock."""
    cpu, wall = time.process_time(), time.perf_counter()
    return function(*arguments, **options), time.process_time() - cpu, time.perf_counter() - wall


def main(folder):
    job, train = json.loads((folder / "job.json").read_text()), pd.read_csv(folder / "train.csv", low_memory=False)
    generator, memory = GENERATORS[job["generator"]](job), PeakMemory()
    _, cpu, wall = timed(generator.fit, train)
    fit = {"fit_s": cpu, "fit_wall_s": wall, "fit_mb": memory.megabytes}
    fit["step_s"] = generator.step_seconds / generator.steps if generator.steps else None
    timings = []
    for at, variant in enumerate(job["variants"]):
        options = {name: value for name, value in variant.items() if name not in ("rows", "times")}
        rows = variant.get("rows") or round(variant.get("times", 1) * job["rows"])
        fake, cpu, wall = timed(generator.sample, rows, **options)
        timings.append(fit | {"sample_s": cpu, "rows_per_s": rows / cpu, "rows_per_wall_s": rows / wall})
        if "rows" not in variant:
            fake.to_csv(folder / f"fake{at}.csv", index=False)
    (folder / "timings.json").write_text(json.dumps({"gpu": gpu_used(), "variants": timings}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
