"""What engines that write a row cell by cell share: column orders, constrained draws and the label query."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any, Protocol, TypeVar

import numpy as np
import torch
import torch.nn.functional as F

from rowmint.columns import UNKNOWN
from rowmint.engines.base import Engine, Wanted
from rowmint.engines.dataset import Dataset
from rowmint.engines.draws import nudge, resample, stratified
from rowmint.engines.groups import MAX_CODES, Groups
from rowmint.engines.options import Compact, PredLLM
from rowmint.engines.trees import Trees
from rowmint.storage import Arrays, prefixed, under
from rowmint.training import Run

Settings = TypeVar("Settings", Compact, PredLLM)
Allowed = dict[int, torch.Tensor]  # `Wanted`, laid out like logits

CANDIDATES = 24  # completions of a row, among which one that suits its known label is chosen
MIN_POOL = 512  # rows that a condition's columns are drawn for, at least


def without_label(codes: torch.Tensor) -> torch.Tensor:
    return F.pad(codes[:, :-1], (0, 1), value=UNKNOWN)


class Walk(Protocol):
    """Rows that are being written in one order of fields."""

    def logits(self) -> torch.Tensor:
        """For the next field: a row for each code, a column for each table row."""

    def write(self, codes: torch.Tensor) -> None: ...


class Autoregressive(Engine[Settings]):
    """Subclasses see large vocabularies as groups: their fields are `self.narrow`."""

    groups: dict[int, Groups]
    sharpness = 1.0  # of drawn labels, over that of predicted ones
    trees: Trees | None = None  # a second opinion on the label
    shares: list[torch.Tensor]  # of each code among the real rows
    offsets: list[torch.Tensor]  # to the logits, so that draws have those shares

    @abstractmethod
    def _train(self, data: Dataset, run: Run) -> None: ...

    @abstractmethod
    def _walk(self, order: list[int], rows: int) -> Walk: ...

    @abstractmethod
    def _ask(self, known: torch.Tensor, field: int) -> torch.Tensor:
        """The logits of one field given each row's known codes."""

    @abstractmethod
    def _save_network(self) -> tuple[dict[str, Any], Arrays]: ...

    @abstractmethod
    def _load_network(self, document: dict[str, Any], arrays: Arrays) -> None: ...

    def _label_can_lead(self) -> bool:
        """Whether training has also put the label before features."""
        return False

    def _orders(self, rng: np.random.Generator) -> list[list[int]]:
        """The orders that equal shares of new rows are written in."""
        return [self.features]

    def _queries_label(self) -> bool:
        """Whether the label is asked for once the features stand, even if the order has drawn one."""
        return True

    def _label_logits(self, codes: torch.Tensor) -> torch.Tensor:
        """The label query: the label's logits given the features."""
        return self._ask(codes, len(self.fields) - 1)

    def _label_claims(self, codes: torch.Tensor, rng: np.random.Generator) -> np.ndarray | None:
        """Random numbers from 0 to 1 that share out the luck of the label's draw."""
        return None

    @property
    def features(self) -> list[int]:
        return [at for at in range(self.n_context, len(self.fields)) if at != self.label]

    def shuffled(self, rng: np.random.Generator, label_last: bool = True) -> list[int]:
        """A fresh order of all fields."""
        fixed = [self.label] if label_last and self.label is not None else []
        return (self.n_context + rng.permutation(len(self.fields) - self.n_context - len(fixed))).tolist() + fixed

    def _fit(self, data: Dataset, run: Run) -> None:
        large = [at for at, field in enumerate(self.fields) if field.size > MAX_CODES and field.bounds is None]
        self._set_groups({at: Groups.fit(data.head(2_000_000), at, self.fields, self.n_context) for at in large})
        data = replace(data, codes=self._narrowed(data.codes))
        counts = data.counts(self.narrow)
        self.shares = [self.hardware.tensor(each / len(data), torch.float32) for each in counts]
        self.offsets = [torch.zeros_like(each)[:, None] for each in self.shares]
        self._train(data, run)

    def _fit_trees(self, rows: Dataset, held: Dataset, run: Run) -> None:
        if self.label is not None and Trees.suit(self.narrow):
            self.trees = Trees.fit(rows, held, self.narrow, run.rng(5), run.part_of_time(0.25))

    def _tree_logits(self, codes: torch.Tensor) -> torch.Tensor:
        assert self.trees
        return torch.from_numpy(self.trees.logits(codes.cpu().numpy())).to(codes.device)

    @torch.inference_mode()
    def calibrate(self, data: Dataset, rows: int, rng: np.random.Generator) -> None:
        """Set the offsets, field by field, on rows that are drawn with the offsets found so far."""
        codes = self._blank(rows)
        context = list(range(self.n_context))
        walk = self._walk(context + self.features, rows)
        if context:
            codes[:, context] = self.hardware.tensor(data.codes[rng.integers(len(data), size=rows)][:, context])
        for field in context:
            walk.write(codes[:, field])
        for field in range(self.n_context, len(self.fields)):
            logits = self._label_logits(codes) if field == self.label else walk.logits()
            self.offsets[field] = nudge(logits, self.shares[field])
            codes[:, field] = stratified(logits + self.offsets[field], rng)
            if field != self.label:
                walk.write(codes[:, field])

    @torch.inference_mode()
    def _draw(self, rows: int, rng: np.random.Generator, wanted: Wanted) -> np.ndarray:
        allowed = self._allowed(wanted)
        if allowed:
            codes = self._draw_where(rows, rng, allowed)
        else:
            codes, orders = self._blank(rows), self._orders(rng)
            for order, part in zip(orders, codes.tensor_split(len(orders))):
                self._fill(part, order, rng, {})
            if self.label is not None and self._queries_label():
                codes[:, -1] = UNKNOWN
        if self.label is not None and len(codes) and codes[0, -1] == UNKNOWN:
            logits = self._query_label(codes)
            if self.label in allowed:  # Bayes' rule: a row stays with the chance that its label meets the condition
                luck = self.hardware.tensor(rng.random(len(codes)), torch.float32)
                kept = (logits.softmax(0) * allowed[self.label]).sum(0) > luck
                codes, logits = codes[kept], logits[:, kept] + allowed[self.label].log()
            codes[:, -1] = stratified(logits, rng, self._label_claims(codes, rng))
        return self._widened(codes.cpu().numpy()[rng.permutation(len(codes))], wanted, rng)

    @torch.inference_mode()
    def _draw_given_context(self, known: np.ndarray, rng: np.random.Generator, wanted: Wanted) -> np.ndarray:
        codes, allowed = self.hardware.tensor(self._narrowed(known)), self._allowed(wanted)
        self._fill(codes, [*range(self.n_context), *self.features], rng, allowed)
        if self.label is not None:
            logits = self._query_label(codes)
            if self.label in allowed:
                logits = logits + allowed[self.label].log()
            codes[:, -1] = stratified(logits, rng, self._label_claims(codes, rng))
        return self._widened(codes.cpu().numpy(), wanted, rng, known)

    def _draw_where(self, rows: int, rng: np.random.Generator, allowed: Allowed) -> torch.Tensor:
        """The conditioned fields go first, and rows are resampled by how likely each of them made the next."""
        leads = self._leads(allowed)
        codes = self._blank(max(rows, MIN_POOL) if len(leads) > 1 else rows)
        weights = self._fill(codes, leads, rng, allowed)
        codes = codes[resample(weights, rows, rng)] if weights.sum() > 0 else codes[:0]
        self._fill(codes, leads + self._rest(leads, rng), rng, {})
        return codes

    def _leads(self, allowed: Allowed) -> list[int]:
        """The conditioned fields that can go first, from the rarest on."""
        mass = {at: float(self.shares[at] @ each[:, 0]) for at, each in allowed.items()}
        return [at for at in sorted(mass, key=mass.__getitem__) if at != self.label or self._label_can_lead()]

    def _rest(self, leads: list[int], rng: np.random.Generator) -> list[int]:
        return [at for at in self.features if at not in leads]

    def _fill(
        self, codes: torch.Tensor, order: Sequence[int], rng: np.random.Generator, allowed: Allowed
    ) -> np.ndarray:
        """Draw the unknown fields of an order in place. Returns each row's chance of meeting the conditions."""
        weights = torch.ones(len(codes), device=codes.device)
        if not len(codes) or not order:
            return weights.cpu().numpy()
        walk = self._walk(list(order), len(codes))
        for step, field in enumerate(order):
            if codes[0, field] == UNKNOWN:
                logits = self._next_logits(walk, field, len(codes), first=not step)
                if field in allowed:
                    weights *= (logits.softmax(0) * allowed[field]).sum(0)
                    logits = logits.clamp_min(-1e4) + allowed[field].log()
                codes[:, field] = stratified(logits, rng)
            walk.write(codes[:, field])
        return weights.cpu().numpy()

    def _next_logits(self, walk: Walk, field: int, rows: int, first: bool) -> torch.Tensor:
        return self.shares[field].log()[:, None].expand(-1, rows) if first else self._tempered(walk.logits(), field)

    def _tempered(self, logits: torch.Tensor, field: int) -> torch.Tensor:
        logits = logits + self.offsets[field]
        return logits if self.options.temperature == 1 else logits / self.options.temperature

    def _query_label(self, codes: torch.Tensor) -> torch.Tensor:
        logits = self._tempered(self._label_logits(codes), len(self.fields) - 1)
        if (factor := self.sharpness / self.options.label_temperature) == 1:
            return logits
        sharper = logits * factor
        return sharper + nudge(sharper, logits.softmax(0).mean(1), rounds=20)  # keeps the class shares

    def _label_fit(self, codes: torch.Tensor) -> torch.Tensor:
        """The log chance that each row's features would draw its label."""
        return self._query_label(without_label(codes)).log_softmax(0).gather(0, codes[None, :, -1])[0]

    @torch.inference_mode()
    def _complete(self, known: np.ndarray, rng: np.random.Generator, wanted: Wanted) -> np.ndarray:
        codes, allowed = self.hardware.tensor(self._narrowed(known)), self._allowed(wanted)
        if self.label is not None and not self._label_can_lead():
            waiting = (codes[:, -1] != UNKNOWN) & (codes == UNKNOWN).any(1)
            for rows in waiting.nonzero()[:, 0].split(max(1, self.batch_rows // CANDIDATES)) if waiting.any() else []:
                codes[rows] = self._complete_under_label(codes[rows], rng, allowed)
        self._complete_fields(codes, range(len(self.fields)), rng, allowed)
        return self._widened(codes.cpu().numpy(), wanted, rng, known)

    def _complete_fields(
        self, codes: torch.Tensor, fields: Sequence[int], rng: np.random.Generator, allowed: Allowed
    ) -> None:
        for field in fields:
            if (rows := codes[:, field] == UNKNOWN).any():
                part = codes[rows]
                logits = (
                    self._query_label(part) if field == self.label else self._tempered(self._ask(part, field), field)
                )
                codes[rows, field] = stratified(logits + allowed[field].log() if field in allowed else logits, rng)

    def _complete_under_label(self, known: torch.Tensor, rng: np.random.Generator, allowed: Allowed) -> torch.Tensor:
        """Bayes' rule for a network that has only seen the label last: draw candidates, and weigh each by the label."""
        candidates = known.repeat_interleave(CANDIDATES, 0)
        self._complete_fields(features := without_label(candidates), self.features, rng, allowed)
        candidates[:, :-1] = features[:, :-1]
        chosen = stratified(self._label_fit(candidates).view(len(known), CANDIDATES).T, rng)
        return candidates.view(len(known), CANDIDATES, -1)[torch.arange(len(known)), chosen]

    @torch.inference_mode()
    def _probabilities(self, known: np.ndarray, field: int) -> np.ndarray:
        codes = self.hardware.tensor(self._narrowed(known))
        codes[:, field] = UNKNOWN
        if self.label is not None and not self._label_can_lead():
            codes[:, -1] = UNKNOWN
        logits = self._label_logits(codes) if field == self.label else self._ask(codes, field)
        chances = (logits + self.offsets[field]).softmax(0).T.cpu().numpy()
        return self.groups[field].widen_chances(chances) if field in self.groups else chances

    def _allowed(self, wanted: Wanted) -> Allowed:
        narrow = {
            at: self.groups[at].narrow_weights(each) if at in self.groups else each for at, each in wanted.items()
        }
        return {at: self.hardware.tensor(each, torch.float32)[:, None] for at, each in narrow.items()}

    def _blank(self, rows: int) -> torch.Tensor:
        return torch.full((len(self.fields), rows), UNKNOWN, device=self.hardware.device).T

    def _set_groups(self, groups: dict[int, Groups]) -> None:
        self.groups = dict(
            sorted(groups.items(), key=lambda item: (item[0] >= self.n_context, self.fields[item[0]].size, item[0]))
        )
        self.narrow = [groups[at].field(field) if at in groups else field for at, field in enumerate(self.fields)]

    def _narrowed(self, codes: np.ndarray) -> np.ndarray:
        codes = codes.copy() if self.groups else codes
        for at, groups in self.groups.items():
            codes[:, at] = groups.narrow(codes[:, at])
        return codes

    def _widened(
        self, codes: np.ndarray, wanted: Wanted, rng: np.random.Generator, known: np.ndarray | None = None
    ) -> np.ndarray:
        for at, groups in self.groups.items():  # smallest first, since a partner is smaller than its follower
            members = groups.widen(codes[:, at], codes, wanted.get(at), rng)
            codes[:, at] = members if known is None else np.where(known[:, at] == UNKNOWN, members, known[:, at])
        return codes

    def _save(self) -> tuple[dict[str, Any], Arrays]:
        document, network = self._save_network()
        arrays = prefixed("network", network) | prefixed("trees", asdict(self.trees) if self.trees else {})
        arrays |= {name: torch.cat(getattr(self, name)).cpu().numpy() for name in ("shares", "offsets")}
        for at, groups in self.groups.items():
            arrays |= prefixed(f"groups.{at}", asdict(groups))
        return document | {"grouped": list(self.groups)}, arrays

    def _load(self, document: dict[str, Any], arrays: Arrays) -> None:
        self._set_groups({at: Groups(**under(f"groups.{at}", arrays)) for at in document["grouped"]})
        sizes = [field.size for field in self.narrow]
        self.shares, self.offsets = (
            list(self.hardware.tensor(arrays[name], torch.float32).split(sizes)) for name in ("shares", "offsets")
        )
        self.trees = Trees(**trees) if (trees := under("trees", arrays)) else None
        self._load_network(document, under("network", arrays))
