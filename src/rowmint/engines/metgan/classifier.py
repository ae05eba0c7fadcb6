"""The label from boosted trees on the generated features, in place of the generator's own."""

from dataclasses import dataclass, replace

import numpy as np
import torch

from rowmint.columns import Field
from rowmint.engines.autoregressive.groups import MAX_CODES
from rowmint.engines.autoregressive.vocabulary import Vocabulary
from rowmint.engines.dataset import Dataset
from rowmint.engines.draws import Draws
from rowmint.engines.label import LabelModel
from rowmint.storage import Arrays, prefixed, under
from rowmint.training import Run


@dataclass(frozen=True)
class Classifier:
    """Codes are (rows, fields), with the label last. The trees predict a label of very many classes in groups."""

    trees: LabelModel
    vocabulary: Vocabulary
    seen: list[int]  # the fields that the trees know

    @classmethod
    def fit(
        cls, trained: Dataset, held_back: Dataset, fields: list[Field], rng: np.random.Generator, run: Run
    ) -> "Classifier | None":
        seen, vocabulary = _seen(fields), Vocabulary.fit(trained, fields, 0, groupable=[len(fields) - 1])
        trained, held_back = (
            replace(part, codes=vocabulary.group(part.codes)[:, seen]) for part in (trained, held_back)
        )
        trees = LabelModel.fit(trained, held_back, [vocabulary.fields[at] for at in seen], rng, run)
        return cls(trees, vocabulary, seen) if trees else None

    def calibrated(self, codes: np.ndarray) -> "Classifier":
        return replace(self, trees=self.trees.calibrated(torch.from_numpy(codes[:, self.seen])))

    def draw(self, codes: np.ndarray, draws: Draws, rng: np.random.Generator) -> np.ndarray:
        """(rows,)"""
        labels = draws.codes(self.trees.logits(torch.from_numpy(codes[:, self.seen])), rng).numpy()
        return self.vocabulary.ungroup(np.c_[codes[:, :-1], labels], {}, rng)[:, -1]

    def save(self) -> Arrays:
        return prefixed("label", self.trees.save()) | prefixed("groups", self.vocabulary.save())

    @classmethod
    def load(cls, arrays: Arrays, fields: list[Field]) -> "Classifier | None":
        trees = LabelModel.load(under("label", arrays))
        return cls(trees, Vocabulary.load(under("groups", arrays), fields, 0), _seen(fields)) if trees else None


def _seen(fields: list[Field]) -> list[int]:
    """A feature of very many categories is hidden, since trees would learn its rare ones by heart."""
    features = [at for at, field in enumerate(fields[:-1]) if field.size <= MAX_CODES or field.bounds is not None]
    return [*features, len(fields) - 1]
