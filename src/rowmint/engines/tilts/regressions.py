"""The tilt that gives drawn rows the real linear regression of a field on the fields before it.

Once every field has its regression, the whole table has the real covariances, and so the real partial correlations.
"""

import numpy as np
import torch
from torch import Tensor

from rowmint.columns import Field
from rowmint.engines.dataset import Dataset
from rowmint.engines.tilts.tilt import Tilt

MAX_INDICATORS = 8  # of a field's codes that get a term of their own
MIN_TERM_PEOPLE = 20  # among whom a term must vary
MAX_PREDICTORS, PEOPLE_PER_PREDICTOR = 128, 10  # terms in one regression
COLLINEARITY_RIDGE = 1e-4  # of each term's variance
MIN_RESIDUAL = 0.02  # of a rank's deviation; it is about what rounding to bins leaves
PRIOR_PRECISION = 2.0  # of each weight. A pair of rare codes that one person has then hardly moves its logit
MAX_WIDENING = 2.0  # nats that the far end of a scale may gain; more would meet the variance with outliers
NEWTON_STEPS, MIN_GAIN, MIN_STEP = 8, 0.25, 1 / 64  # the gain is in nats over all people


class Regressions:
    """A field enters as a few *terms*: its rank if it is ordered, and indicators of its common other codes."""

    def __init__(self, real: Dataset, fields: list[Field]) -> None:
        self.people, fewest = real.people, max(MIN_TERM_PEOPLE, real.protection.min_holders)
        self.is_ranked: list[bool] = []
        self.terms: list[Tensor] = []
        for field, counts, holders in zip(fields, real.counts(fields), real.holders(fields)):
            self.is_ranked.append(_is_ranked(field, holders, fewest))
            self.terms.append(_terms(field, counts, holders >= fewest, self.is_ranked[-1]))
        self.first_term = np.cumsum([0, *map(len, self.terms)])
        self.sources = [(at, values) for at, terms in enumerate(self.terms) for values in terms]  # by term
        values = torch.cat([terms[:, column.astype(int)] for terms, column in zip(self.terms, real.codes.T)])
        self.covariance = (values @ values.T).double() / len(real)

    def tilt(self, field: int, logits: Tensor, drawn: Tensor) -> Tilt | None:
        own = slice(*self.first_term[field : field + 2])
        if not len(self.terms[field]) or not (chosen := self._predictors(own)):
            return None
        among, between = self.covariance[chosen][:, chosen], self.covariance[chosen, own]
        slopes = torch.linalg.solve(among + COLLINEARITY_RIDGE * among.diag().diag(), between).T  # (own, chosen)
        scale = torch.ones(len(slopes), 1, dtype=torch.float32)
        if self.is_ranked[field]:  # in units of its residual, so that one prior suits loose and tight relations
            residual = float(self.covariance[own, own][0, 0] - slopes[0] @ between[:, 0])
            scale[0] = max(residual, MIN_RESIDUAL**2) ** -0.5
        statistics, slopes = (self.terms[field] * scale).T.contiguous(), slopes.float() * scale

        sources = [self.sources[term] for term in chosen]
        design = torch.stack([*(values[drawn[:, at]] for at, values in sources), logits.new_ones(len(drawn))])
        means = slopes @ design[:-1]
        weights, narrowing = _project(logits, statistics, design, means, self.is_ranked[field], self.people)

        # The narrowing is -(statistic - mean)², which is a term in the code alone and one that is linear in the mean.
        weights[0, :-1] += 2 * narrowing * slopes[0]
        offset = statistics @ weights[:, -1:] - narrowing * statistics[:, :1] ** 2
        by_field: dict[int, Tensor] = {}
        for (at, values), column in zip(sources, weights.T):
            by_field[at] = by_field.get(at, 0) + torch.outer(values, column)
        return Tilt.of(by_field, statistics, offset)

    def _predictors(self, own: slice) -> list[int]:
        """The earlier terms, or of too many those that are most correlated with any of the field's own."""
        deviations = self.covariance.diag().sqrt()
        correlations = self.covariance[own, : own.start] / deviations[own, None] / deviations[: own.start]
        most = min(MAX_PREDICTORS, self.people // PEOPLE_PER_PREDICTOR)
        return correlations.abs().amax(0).argsort(descending=True, stable=True)[:most].tolist()


def _is_ranked(field: Field, holders: np.ndarray, fewest: int) -> bool:
    """A rank that varies among only a few people would be about them."""
    on_scale = holders[: 0 if field.bounds is None else len(field.bounds)]
    return len(on_scale) > 2 and on_scale.sum() - on_scale.max() >= fewest


def _terms(field: Field, counts: np.ndarray, is_common: np.ndarray, is_ranked: bool) -> Tensor:
    """(terms, codes), each with mean 0. A rank has deviation 1, and is 0 for codes off the scale."""
    shares, terms = counts / counts.sum(), []
    candidates = np.argsort(-counts, kind="stable")
    if is_ranked and field.bounds is not None:
        on_scale = shares[: len(field.bounds)]
        ranks = np.pad(on_scale.cumsum() - on_scale / 2 - on_scale.sum() / 2, (0, field.size - len(on_scale)))
        terms.append(ranks / np.sqrt(ranks**2 @ shares))
        candidates = candidates[candidates >= len(on_scale)]
    else:
        candidates = candidates[1:]  # the commonest code is the baseline
    indicated = candidates[is_common[candidates]][:MAX_INDICATORS]
    terms += [(np.arange(field.size) == code) - shares[code] for code in indicated]
    return torch.tensor(np.reshape(terms, (-1, field.size)), dtype=torch.float32)


def _project(
    logits: Tensor, statistics: Tensor, design: Tensor, means: Tensor, is_ranked: bool, people: int
) -> tuple[Tensor, float]:
    """The weights (statistics, terms) under which the statistics (codes, statistics) regress on `design` (terms, rows)
    as `means` (statistics, rows) do, and the narrowing that gives the first, if it is a rank, a residual variance of 1.

    It is a convex problem, solved by damped Newton steps with one block of the hessian for each statistic.
    """
    rows = design.shape[1]
    people = min(people, rows)
    excess = (statistics[:, :1] - means[0]).square_().sub_(1) if is_ranked else None  # (codes, rows)
    least_narrowing = -MAX_WIDENING / max(1.0, float(statistics[:, 0].max() - statistics[:, 0].min())) ** 2
    logits = logits.log_softmax(0)

    def moments(probabilities: Tensor) -> tuple[Tensor, Tensor]:
        """(statistics, rows): each row's error against the real regression, and its variance."""
        expected = statistics.T @ probabilities
        return expected - means, (statistics.square().T @ probabilities - expected**2).clamp_min(0)

    probabilities = logits.exp()
    errors, variances = moments(probabilities)
    # Where a field is all but determined, and not linearly, most of the error is chance in the drawn rows.
    chance = errors.square().mean(1) / (variances.mean(1) + 1e-6) * people / rows
    ridge = (PRIOR_PRECISION * (1 + chance) / people)[:, None]
    identity = torch.eye(len(design), dtype=torch.float64)

    def evaluate(weights: Tensor, narrowing: float) -> tuple[float, Tensor]:
        natural = weights @ design
        tilted = torch.addmm(logits, statistics, natural)
        if excess is not None:
            tilted.sub_(excess, alpha=narrowing)
        highest = tilted.amax(0)
        totals = tilted.sub_(highest).clamp_min_(-50).exp_().sum(0)
        dual = (totals.log() + highest - (natural * means).sum(0)).mean()
        return float(dual + (ridge * weights**2).sum() / 2), tilted.div_(totals)

    weights, narrowing, loss = means.new_zeros(len(means), len(design)), 0.0, 0.0
    for _ in range(NEWTON_STEPS):
        gradient = errors @ design.T / rows + ridge * weights
        hessians = torch.stack([(design * each) @ design.T for each in variances]).double() / rows
        step = torch.linalg.solve(hessians + ridge[..., None] * identity, gradient.double()).float()
        gain, narrowing_step = float((step * gradient).sum()) / 2, 0.0
        if excess is not None:
            weighted = excess * probabilities
            expected = weighted.sum(0)
            curvature = float(((weighted * excess).sum(0) - expected**2).mean()) + float(ridge[0])
            narrowing_step = max(least_narrowing - narrowing, float(expected.mean()) / curvature)
            gain += narrowing_step * float(expected.mean()) / 2
        if gain * people < MIN_GAIN:
            break
        length = 1.0
        while (tried := evaluate(weights - length * step, narrowing + length * narrowing_step))[0] > loss:
            if (length := length / 2) < MIN_STEP:
                return weights, narrowing
        weights, narrowing, (loss, probabilities) = weights - length * step, narrowing + length * narrowing_step, tried
        errors, variances = moments(probabilities)
    return weights, narrowing
