"""The columns that bear on what a text says."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd
from pydantic import BaseModel

from rowmint.columns.base import Name
from rowmint.columns.keyed_random import pick
from rowmint.columns.observed import Observed
from rowmint.columns.personal import CONTACT
from rowmint.columns.words.tokens import Corpus
from rowmint.privacy import Protection

MAX_CUES = 3  # with more, too few people share a phrase under each combination
MAX_VALUES, FEW_NUMBERS, RANGES = 200, 12, 4
PROBE_TOKENS = 100_000
PRIOR = 300  # tokens: the weight of what is known without a column, against what its value adds
MIN_GAIN, MIN_GAIN_EACH = 10, 0.03  # nats on unseen texts: in all, and for each text


class Cue(BaseModel):
    """A column as a topic: the place of its value among the common ones, or of its range, from 1. Others are 0."""

    column: Name
    values: list[str | int | float] = []
    cuts: list[float] = []
    usual: list[int] = [0]  # topics in proportion to their shares, for rows that come without the column

    @classmethod
    def of(cls, seen: Observed, protection: Protection) -> "Cue":
        """`protection` is that of all the column's rows."""
        protection = protection.rows(seen.is_present)
        if seen.is_text or seen.cardinality <= FEW_NUMBERS:
            codes, values = pd.factorize(seen.present, sort=True)
            holders = protection.holders(codes, len(values))
            if seen.is_text:
                holders[values.str.contains(CONTACT)] = 0
            commonest = holders.argsort(kind="stable")[-MAX_VALUES:]
            return cls(
                column=seen.name, values=values[commonest[holders[commonest] >= protection.min_holders]].tolist()
            )
        cuts = np.quantile(seen.present.to_numpy(float), np.arange(1, RANGES) / RANGES)
        step = 10 ** np.floor(np.log10(np.ptp(cuts) / RANGES)) if np.ptp(cuts) else 1  # a round cut is nobody's value
        return cls(column=seen.name, cuts=np.unique((cuts // step + 0.5) * step).tolist())

    def topics(self, values: pd.Series) -> np.ndarray:
        if self.cuts:
            return np.where(values.isna(), 0, 1 + np.searchsorted(self.cuts, values.to_numpy(float, na_value=0)))
        return 1 + pd.Index(self.values, dtype=values.dtype).get_indexer(values)

    def read(self, row: Mapping[Name, pd.Series], seeds: np.ndarray) -> np.ndarray:
        return self.topics(row[self.column]) if self.column in row else pick(self.usual, seeds, len(self.usual))


def find_cues(corpus: Corpus, columns: Iterable[Observed]) -> list[tuple[Cue, np.ndarray]]:
    """The columns, each with a value for each text, that help to guess the words of unseen texts; and their topics."""
    cues = [(cue := Cue.of(seen, corpus.protection), cue.topics(seen.values), seen.is_target) for seen in columns]
    text = corpus.text[:PROBE_TOKENS]
    # A text's length counts as one more word.
    probed = np.unique(text)
    words = np.r_[corpus.tokens[:PROBE_TOKENS], len(corpus.vocabulary) + np.log2(corpus.lengths[probed]).astype(int)]
    text = np.r_[text, probed]
    half = corpus.protection.person_of(text) % 2
    chosen: list[tuple[Cue, np.ndarray]] = []
    joint = np.zeros(corpus.texts, np.int64)
    chances = held_out_chances(words, joint[text], half, np.full(len(words), 1 / (words.max(initial=0) + 1)))
    while cues and len(chosen) < MAX_CUES:
        joints = [pd.factorize(joint * (MAX_VALUES + 1) + topics)[0] for _, topics, _ in cues]
        without = np.log(held_out_chances(words, joint[text], half, chances)).sum()
        gains = np.array([np.log(held_out_chances(words, each[text], half, chances)).sum() for each in joints])
        gains -= without
        is_telling = gains >= max(MIN_GAIN, MIN_GAIN_EACH * len(probed))
        if not is_telling.any():
            break
        best = int(np.lexsort(np.array([gains, [is_target for _, _, is_target in cues], is_telling]))[-1])
        (cue, topics, _), joint = cues.pop(best), joints[best]
        chances = held_out_chances(words, joint[text], half, chances)
        cue.usual = np.quantile(topics, (np.arange(50) + 0.5) / 50, method="nearest").tolist()
        chosen.append((cue, topics))
    return chosen


def held_out_chances(words: np.ndarray, topics: np.ndarray, half: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """The chance of each word within its topic, as the other half of the people show it."""

    def among_others(groups: np.ndarray) -> np.ndarray:
        return np.bincount(2 * groups + half, minlength=2 * groups.max(initial=0) + 2)[2 * groups + 1 - half]

    pairs = pd.factorize(topics * (words.max(initial=0) + 1) + words)[0]
    return (among_others(pairs) + PRIOR * prior) / (among_others(topics) + PRIOR)
