"""The label given the features, as a logistic regression that is fitted to the mixture's own rows.

The mixture matches the noisy marginals, but with few components it also holds patterns of many fields that nothing
measured. The regression has the same marginals and, as the model of most entropy that does, none of those patterns.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from rowmint.engines.marginal.mixture import Mixture
from rowmint.engines.marginal.views import View
from rowmint.storage import Arrays
from rowmint.training import AdamW, Purpose, Run, Task, train

SAMPLE_ROWS, BATCH_ROWS, STEPS, LEARNING_RATE = 2**15, 2048, 240, 0.1
RIDGE, INTERACTION_RIDGE = 3e-5, 2e-2  # on the mean loss of a row

Term = tuple[View, ...]  # one view, or two whose groups interact. It has a weight for each cell and class.


@dataclass(frozen=True)
class LabelModel:
    terms: list[Term]
    weights: np.ndarray  # (cells of all terms, classes)

    @classmethod
    def fit(cls, mixture: Mixture, terms: list[Term], classes: View, run: Run) -> Self:
        """The label is the mixture's last field. Its codes within one of the `classes` keep their proportions."""
        codes, component = mixture.sample(SAMPLE_ROWS, run.rng(Purpose.TREES))
        shares = mixture.tables[-1].mean(1)
        class_shares = classes.matrix @ shares
        ridges = np.concatenate([np.full(_size(term), INTERACTION_RIDGE if term[1:] else RIDGE) for term in terms])
        task = _Regression(
            _cells(terms, codes), (classes.matrix @ mixture.tables[-1]).T[component], class_shares, ridges
        )
        train(task, run)
        weights = task.network.weight.detach().numpy()[:, classes.groups]
        weights[: _size(terms[0])] += np.log(shares)  # every row has one cell of the first term
        return cls(terms, weights)

    def logits(self, codes: np.ndarray) -> np.ndarray:
        """(rows, classes), from rows whose features are all known."""
        return sum(
            (self.weights[cells] for cells in _cells(self.terms, codes).T), np.zeros((len(codes), 1), np.float32)
        )

    def save(self) -> tuple[list[Any], Arrays]:
        return [[(view.field, view.groups.tolist()) for view in term] for term in self.terms], {"label": self.weights}

    @classmethod
    def load(cls, document: list[Any], arrays: Arrays) -> Self:
        terms = [tuple(View(field, np.array(groups)) for field, groups in term) for term in document]
        return cls(terms, arrays["label"])


class _Regression(Task):
    network: nn.Embedding
    steps = check_every = STEPS

    def __init__(self, cells: np.ndarray, targets: np.ndarray, shares: np.ndarray, ridges: np.ndarray) -> None:
        """`cells` is (rows, terms), `targets` (rows, classes), `shares` (classes,), `ridges` (all terms' cells,)."""
        self.batches = [
            *zip(torch.from_numpy(cells).split(BATCH_ROWS), torch.from_numpy(targets).float().split(BATCH_ROWS))
        ]
        self.bias, self.ridges = torch.from_numpy(shares).float().log(), torch.from_numpy(ridges).float()[:, None]
        self.network = nn.Embedding.from_pretrained(torch.zeros(len(ridges), len(shares)), freeze=False)
        self.optimisers = [AdamW(self.network.parameters(), LEARNING_RATE, betas=(0.9, 0.99))]

    def losses(self, step: int, rng: np.random.Generator) -> Iterator[tuple[Tensor, AdamW]]:
        cells, targets = self.batches[step % len(self.batches)]
        logits = self.network.weight.index_select(0, cells.T.flatten()).view(-1, *targets.shape).sum(0) + self.bias
        loss = nn.functional.cross_entropy(logits, targets)
        yield loss + (self.ridges * self.network.weight.square()).sum() / 2, self.optimisers[0]

    def score(self, network: Any) -> float:
        return 0

    def lr_schedule(self, step: int, done: float) -> float:
        return 1 - done


def _size(term: Term) -> int:
    return int(np.prod([view.size for view in term]))


def _cells(terms: list[Term], codes: np.ndarray) -> np.ndarray:
    """(rows, terms): where each row's weights are."""
    starts = np.cumsum([0, *map(_size, terms[:-1])])
    groups = ([view.groups[codes[:, view.field]] for view in term] for term in terms)
    cells = [np.ravel_multi_index(own, [view.size for view in term]) for own, term in zip(groups, terms)]
    return np.stack(cells, 1) + starts
