"""Training the compact network, and blending its label with boosted trees."""

import dataclasses
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import nn

from rowmint.columns import UNKNOWN
from rowmint.engines.autoregressive import Autoregressive
from rowmint.engines.base import count_codes, hold_back
from rowmint.engines.compact.network import Network
from rowmint.engines.compact.reader import Reader, RunningSum
from rowmint.engines.options import Compact
from rowmint.engines.trees import Trees
from rowmint.storage import Arrays, prefixed, under
from rowmint.training import Adam, Run, Task, rebuild, train, weights_of
import os, time

K = lambda n, d: type(d)(os.environ.get(n, d))


class CompactEngine(Autoregressive[Compact]):
    network: Network
    trees: Trees | None = None
    blend: list[float]  # the weights of the network and of the trees on the label

    def _train(self, codes: np.ndarray, run: Run) -> None:
        rng = run.rng(0)
        t0 = time.time()
        rows, held = hold_back(codes, rng, K("HELD", 0.12))
        self.network = Network(self.narrow, self.options.width or K("W", 128))
        self.network.start_from(self.narrow, count_codes(codes, [field.size for field in self.narrow]))
        self.network.to(self.hardware.device).correlate(self.hardware.tensor(rows[:100_000]))
        if self.label is not None and Trees.suit(self.narrow):
            self.trees = Trees.fit(rows, held, self.narrow, rng, run.deadline)
        t1 = time.time()
        task = Learning(self, rows, held, run)
        st = train(task, run)
        t2 = time.time()
        self.reader = Reader(self.network, self.hardware.dtype)
        self.blend = self._choose_blend(held) if self.trees else [1, 0]
        if len(codes) < 20_000 and K("ALL", 1):
            self.network.correlate(self.hardware.tensor(codes))
            if self.trees:
                self.trees.refit(codes)
            self.reader = Reader(self.network, self.hardware.dtype)
        self.calibrate(8192 if len(codes) > 1000 else 4096, rng)
        self.info = dict(
            step=st.step,
            best=st.best_step,
            gap=task.gaps[st.best_score],
            nt=len(self.trees.splits) if self.trees else 0,
            a=self.blend[0],
            b=self.blend[1],
            tt=t1 - t0,
            tn=t2 - t1,
        )

    @torch.inference_mode()
    def _choose_blend(self, held: np.ndarray) -> list[float]:
        """Weights that suit the held-back rows, pulled towards equal ones where those rows are few."""
        codes = self.hardware.tensor(held)
        labels = codes[:, -1].clone()
        codes[:, -1] = UNKNOWN
        experts, prior = self._experts(codes), self._prior()
        weights = torch.full((2,), 0.5, device=codes.device)
        pull = K("PULL", 1.0) * torch.tensor([[10.0, 2], [2, 10]], device=codes.device)
        for _ in range(10):  # Newton's method on the log likelihood
            chances = (prior + torch.einsum("e,ecr->cr", weights, experts)).softmax(0)
            centred = experts - (experts * chances).sum(1, keepdim=True)
            slope = centred[:, labels, torch.arange(len(labels))].sum(1) - pull @ (weights - 0.5)
            step = torch.linalg.solve(torch.einsum("ecr,fcr,cr->ef", centred, centred, chances) + pull, slope)
            weights = (weights + step.clamp(-0.25, 0.25)).clamp_min(0)
        return weights.tolist()

    def _prior(self) -> torch.Tensor:
        return (self.shares[-1] + 1e-9).log()[:, None]

    def _experts(self, codes: torch.Tensor) -> torch.Tensor:
        """What the network and the trees each add to the label's prior."""
        assert self.trees
        trees = torch.from_numpy(self.trees.logits(codes.cpu().numpy())).to(codes.device)
        return torch.stack([self._ask(codes, len(self.fields) - 1), trees]) - self._prior()

    def _label_logits(self, codes: torch.Tensor) -> torch.Tensor:
        if self.trees is None:
            return super()._label_logits(codes)
        network, trees = self._experts(codes)
        whole = (codes[:, :-1] != UNKNOWN).all(1)  # trees need every feature
        return self._prior() + torch.where(whole, self.blend[0] * network + self.blend[1] * trees, network)

    def _label_can_lead(self) -> bool:
        return True

    def _walk(self, order: list[int], rows: int) -> RunningSum:
        return RunningSum(self.reader, order, rows)

    def _ask(self, known: torch.Tensor, field: int) -> torch.Tensor:
        return self.reader.ask(known, field)

    def _save_network(self) -> tuple[dict[str, Any], Arrays]:
        arrays = prefixed("weights", weights_of(self.network)) | prefixed(
            "trees", self.trees.arrays() if self.trees else {}
        )
        return {"width": self.network.query.shape[-1], "blend": self.blend}, arrays

    def _load_network(self, document: dict[str, Any], arrays: Arrays) -> None:
        self.network = rebuild(lambda: Network(self.narrow, document["width"]), under("weights", arrays))
        self.reader = Reader(self.network.to(self.hardware.device), self.hardware.dtype)
        self.trees, self.blend = Trees(**trees) if (trees := under("trees", arrays)) else None, document["blend"]


class Learning(Task):
    """Steps alternate between the table's own order and a shuffled one."""

    def __init__(self, engine: CompactEngine, rows: np.ndarray, held: np.ndarray, run: Run) -> None:
        self.engine, self.network, self.hardware, options = engine, engine.network, engine.hardware, engine.options
        self.rows = torch.from_numpy(rows).to(self.hardware.device)
        self.held, self.seen = self.hardware.tensor(held), self.hardware.tensor(rows[: max(len(held), 512)])
        batch = options.batch or int(np.clip(len(rows) // K("BD", 6), 32, K("B", 256)))
        self.batch = run.processes.share(batch)
        self.steps = options.steps or int(np.clip(K("SK", 7.0) * len(rows) ** 0.5, 100, 4000))
        self.check_every, self.patience, self.horizon = (
            max(10, self.steps // 15),
            K("PAT", 3),
            max(5, self.steps / K("HOR", 15)),
        )
        self.optimisers = [
            Adam(self.network.parameters(), K("LR", 1e-2), (K("B1", 0.9), 0.98), decay=K("WD", 0.1), clip=1.0)
        ]
        self.natural = list(range(len(engine.fields)))
        self.emphasis = torch.ones(len(self.natural), device=self.hardware.device)
        self.emphasis[-1] += K("EM", 1.0) * (engine.label is not None)
        self.gaps = {}

    def losses(self, step: int, rng: np.random.Generator) -> Iterator[tuple[torch.Tensor, Adam]]:
        order = self.engine.shuffled(rng, label_last=False) if step % K("NAT", 2) == 1 else self.natural
        batch = self.rows[torch.randint(len(self.rows), (self.batch,), device=self.rows.device)].long()
        yield (
            self.network(batch, order, self.hardware.dtype, K("DROP", 0.0)).mean(1) @ self.emphasis / len(order),
            self.optimisers[0],
        )

    def score(self, network: nn.Module) -> float:
        def at(t):
            network.trust[:]=t
            return [network(rows, self.natural, self.hardware.dtype).mean(1) for rows in (self.held, self.seen)]
        if K("TRUST",0):
            (h0,s0),(h1,s1),(h2,s2)=at(0.),at(.5),at(1.)
            g=K("GAP",0.0); c0,c1,c2=(h+g*(h-s) for h,s in ((h0,s0),(h1,s1),(h2,s2)))
            a=2*(c2-2*c1+c0); b=c2-c0-a
            t=(-b/(2*a.clamp_min(1e-6))).clamp(0,1)
            h,se=at(t[network.inside][:,None,None])
        else: h,se=at(1.)
        held,seen=float(h.sum()),float(se.sum())
        s = held + K("GAP", 0.0) * (held - seen)
        self.gaps[s] = held - seen
        return s

    def pace(self, step: int, done: float) -> float:
        return min(1, (step + 1) / 20, 2 * (1 - done) + 0.02)
