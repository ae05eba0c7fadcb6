import os

os.environ.setdefault("OMP_NUM_THREADS", "1")  # the tests run side by side

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings

import rowmint
from rowmint.cli import main

settings.register_profile("quick", max_examples=60, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


SALES = pd.DataFrame({"shop": list("abc") * 10, "units": range(3, 93, 3), "price": np.arange(30) * 40.25 + 5})


def make_people(rows, seed=0):
    """Columns that depend on each other in known ways."""
    rng = np.random.default_rng(seed)
    age = rng.integers(18, 80, rows)
    job = np.where(age > 64, "retired", rng.choice(["clerk", "nurse", "pilot"], rows, p=[0.5, 0.35, 0.15]))
    pay = pd.Series(job).map({"retired": 15, "clerk": 30, "nurse": 45, "pilot": 90}) * rng.lognormal(0, 0.2, rows)
    return pd.DataFrame(
        {
            "age": age,
            "job": job,
            "pay": pay.round(2),
            "height cm": pd.Series(rng.normal(170, 9, rows).round(1)).mask(rng.random(rows) < 0.15),
            "member": rng.random(rows) < 0.3,
            "rich": np.where(pay + rng.normal(0, 4, rows) > 48, "yes", "no"),
        }
    )


def make_language_model(folder):
    """A random GPT-2 of a few thousand weights, whose tokens are bytes."""
    import torch
    from tokenizers import Tokenizer, models, pre_tokenizers
    from transformers import GPT2Config, GPT2LMHeadModel, PreTrainedTokenizerFast

    vocabulary = {byte: at for at, byte in enumerate(sorted(pre_tokenizers.ByteLevel.alphabet()))}
    tokenizer = Tokenizer(models.BPE(vocabulary, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(folder)
    shape = {"n_positions": 256, "n_embd": 32, "n_layer": 2, "n_head": 2, "bos_token_id": 0, "eos_token_id": 0}
    with torch.random.fork_rng():
        torch.manual_seed(0)
        GPT2LMHeadModel(GPT2Config(vocab_size=256, **shape)).save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="session")
def people():
    return make_people(2000)


@pytest.fixture(scope="session")
def model(people):
    return rowmint.Synthesizer(target="rich", seed=0).fit(people)


@pytest.fixture(scope="session")
def tiny_llm(tmp_path_factory):
    return make_language_model(tmp_path_factory.mktemp("llm"))


@pytest.fixture(scope="session", params=["compact", "pred-llm", "metgan"])
def hasty_engine(request):
    """Each engine, set to train hardly at all. What holds for it holds by construction."""
    if request.param == "pred-llm":
        return rowmint.PredLLM(model=request.getfixturevalue("tiny_llm"), epochs=1, batch=128)
    return rowmint.Compact(steps=10) if request.param == "compact" else rowmint.MeTGAN(epochs=3, batch=100)


@pytest.fixture
def quick():
    """Fits a table for a few steps, where only the columns are under test."""

    def fit(table, steps=10, **parameters):
        return rowmint.Synthesizer(rowmint.Compact(steps=steps), seed=0, **parameters).fit(table)

    return fit


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Runs the command in a fresh folder, and returns its exit status, stdout and stderr."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with pytest.raises(SystemExit) as exit_:
            main([str(each) for each in arguments])
        return exit_.value.code or 0, *capsys.readouterr()

    return run


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    """The example database, which no test may change."""
    from databases import make_shop

    make_shop(path := tmp_path_factory.mktemp("shop") / "shop.sqlite", customers=150)
    return path
