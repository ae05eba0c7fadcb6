"""The label model that every engine holds."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace

import numpy as np
import torch
from torch import Tensor

from rowmint.columns import UNKNOWN, Field
from rowmint.engines.dataset import Dataset
from rowmint.engines.draws import balanced_noise, logit_bias
from rowmint.engines.label.blend import blend_weights
from rowmint.engines.label.boosting import fit_trees, refit_leaves
from rowmint.engines.label.trees import Trees
from rowmint.storage import Arrays, prefixed, under
from rowmint.training import Run

CHEAP_CLASSES = 32  # each row and leaf holds a value for each class, so with more, trees learn from fewer rows
MAX_ROWS = 100_000  # that the trees learn from; more would add time and hardly any accuracy
MAX_SCORED_ROWS = 5000  # held back, and predicted after every tree
TIME_SHARE = 0.25  # of a limited fit that the trees may take
REFIT_SHARE = 0.1  # held-back rows are worth a second pass if they are more than this share of all
MAX_SHARPNESS = 1.5  # beyond it, the trees have memorised their rows
BALANCE_EFFORT = 300_000  # rows times groupings; accidental patterns matter most where rows are few


@dataclass(frozen=True)
class LabelModel:
    """logits = prior + weights[0] * (network - prior) + weights[1] * (trees - prior) + bias

    Codes are (rows, fields), with the label last; it is never read. Logits are (classes, rows).
    """

    trees: Trees
    shares: np.ndarray  # (classes,) among the real rows; the prior is their log
    weights: np.ndarray  # (2,)
    bias: np.ndarray  # (classes, 1)
    sharpness: float = 1.0  # the factor on the logits when a label is drawn rather than predicted

    @classmethod
    def fit(
        cls, trained: Dataset, held_back: Dataset, fields: list[Field], rng: np.random.Generator, run: Run
    ) -> "LabelModel | None":
        """The trees alone, or None if there are no features."""
        if len(fields) == 1:
            return None
        label, deadline = fields[-1], run.part_of_time(TIME_SHARE)
        rows = MAX_ROWS if cls.is_cheap(label) else MAX_ROWS * CHEAP_CLASSES // label.size
        trees = fit_trees(trained.head(rows), held_back.codes[:MAX_SCORED_ROWS], fields, rng, deadline)
        counts = sum(np.bincount(part.codes[:, -1], minlength=label.size) for part in (trained, held_back))
        shares = np.asarray(counts / (len(trained) + len(held_back)), np.float32)
        return cls(trees, shares, np.array([0, 1], np.float32), np.zeros((label.size, 1), np.float32))

    @staticmethod
    def is_cheap(label: Field) -> bool:
        return label.bounds is not None or label.size <= CHEAP_CLASSES

    @property
    def uses_network(self) -> bool:
        return bool(self.weights[0])

    def logits(self, codes: Tensor, network: Tensor | None = None) -> Tensor:
        """`network` is its logits for the same rows."""
        prior = self._prior(codes.device)
        evidence = float(self.weights[1]) * (self._tree_logits(codes) - prior)
        if network is not None:
            evidence = float(self.weights[0]) * (network - prior) + evidence
        return prior + evidence + torch.from_numpy(self.bias).to(codes.device)

    def priorities(self, codes: Tensor, rng: np.random.Generator) -> np.ndarray | None:
        """(rows,): for `stratified`, so that a class's noise evens out among rows that a model might group.

        A number has none, since no model learns it better for them.
        """
        if self.trees.is_regressor:
            return None
        groupings = self.trees.groupings(codes.cpu().numpy(), 1 + BALANCE_EFFORT // len(codes), rng)
        return balanced_noise(groupings, rng)

    def blended(self, network: Callable[[np.ndarray], Tensor], trained: Dataset, held_back: Dataset) -> "LabelModel":
        """With the weights that suit held-back rows. `network` gives its logits for some codes.

        The surprises of those rows are the label's own noise plus the model's error, so labels drawn with that spread
        would be less predictable than real ones. Trained rows err the other way, and a number's sharpness suits both.
        Classes are not sharpened, since that helps only boosted trees.
        """
        scored = held_back.head(MAX_SCORED_ROWS)
        held, rows_per_person = slice(len(scored)), len(scored) / scored.people
        codes = np.concatenate([scored.codes, trained.codes[: len(scored)]]).astype(np.int64)  # as many of each
        true_labels = codes[:, -1].copy()
        codes[:, -1] = UNKNOWN
        network_logits = network(codes)
        features, labels = (torch.from_numpy(each).to(network_logits.device) for each in (codes, true_labels))
        prior = self._prior(labels.device)
        evidence = torch.stack([network_logits, self._tree_logits(features)]) - prior  # (2, classes, rows)
        weights = blend_weights(evidence[..., held], prior, labels[held], rows_per_person)
        if not self.trees.is_regressor:
            return replace(self, weights=weights.cpu().numpy())
        blend = torch.tensordot(weights, evidence, 1)  # (classes, rows)
        sharpness = blend_weights(blend[None], prior, labels, rows_per_person)
        return replace(self, weights=weights.cpu().numpy(), sharpness=float(sharpness.clamp(1, MAX_SHARPNESS)))

    def refitted(self, data: Dataset) -> "LabelModel":
        """With leaves that have also learnt from the held-back people, where those are enough to matter."""
        if data.held_back.sum() <= REFIT_SHARE * len(data) or len(data) > MAX_ROWS:
            return self
        return replace(self, trees=refit_leaves(self.trees, data))

    def calibrated(self, codes: Tensor, network: Tensor | None = None) -> "LabelModel":
        """With the bias that gives some drawn rows the real class shares."""
        bias = logit_bias(self.logits(codes, network), torch.from_numpy(self.shares).to(codes.device))
        return replace(self, bias=self.bias + bias.cpu().numpy())

    def save(self) -> Arrays:
        arrays = {"shares": self.shares, "weights": self.weights, "bias": self.bias}
        return arrays | {"sharpness": np.array(self.sharpness)} | prefixed("trees", asdict(self.trees))

    @classmethod
    def load(cls, arrays: Arrays) -> "LabelModel | None":
        if not arrays:
            return None
        trees = Trees(**under("trees", arrays))
        return cls(trees, arrays["shares"], arrays["weights"], arrays["bias"], float(arrays["sharpness"]))

    def _prior(self, device: torch.device) -> Tensor:
        return (torch.from_numpy(self.shares).to(device) + 1e-9).log()[:, None]

    def _tree_logits(self, codes: Tensor) -> Tensor:
        return torch.from_numpy(self.trees.logits(codes.cpu().numpy())).to(codes.device)
