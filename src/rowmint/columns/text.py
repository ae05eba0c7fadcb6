"""Free text, and names of things that seldom repeat."""

import re
from typing import Any, Literal

import numpy as np
import pandas as pd

from rowmint.columns.backoff import Backoff, nested
from rowmint.columns.base import Draw, Name
from rowmint.columns.codes import are_acronyms
from rowmint.columns.invented import Invented
from rowmint.columns.keyed_random import hash_below, salted, uniform
from rowmint.columns.observed import InTable, Observed
from rowmint.columns.towns import kind_of_place
from rowmint.columns.words import Cue, Writer, find_cues
from rowmint.columns.words.styles import find_styles
from rowmint.columns.words.tokens import Corpus
from rowmint.privacy import Protection
from rowmint.privacy.clues import Clue, Grouping

HEADERS = {"comment", "comments", "note", "notes", "remarks", "message", "review", "feedback", "text", "body", "bio"}
LABEL_WORDS = 8  # shorter values that repeat are labels, such as the names of products
MAX_CHARACTERS = 3_000_000  # that are learnt from, which takes a few seconds
LONGEST = 10_000  # characters of one text


class Text(Invented):
    readers = []
    is_prose = True

    kind: Literal["text"] = "text"
    writer: Writer
    cues: list[Cue] = []
    styles: Backoff | None = None  # given the cues' topics
    style_at: int = 0  # its place among the topics: first, or after the target
    key: Name | None = None  # a column each of whose values has one text, as a product's code has one description

    @classmethod
    def can_hold(cls, seen: Observed) -> bool:
        return seen.is_text and not seen.present.empty

    @classmethod
    def claim(cls, seen: Observed) -> str | None:
        if not cls.can_hold(seen):
            return None
        prose = seen.share(lambda value: len(value.split()) >= 4)
        is_long = seen.share(lambda value: len(value.split()) > LABEL_WORDS) > 0.3
        if prose > 0.5 and seen.uniqueness > (0.5 if is_long else 0.8):
            return "its values are sentences that seldom repeat"
        if HEADERS & set(seen.header[-1:]) and prose > 0.3 and seen.cardinality > 20:
            return "its name says that it is free text"
        wordy = seen.share(lambda value: re.search(r"[a-z]{3}", value) or not re.search(r"\d", value)) > 0.5
        if wordy and seen.uniqueness > 0.8 and not (are_acronyms(seen) or kind_of_place(seen)):
            return "its values are words that seldom repeat"
        return None

    @classmethod
    def _learn(cls, seen: Observed, protection: Protection) -> dict[str, Any]:
        rows = np.random.default_rng(0).permutation(len(seen.present))
        texts = seen.present.iloc[rows].str[:LONGEST]
        rows = rows[(texts.str.len().cumsum() <= MAX_CHARACTERS).to_numpy()]
        real = Corpus.of(texts[: len(rows)], protection.rows(rows))
        corpus = real.masked()
        in_table = np.flatnonzero(seen.is_present)[rows]
        others = [other.rows(in_table) for other in InTable.of(seen).learnt]
        key = _key_of(seen.rows(in_table), others)
        cues = find_cues(corpus, others) if key is None else []
        topics, by_style = _stacked([topics for _, topics in cues], len(rows)), {}
        if (styles := find_styles(corpus)) is not None:
            targets = [other.name for other in others if other.is_target]
            at = 1 if cues and cues[0][0].column in targets else 0
            by_style = {"styles": Backoff.fit(topics, styles, nested(topics), corpus.protection), "style_at": at}
            topics = np.insert(topics, at, styles, axis=1)
        return super()._learn(seen, protection) | {
            "writer": Writer.fit(real, corpus, topics),
            "cues": [cue for cue, _ in cues],
            **by_style,
            "key": key,
            "protection": f"written from phrases that at least {protection.min_holders} people used",
        }

    def invent(self, holders: np.ndarray, draw: Draw) -> pd.Series:
        if self.key is not None and self.key in draw.row:
            keys = draw.row[self.key]
            hashes = pd.util.hash_pandas_object(keys, index=False).to_numpy().view("int64")
            holders = np.where(keys.isna(), holders, hashes)
        seeds = hash_below(holders, 2**62, salted(draw.key, self.salt))
        row = draw.row if self.is_unique else {}  # a holder's rows differ, and its text must not
        topics = _stacked([cue.read(row, seeds) for cue in self.cues], len(holders))
        if self.styles:
            topics = np.insert(topics, self.style_at, self.styles.draw(topics, uniform(seeds, 3)), axis=1)
        return self.writer.write(topics, seeds)


def _key_of(seen: Observed, others: list[Observed]) -> Name | None:
    text = Clue(seen.name, pd.factorize(seen.values)[0])
    alike = [each for each in others if 0.8 * text.distinct <= each.cardinality < len(each.present)]
    clues = (Clue(each.name, pd.factorize(each.values)[0]) for each in alike)
    return next((clue.name for clue in clues if Grouping([clue], [text]).fixed), None)


def _stacked(topics: list[np.ndarray], rows: int) -> np.ndarray:
    """(rows, topics). With no cue, all texts have the same topic."""
    return np.stack(topics or [np.zeros(rows, int)], 1)
