"""A column of free text, as numbered words."""

import re
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pandas as pd
from scipy import sparse

from rowmint.columns import Name
from rowmint.evaluation.metrics import row_hashes
from rowmint.evaluation.rows import SAMPLE_ROWS, Rows
from rowmint.sources.cells import TEXT

LETTERS = 4_000_000  # that are read of each table's column, at most
UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"  # in Thai, Lao, Japanese and Chinese each sign counts as a word
# An e-mail address, or a long number with its separators, is one word.
WORD = re.compile(rf"\b[\w.+-]{{1,64}}@[\w.-]+\w|\d(?:[ ./-]?\d){{5,}}|[{UNSPACED}]|[^\W{UNSPACED}]+")


@dataclass
class Texts:
    """The texts of a table's first rows."""

    rows: Rows
    lengths: np.ndarray  # of each row's text, in words
    words: np.ndarray  # the code of each word in turn, which all tables share

    @property
    def row(self) -> np.ndarray:
        """Of each word."""
        return np.repeat(np.arange(len(self.lengths)), self.lengths)

    @property
    def in_first_half(self) -> np.ndarray:
        """Which words are those of one random half of the people."""
        return self.rows.person[self.row] % 2 == 1

    def passages(self, length: int) -> tuple[np.ndarray, np.ndarray]:
        """A hash of every run of so many words in one text, and its row."""
        row = self.row
        starts = np.flatnonzero(row[: max(0, len(row) - length + 1)] == row[length - 1 :])
        return row_hashes([self.words[starts + at] for at in range(length)]), row[starts]

    def counts(self, size: int) -> sparse.csr_array:
        """(rows, size): how often each row has each word."""
        return sparse.csr_array((np.ones(len(self.words)), (self.row, self.words)), (len(self.lengths), size))


class Corpus:
    """One column in the real, synthetic and unseen rows."""

    def __init__(self, name: Name, real: Rows, fake: Rows, holdout: Rows | None) -> None:
        tables = [rows for rows in (real, fake, holdout) if rows and name in rows.values]
        split = [_split(rows.values[name]) for rows in tables]
        codes, self.vocabulary = pd.factorize(pd.Index(chain.from_iterable(chain.from_iterable(split)), dtype="str"))
        lengths = [np.array([len(words) for words in texts]) for texts in split]
        parts = np.split(codes, np.cumsum([each.sum() for each in lengths])[:-1])
        self.real, self.fake, *unseen = map(Texts, tables, lengths, parts)
        self.name, self.unseen = name, unseen[0] if unseen else None


def _split(values: pd.Series) -> list[list[str]]:
    texts = values[:SAMPLE_ROWS].astype(TEXT).fillna("").str.lower()
    letters = texts.str.len()
    return [WORD.findall(text) for text in texts[letters.cumsum() - letters < LETTERS]]
