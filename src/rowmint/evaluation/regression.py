"""Linear and logistic regression, with standard errors that count people and not rows."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression, Ridge

from rowmint.quiet import quietly

PENALTY = 1.0  # worth one row: it keeps collinear terms and separated classes finite, and moves little else
Z_95 = 1.96


@dataclass
class Estimates:
    coefficients: np.ndarray
    errors: np.ndarray

    @property
    def intervals(self) -> np.ndarray:
        """(2, terms): the ends of the 95% intervals."""
        return self.coefficients + np.outer([-Z_95, Z_95], self.errors)


def regress(terms: np.ndarray, outcome: np.ndarray, person: np.ndarray, logistic: bool) -> Estimates:
    """`terms` is (rows, terms). An outcome that never varies has no effects."""
    if len(np.unique(outcome)) < 2:
        return Estimates(*np.zeros((2, terms.shape[1])))
    model = LogisticRegression(C=1 / PENALTY, solver="newton-cholesky") if logistic else Ridge(PENALTY)
    with quietly():
        model.fit(terms, outcome)
    fitted = model.predict_proba(terms)[:, 1] if logistic else model.predict(terms)
    residuals = outcome - fitted
    weights, dispersion = (fitted * (1 - fitted), 1) if logistic else (1, residuals.var())

    design = np.c_[terms, np.ones(len(terms))]
    bread = np.linalg.inv((design.T * weights) @ design + PENALTY * np.eye(design.shape[1]))
    leverage = weights * ((design @ bread) * design).sum(1)
    residuals /= 1 - leverage  # as in HC3: a row that pulls the fit towards itself hides its own error
    scores = sparse.csr_array((residuals, (person, np.arange(len(person))))) @ design  # (people, terms + 1)
    # The sandwich estimate allows for people with several rows, but is too small for a term that few rows have.
    variances = np.maximum(((scores @ bread) ** 2).sum(0), dispersion * bread.diagonal())
    return Estimates(model.coef_.ravel(), np.sqrt(variances[:-1]))


def interval_overlap(one: Estimates, other: Estimates) -> np.ndarray:
    """Of Karr et al.: the shared length of two intervals over each one's own, averaged. It is 0 if they are apart."""
    (low, high), (other_low, other_high) = one.intervals, other.intervals
    shared = (np.minimum(high, other_high) - np.maximum(low, other_low)).clip(0)
    return (shared / (high - low).clip(1e-12) + shared / (other_high - other_low).clip(1e-12)) / 2
