"""What can be shown of the GPU's code without one."""

from contextlib import contextmanager

import numpy as np
import pytest
import torch
import torch.distributed as dist
from conftest import make_people
from pretend_cuda import PretendCuda
from samples import make_birds

import rowmint
from rowmint import Compact, MeTGAN, PredLLM, RowmintError, Synthesizer
from rowmint.engines.draws import Draws
from rowmint.training import Hardware, Processes

pytestmark = pytest.mark.skipif(torch.cuda.is_available(), reason="the other tests run on the real GPU")

ENGINES = {
    "compact": lambda _: Compact(steps=4),
    "pred-llm": lambda model: PredLLM(model=model, epochs=1, batch=256, label="classifier"),
    "pred-llm paper": lambda model: PredLLM.paper(model=model, epochs=1, batch=256),
    "metgan": lambda _: MeTGAN(steps=2, batch=50),
    "metgan paper": lambda _: MeTGAN.paper(steps=1, batch=50),
}


def test_the_pretence_refuses_what_cuda_does(monkeypatch):
    with PretendCuda(monkeypatch):
        here, there = torch.ones(2), torch.ones(2, device="cuda")
        assert (there + here.to("cuda") + here[0]).device.type == "cuda"
        assert (there.cpu() + here).numpy().tolist() == [2, 2] and there.is_cuda
        with pytest.raises(RuntimeError, match="same device"):
            there + here
        with pytest.raises(RuntimeError, match="same device"):
            here[there.long()]
        with pytest.raises(RuntimeError, match="generator"):
            there.normal_(generator=torch.Generator())
        with pytest.raises(TypeError, match="numpy"):
            there.numpy()


@pytest.mark.parametrize("engine", ENGINES)
def test_every_tensor_is_on_its_device(engine, tiny_llm, monkeypatch, tmp_path):
    real = make_people(120)[["age", "job", "height cm", "rich"]]
    if engine == "metgan":
        real["shop"] = [f"s{at}" for at in range(len(real))]  # enough categories to be embedded
    parameters = {"target": "rich", "seed": 0, "protect": False, "columns": dict.fromkeys(real.columns[4:], "category")}
    with PretendCuda(monkeypatch) as cuda:
        model = Synthesizer(ENGINES[engine](tiny_llm), **parameters).fit(real, checkpoint=tmp_path / "checkpoint")
        model.save(tmp_path / "model")
        model = rowmint.load(tmp_path / "model")
        assert len(model.sample(8)) == 8
        assert len(model.sample(4, where="job == 'pilot' and rich == 'yes'")) == 4
        if not engine.startswith("metgan"):
            assert model.impute(real[:10].assign(job=None), draw=True).notna().all(axis=None)
            assert len(model.predict(real[:10])) == 10
    assert cuda.operations[True] > 0 and cuda.operations[False] == 0
    assert not torch.are_deterministic_algorithms_enabled()
    assert rowmint.load(tmp_path / "model", device="cpu")._model.engine.batch_rows == model._model.engine.batch_rows


def test_so_is_every_tensor_of_a_network_that_draws_the_class_first(monkeypatch, tmp_path):
    with PretendCuda(monkeypatch) as cuda:
        Synthesizer(Compact(steps=4), target="species", seed=0).fit(make_birds()).save(tmp_path / "model")
        model = rowmint.load(tmp_path / "model")
        assert model._model.engine.class_first
        assert len(model.sample(8)) == len(model.sample(8, where="species == 'b' and wing > 190")) == 8
    assert cuda.operations[True] > 0 and cuda.operations[False] == 0


@pytest.mark.parametrize("method", ["stratified", "independent"])
def test_coarse_products_draw_no_impossible_code(method, monkeypatch):
    def tf32_addmm(start, left, right, alpha, addmm=torch.addmm):
        return addmm(start, left, (right.view(torch.int32) & ~0x1FFF).view(torch.float32), alpha=alpha)

    monkeypatch.setattr(torch, "addmm", tf32_addmm)
    logits = torch.tensor([0, 0, 0, -torch.inf])[:, None].expand(-1, 100_000)
    assert set(Draws(method).codes(logits, np.random.default_rng(0)).tolist()) == {0, 1, 2}


def test_each_process_takes_a_gpu_of_its_own(monkeypatch):
    PretendCuda(monkeypatch, gpus=4)
    assert [Hardware.choose(name, "auto", local_rank=2).device.index for name in (None, "cuda", "cuda:2")] == [2, 2, 2]
    with pytest.raises(RowmintError, match="a GPU of its own"):
        Hardware.choose("cuda:0", "auto", local_rank=2)
    with pytest.raises(RowmintError, match="Start fewer"):
        Hardware.choose(None, "auto", local_rank=4)


@pytest.mark.parametrize(("backends", "device"), [("cuda:nccl", "cuda"), ("cpu:gloo,cuda:nccl", "cpu")])
def test_decisions_travel_on_a_device_that_the_callers_group_has(backends, device, monkeypatch):
    events, gpu = [], torch.device("cuda", 1)

    @contextmanager
    def current_device(chosen):
        events.append(chosen)
        yield

    with PretendCuda(monkeypatch, gpus=2):
        monkeypatch.setattr(torch.cuda, "device", current_device)
        monkeypatch.setattr(dist, "is_initialized", lambda: True)
        monkeypatch.setattr(dist, "get_backend_config", lambda: backends)
        monkeypatch.setattr(dist, "broadcast", lambda tensor, _: events.append(tensor.device.type))
        processes = Processes(rank=1, count=2, local_rank=1)
        with processes.joined(gpu):
            assert processes.first(0.5) == 0.5
    assert events == [gpu, device]
