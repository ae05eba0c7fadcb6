import itertools
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from conftest import make_language_model, make_people

import rowmint
from rowmint import PredLLM, RowmintError, Synthesizer
from rowmint.engines.pred_llm.sentences import SentenceModel


def test_an_epoch_writes_each_row_in_its_own_order_and_shuffled_with_the_label_last(tiny_llm, monkeypatch):
    batches = []

    def forward(self, codes, orders, original=SentenceModel.forward):
        batches.append((codes, orders))
        return original(self, codes, orders)

    monkeypatch.setattr(SentenceModel, "forward", forward)
    real = pd.DataFrame(itertools.product(["x", "y"], repeat=6), columns=list("abcdef"))
    Synthesizer(PredLLM.paper(model=tiny_llm, epochs=1), target="c", seed=0).fit(real)
    codes, orders = (torch.cat(each) for each in zip(*batches))
    in_own_order = (orders == torch.arange(6)).all(1)
    assert codes.unique(dim=0, return_counts=True)[1].tolist() == [2] * len(real)
    assert len(codes[in_own_order].unique(dim=0)) == len(real)
    assert (orders[:, -1] == 5).all() and len(orders.unique(dim=0)) > 30


@pytest.mark.parametrize("permutation", ["x", "xy"])
def test_the_switches_of_table_three(tiny_llm, permutation):
    model = Synthesizer(PredLLM(model=tiny_llm, epochs=1, permutation=permutation), target="rich", seed=0).fit(
        make_people(300)
    )
    engine, rng = model._model.engine, np.random.default_rng(0)
    for start, label in itertools.product(["each_feature", "target"], ["llm", "none", "classifier"]):
        fake = model.set_options(start=start, label=label).sample(300)
        assert set(fake.rich) == {"yes", "no"}
        starts = sorted(order[0] for order in engine.orders.for_new_rows(rng))
        assert starts == ([0, 1, 2, 3, 4] if start == "each_feature" else [5] * 5)
        if label == "classifier":  # the trees know the rule, which one epoch of a tiny model does not
            assert ((fake.pay > 48) == (fake.rich == "yes")).mean() > 0.8
    with pytest.raises(RowmintError, match="cannot change after fitting"):
        model.set_options(permutation="x")


@pytest.mark.parametrize("tokens", ["cell", "phrase", "plain"])
def test_a_decoder_and_a_query_give_the_same_logits(tiny_llm, tokens):
    options = PredLLM(model=tiny_llm, epochs=2, tokens=tokens, precision="float32", rate=1e-3, calibrate=False)
    predictor = Synthesizer(options, seed=0).fit(make_people(100))._model.engine.sampler.predictor
    codes = torch.tensor([[1, 2, 3, -1, -1, -1], [4, 0, 1, -1, -1, -1], [4, -1, -1, -1, -1, -1]])
    with torch.inference_mode():
        decoder = predictor.decoder([0, 1, 2, 3], 2)
        decoder.append(codes[:2, 0])
        decoder.logits()
        decoder.append(codes[:2, 1])
        decoder.append(codes[:2, 2])
        asked = predictor.logits(codes, 3)
        torch.testing.assert_close(decoder.logits(), asked[:, :2], atol=1e-4, rtol=0)
        torch.testing.assert_close(predictor.logits(codes[2:], 3), asked[:, 2:], atol=1e-4, rtol=0)


def test_plain_sentences_take_any_text_and_load_without_the_base_model(tmp_path):
    real = pd.DataFrame({"a, b is": ["x, y", "x; y", "x", "名前", None] * 12, "n": [1.5, 10.25, 1] * 20})
    model = Synthesizer(PredLLM.paper(model=make_language_model(tmp_path / "base"), epochs=1), seed=0).fit(real)
    model.save(tmp_path / "model")
    shutil.rmtree(tmp_path / "base")
    fake = rowmint.load(tmp_path / "model").sample(400)
    assert fake.equals(model.sample(400))
    assert set(fake["a, b is"].dropna()) == set(real["a, b is"].dropna())
    assert set(fake.n) == set(real.n)


def test_sentences_spell_out_every_category(tiny_llm):
    real = pd.DataFrame({"shop": np.arange(300), "open": ["yes", "no"] * 150})
    options = PredLLM.paper(model=tiny_llm, epochs=1, batch=300)
    model = Synthesizer(options, target="open", columns={"shop": "category"}, protect=False, seed=0).fit(real)
    assert model._model.engine.model.sizes == [300, 2]
    assert model.sample(100).shop.nunique() > 50


def test_a_row_too_long_for_the_context_is_refused(tiny_llm):
    wide = pd.DataFrame(np.random.default_rng(0).integers(3, size=(50, 60)))
    with pytest.raises(RowmintError, match=r"reads only 256\. Set tokens=cell"):
        Synthesizer(PredLLM.paper(model=tiny_llm)).fit(wide)


def test_a_folder_without_a_model_is_refused(tmp_path):
    with pytest.raises(RowmintError, match="Cannot load the language model"):
        Synthesizer(PredLLM(model=str(tmp_path))).fit(make_people(20))


def test_without_the_extra_the_error_says_how_to_install_it(tmp_path):
    make_people(20).to_csv(tmp_path / "in.csv", index=False)
    program = "import sys; sys.modules['transformers'] = None; from rowmint.cli import main; main()"
    arguments = ["synth", "in.csv", "-o", "out.csv", "--engine", "pred-llm"]
    done = subprocess.run([sys.executable, "-c", program, *arguments], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1
    assert 'pip install ".[llm]"' in done.stderr


def test_distilgpt2_end_to_end():
    real = make_people(240)[["job", "pay", "rich"]]
    fake = Synthesizer(PredLLM(epochs=3), target="rich", seed=0).fit(real).sample()
    assert (fake.rich == "yes").groupby(fake.job).mean().idxmax() == "pilot"
    assert fake.groupby("job").pay.median().idxmin() == "retired"
