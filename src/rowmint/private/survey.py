"""The capped rows, and the two questions that may be asked of them."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rowmint.columns import UNKNOWN, Name
from rowmint.privacy.accountant import Accountant
from rowmint.privacy.budget import Noisy, Purpose

CLEAR = 4  # in sigmas: noise alone reaches this once in 30,000 counts
VOTE = 1000  # the L2 norm of one person's votes, which are whole numbers
KEY_ROUNDS = (0.1, 0.3, 0.6)  # the shares of their budget


@dataclass(frozen=True)
class Survey:
    accountant: Accountant
    person: np.ndarray  # (rows,)
    cap: int  # no person has more rows
    min_holders: int

    def histogram(self, codes: np.ndarray, size: int, rho: float, purpose: Purpose, name: Name) -> Noisy:
        """How many rows have each code. A row's code must follow from that row and from what is public or paid for."""
        counts = np.bincount(codes[codes != UNKNOWN], minlength=size)
        return self.accountant.counts(counts, self.cap, rho, purpose, [name])

    def common_words(
        self, words: Mapping[Name, pd.Series], rho: float, delta: float, purpose: Purpose
    ) -> dict[Name, list[str]]:
        """For each column, the words that many people hold. This is DP-SIPS (Swanberg, Desfontaines and Haney, 2023).

        A person's vote is split among those of their words that have not been found yet. Once the first round has
        found the commonest, most people have one or two left, and the rarer words get nearly whole votes.
        """
        if not words:
            return {}
        keys = pd.concat([f"{at}:" + each.reset_index(drop=True) for at, each in enumerate(words.values())]).dropna()
        codes, distinct = pd.factorize(keys)
        person, key = np.divmod(np.unique(self.person[keys.index] * len(distinct) + codes), max(1, len(distinct)))
        found: list[str] = []
        for share in KEY_ROUNDS:
            is_open = ~distinct.isin(found)[key]
            person, key = person[is_open], key[is_open]
            totals = np.bincount(key, _votes(person), len(distinct)).astype(np.int64)
            found += self.accountant.common_keys(
                dict(zip(distinct[totals > 0], totals[totals > 0].tolist())),
                most_keys=len(words) * self.cap,
                sensitivity=VOTE,
                floor=VOTE * self.min_holders,
                rho=share * rho,
                delta=delta / len(KEY_ROUNDS),
                purpose=purpose,
            )
        parts = [each.split(":", 1) for each in sorted(found)]
        return {name: [word for own, word in parts if own == str(at)] for at, name in enumerate(words)}


def _votes(person: np.ndarray) -> np.ndarray:
    """For each pair of a person and a word, its part of that person's vote."""
    return np.floor(VOTE / np.sqrt(np.bincount(person)[person]))


def total_of(histograms: list[Noisy]) -> float:
    """The best estimate of a total that several histograms each add up to."""
    precisions = [1 / (each.counts.size * each.sigma**2) for each in histograms]
    return float(np.average([each.counts.sum() for each in histograms], weights=precisions))
