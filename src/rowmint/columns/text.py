"""Free text, which can hold anything and so is never learnt."""

import re
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rowmint.columns.base import Draw, Observed
from rowmint.columns.invented import Invented, pick, salted
from rowmint.columns.vocabulary import faker_words
from rowmint.privacy import Protection

HEADERS = {"comment", "comments", "note", "notes", "remarks", "message", "review", "feedback", "text", "body", "bio"}
MAX_WORDS = 500


class Text(Invented):
    readers = []

    kind: Literal["text"] = "text"
    lengths: list[int]  # in words, at even quantiles

    @classmethod
    def can_hold(cls, seen: Observed) -> bool:
        return seen.is_text and not seen.present.empty

    @classmethod
    def claim(cls, seen: Observed) -> str | None:
        if not cls.can_hold(seen):
            return None
        prose = seen.share(lambda value: len(value.split()) >= 4)
        if seen.uniqueness > 0.5 and prose > 0.5:
            return "its values are sentences that seldom repeat"
        if HEADERS & set(seen.header[-1:]) and prose > 0.3 and len(seen.distinct) > 20:
            return "its name says that it is free text"
        wordy = seen.share(lambda value: re.search(r"[a-z]{3}", value) or not re.search(r"\d", value)) > 0.5
        return "its values are words that seldom repeat" if wordy and seen.uniqueness > 0.8 else None

    @classmethod
    def _learn(cls, seen: Observed, protection: Protection) -> dict[str, Any]:
        lengths = np.quantile([len(value.split()) for value in seen.examples], np.linspace(0.05, 0.95, 19))
        learnt = {"lengths": lengths.round().clip(1, MAX_WORDS).tolist(), "protection": "replaced with filler words"}
        return super()._learn(seen, protection) | learnt

    def invent(self, holders: np.ndarray, draw: Draw) -> pd.Series:
        key = salted(draw.key, self.salt)
        lengths = pick(self.lengths, holders, key)
        offsets = np.r_[0, lengths.cumsum()]
        places = np.repeat(holders * MAX_WORDS - offsets[:-1], lengths) + np.arange(offsets[-1])
        words = pa.array(faker_words("lorem", "word_list"))
        sentences = pa.ListArray.from_arrays(offsets, words.take(pick(range(len(words)), places, key)))
        return pc.utf8_capitalize(pc.binary_join(sentences, " ")).to_pandas()
