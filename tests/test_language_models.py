"""Each architecture is either computed as its own code has it, or refused by name. All are tiny and random."""

import json
import shutil
import socket
from pathlib import Path

import pytest
import torch
from conftest import make_people
from transformers import AutoConfig, AutoModelForCausalLM

import rowmint
from rowmint import PredLLM, RowmintError, Synthesizer, storage
from rowmint.engines.pred_llm import pretrained
from rowmint.engines.pred_llm.sentences import tokenise

SHAPE = {"vocab_size": 256, "hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
LLAMA = {"intermediate_size": 32, "num_key_value_heads": 2, "head_dim": 16, "initializer_range": 0.2}
ARCHITECTURES = {
    "llama": LLAMA | {"tie_word_embeddings": False},
    "gemma2": LLAMA | {"final_logit_softcapping": 2.0},  # it also scales its embeddings
    "opt": {"word_embed_proj_dim": 16, "ffn_dim": 32},  # wider inside than its embeddings
    "gptj": {"rotary_dim": 8},  # it has no sdpa, and its head has a bias
    "bloom": {},  # its positions follow from the mask
    "cohere": LLAMA,  # it scales its logits
    "mistral": LLAMA | {"sliding_window": 4},
    "lfm2": LLAMA | {"layer_types": ["conv", "full_attention"]},  # its cache is mixed
    "mamba": {"state_size": 4},
    "bert": {"intermediate_size": 32},
}
PLAIN = ["llama", "gemma2", "opt", "gptj"]
CELLS_ONLY = ["bloom", "cohere", "mistral", "lfm2", "mamba"]
REAL = make_people(60)[["job", "member", "rich"]]


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    attempts = []

    def refuse(*arguments, **_):
        attempts.append(arguments)
        raise OSError("offline")

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(socket.socket, "connect", refuse)
    yield
    assert not attempts


@pytest.fixture
def folder(architecture, tiny_llm, tmp_path):
    folder = shutil.copytree(tiny_llm, tmp_path / "base")
    tokens = dict.fromkeys(["bos_token_id", "eos_token_id", "pad_token_id"], 0)
    with torch.random.fork_rng(), torch.no_grad():
        torch.manual_seed(0)
        config = AutoConfig.for_model(architecture, **SHAPE | tokens | ARCHITECTURES[architecture])
        model = AutoModelForCausalLM.from_config(config)
        if (bias := model.get_output_embeddings().bias) is not None:
            bias.normal_()
        model.save_pretrained(folder)
    return str(folder)


def fit(folder, tokens):
    """With a rate so low that the pretrained weights stay as they are."""
    options = PredLLM(model=folder, tokens=tokens, epochs=1, batch=128, rate=1e-12, precision="float32")
    return Synthesizer(options.changed(calibrate=False), target="rich", seed=0).fit(REAL)


def reloaded(model, tmp_path):
    model.save(tmp_path / "model")
    return rowmint.load(tmp_path / "model")


@pytest.mark.parametrize("architecture", PLAIN)
def test_sentences_get_the_models_own_probabilities(folder, tmp_path):
    engine = reloaded(fit(folder, "plain"), tmp_path)._model.engine
    spelling, tokens = tokenise(pretrained.Pretrained.load(folder, True), engine.fields)
    (job, jobs), (member, members), (rich, answers) = spelling
    prompt = [tokens[at] for at in job + jobs[1] + member + members[0] + rich + answers[0][:1]]  # up to a space
    with torch.no_grad():
        whole = AutoModelForCausalLM.from_pretrained(folder, use_kernels=False)
        own = whole(input_ids=torch.tensor([prompt])).logits[0, -1]
        ours = engine.sampler.predictor.logits(torch.tensor([[1, 0, -1]]), 2)[:, 0]
    first_letters = [tokens[answer[1]] for answer in answers]
    torch.testing.assert_close(ours, own[first_letters].log_softmax(0), atol=1e-4, rtol=0)


@pytest.mark.parametrize("architecture", ["gemma2", "opt", *CELLS_ONLY])
def test_cells_are_decoded_as_they_were_trained(architecture, folder, tmp_path):
    model = reloaded(fit(folder, "phrase"), tmp_path)
    predictor, codes = model._model.engine.sampler.predictor, torch.tensor([[1, 0, -1], [2, 1, -1]])
    assert predictor.can_cache or architecture == "mamba"  # which takes one position at a time
    with torch.no_grad():
        predictor.model.per_code.normal_(generator=torch.Generator().manual_seed(0))
        decoder = predictor.decoder([0, 1, 2], 2)
        for field in range(2):
            decoder.logits()
            decoder.append(codes[:, field])
        decoder.branch(parents := torch.tensor([1, 0, 1]))
        torch.testing.assert_close(decoder.logits(), predictor.logits(codes[parents], 2), atol=1e-4, rtol=0)
    assert len(model.sample(10)) == 10


@pytest.mark.parametrize("architecture", CELLS_ONLY)
def test_what_cannot_write_sentences_is_refused_by_name(folder, architecture):
    with pytest.raises(RowmintError, match=rf"\({architecture}\) .* Set tokens=cell"):
        fit(folder, "plain")


@pytest.mark.parametrize("architecture", ["bert"])
def test_a_model_that_sees_the_answers_is_refused(folder):
    with pytest.raises(RowmintError, match=r"\(bert\) sees the words"):
        fit(folder, "cell")


@pytest.mark.parametrize("architecture", ["gpt_neo", "rwkv"])
def test_a_model_that_would_download_code_is_refused(architecture, tmp_path):
    (tmp_path / "config.json").write_text(json.dumps({"model_type": architecture}))
    with pytest.raises(RowmintError, match=f"{architecture} downloads code"):
        fit(str(tmp_path), "cell")


def test_no_kernels_are_fetched(tiny_llm, tmp_path):
    config = Path(shutil.copytree(tiny_llm, tmp_path / "base")) / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"attn_implementation": "someone/kernel"}))
    backbone = fit(str(config.parent), "cell")._model.engine.model.backbone
    assert not backbone.use_kernels and backbone.config._attn_implementation == "sdpa"


NAMES_A_HUB_MODEL = {"model_type": "detr", "backbone": "someone/model", "use_timm_backbone": False}


@pytest.mark.parametrize("config", [NAMES_A_HUB_MODEL, {"model_type": "fuyu", "text_config": NAMES_A_HUB_MODEL}])
def test_a_model_file_cannot_send_load_to_the_hub(config, tiny_llm, tmp_path):
    document, arrays = fit(tiny_llm, "cell")._export()
    document["table"]["learnt"]["backbone"] = config
    storage.write(tmp_path / "model", "model", document, arrays)
    with pytest.raises(RowmintError):
        rowmint.load(tmp_path / "model")
