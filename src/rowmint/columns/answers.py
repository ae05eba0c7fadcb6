"""Several answers in one cell, as a survey's check boxes or a list of tags give them."""

import re
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel

from rowmint.columns.base import Column, Draw, Field
from rowmint.columns.category import OTHER
from rowmint.columns.observed import Observed
from rowmint.columns.personal import CONTACT
from rowmint.privacy import Protection
from rowmint.wording import open_list

SEPARATORS = ["; ", ";", " | ", "|", ", ", ",", " / ", "/", " + ", "\n"]
BRACKETS = ["[]", "{}"]
PARENTHESES = r"\((?:[^()]|\([^()]*\))*\)"  # a pair, perhaps with others in it
MAX_FLAGS, MAX_SLOTS = 24, 6  # the commonest answers have a field each, and the others share a few
MIN_COMBINATIONS = 10  # fewer are learnt exactly, as categories
PROBE = 5000  # rows


class Listing(BaseModel):
    """How answers are written in a cell."""

    separator: str
    brackets: str = ""
    bare: list[str] = []  # answers that are a whole cell with no brackets, such as NULL

    def split(self, cells: pd.Series) -> pd.Series:
        """Each cell's answers under its place. A separator in parentheses is part of an answer. Lists nest flat."""
        cells = cells.reset_index(drop=True).str.strip()
        mark = re.escape(self.separator)
        answer = re.compile(rf"((?:{PARENTHESES}|(?!{mark}).)*)(?:{mark}|\Z)", re.DOTALL)
        answers = cells.map(answer.findall).explode().astype("str").str.strip()
        if self.brackets:
            answers = answers.map({answer: self._unbracketed(answer) for answer in answers.dropna().unique()})
            answers = answers.astype("str")
        return answers[answers.fillna("") != ""]

    def join(self, answers: list[str]) -> str:
        cell = self.separator.join(answers)
        return cell if cell in self.bare else self.brackets[:1] + cell + self.brackets[1:]

    def _unbracketed(self, answer: str) -> str:
        """Without the brackets of the lists that it starts or ends, but with its own."""
        opening, closing = self.brackets[0], self.brackets[1]
        while True:
            surplus = answer.count(opening) - answer.count(closing)
            starts, ends = answer.startswith(opening), answer.endswith(closing)
            if starts and (surplus > 0 or (ends and not surplus)):
                answer = answer[1:]
            elif ends and surplus < 0:
                answer = answer[:-1]
            else:
                return answer.strip()


class Answers(BaseModel):
    """A domain of sets. Its fields say whether each flagged answer is given, and then name the others one by one."""

    labels: list[str]  # in the order in which they are written
    weights: list[int]  # of each, for a row that would have none
    flagged: list[int]  # places among the labels
    slots: int = 0
    lone: list[int] = []  # the places of those that never go with another, such as "None of these"
    is_ordered: bool = True  # or else every cell has an order of its own


class Set(Column):
    readers = []

    kind: Literal["set"] = "set"
    listing: Listing
    domain: Answers

    @classmethod
    def can_hold(cls, seen: Observed) -> bool:
        return seen.is_text and not seen.present.empty

    @classmethod
    def claim(cls, seen: Observed) -> str | None:
        """The same few answers turn up in many combinations, at different places and in different numbers."""
        if not cls.can_hold(seen) or seen.is_target or seen.cardinality < MIN_COMBINATIONS:
            return None
        listing = _listing(seen)
        if seen.share(lambda cell: listing.separator in cell) < 0.3:
            return None
        answers = listing.split(seen.present.iloc[:: len(seen.present) // PROBE + 1].drop_duplicates())
        place, uses = answers.groupby(level=0).cumcount(), answers.groupby(answers.to_numpy()).transform("size")
        moves = place.groupby(answers.to_numpy()).transform("nunique") > 1
        sizes = place.groupby(level=0).size().value_counts(normalize=True)
        if (uses >= 3).mean() < 0.75 or moves.mean() < 0.6 or (sizes.max() > 0.95 and moves.mean() < 0.8):
            return None
        if answers.reset_index().duplicated().mean() > 0.02:  # a sequence or a score, not a set
            return None
        return f"its cells list some of {answers.nunique():,} answers"

    @classmethod
    def _learn(cls, seen: Observed, protection: Protection) -> dict[str, Any]:
        listing = _listing(seen)
        answers = listing.split(seen.present)
        codes, distinct = pd.factorize(answers)
        kept = protection.rows(answers.index.to_numpy()).is_common(codes, len(distinct))
        kept &= ~(distinct.str.contains(CONTACT) & protection.on)
        is_rare = ~kept[codes]
        answers = answers.mask(is_rare, _other(answers))
        labels, is_ordered = _order(answers)
        rows = answers.value_counts()[labels].to_numpy()
        flagged = np.sort(np.argsort(-rows, kind="stable")[:MAX_FLAGS])
        others = (~answers.isin(labels[flagged])).groupby(level=0).sum()
        slots = min(MAX_SLOTS, max(1, int(others.quantile(0.98)))) if len(labels) > MAX_FLAGS else 0
        is_lone = ~labels.isin(answers[answers.index.duplicated(keep=False)])
        domain = Answers(
            labels=labels.tolist(),
            weights=rows.tolist(),
            flagged=flagged.tolist(),
            slots=slots,
            lone=np.flatnonzero(is_lone).tolist(),
            is_ordered=is_ordered,
        )
        if listing.brackets:
            in_brackets = seen.present.str.strip().str.startswith(listing.brackets[0]).to_numpy(bool)[answers.index]
            listing.bare = labels[is_lone & ~labels.isin(answers[in_brackets])].tolist()
        note = f"rare answers become {OTHER!r} ({is_rare.sum():,} of {len(is_rare):,})" if is_rare.any() else ""
        return {"listing": listing, "domain": domain, "protection": note, "lost": is_rare.mean() if len(codes) else 0}

    @cached_property
    def _unflagged(self) -> np.ndarray:
        return np.setdiff1d(np.arange(len(self.domain.labels)), self.domain.flagged)

    def _fields(self) -> list[Field]:
        labels = self.domain.labels
        flags = [Field(f"{self.name} {labels[at]}", 2, ["no", "yes"].copy) for at in self.domain.flagged]
        more = ["none", *(labels[at] for at in self._unflagged)]
        slots = [Field(f"{self.name} {at + 1}", len(more), more.copy) for at in range(self.domain.slots)]
        return flags + slots or [Field(str(self.name), 1, ["none"].copy)]

    def _encode(self, values: pd.Series) -> list[np.ndarray]:
        cell, cells = pd.factorize(values)
        answers, labels = self.listing.split(pd.Series(cells)), pd.Index(self.domain.labels, dtype="str")
        places = labels.get_indexer(answers.where(answers.isin(labels), _other(labels.to_series())))
        given = pd.DataFrame({"cell": answers.index, "label": places}).drop_duplicates()
        codes = np.zeros((len(self.fields), len(cells)), int)
        flag = pd.Index(self.domain.flagged).get_indexer(given.label)
        codes[flag[flag >= 0], given.cell[flag >= 0]] = 1
        more = given[(flag < 0) & (given.label >= 0)].sample(frac=1, random_state=0)  # no answer is cut off more often
        slot = more.groupby("cell").cumcount()
        more, slot = more[slot < self.domain.slots], slot[slot < self.domain.slots]
        codes[len(self.domain.flagged) + slot, more.cell] = 1 + np.searchsorted(self._unflagged, more.label)
        return [*codes[:, cell]]

    def _decode(self, codes: np.ndarray, draw: Draw) -> pd.Series:
        domain, flags = self.domain, len(self.domain.flagged)
        none = len(domain.labels)
        places = np.c_[np.where(codes[:, :flags], domain.flagged, none), np.r_[none, self._unflagged][codes[:, flags:]]]
        is_lone = np.isin(places, domain.lone)
        is_first_lone = is_lone & (is_lone.cumsum(1) == 1) & (is_lone | (places == none)).all(1, keepdims=True)
        places[is_lone & ~is_first_lone] = none
        is_empty = (places == none).all(1)
        if domain.labels and not self.listing.brackets:  # without them, a cell with no answer would be missing
            places[is_empty, 0] = draw.rng.choice(
                none, is_empty.sum(), p=np.divide(domain.weights, sum(domain.weights))
            )
        places = np.sort(places, 1) if domain.is_ordered else draw.rng.permuted(places, axis=1)
        sets, which = np.unique(places, axis=0, return_inverse=True)
        cells = [
            self.listing.join([domain.labels[at] for at in dict.fromkeys(each) if at < none]) for each in sets.tolist()
        ]
        return pd.Series(pd.array(cells, "str")[which])

    def permits(self, values: pd.Series) -> np.ndarray:
        answers = self.listing.split(values.fillna(""))
        return ~np.isin(np.arange(len(values)), answers.index[~answers.isin(self.domain.labels)])

    def extent(self) -> str:
        return f"its cells list some of {open_list(map(repr, self.domain.labels))}, and {super().extent()}"


def _listing(seen: Observed) -> Listing:
    """The first separator that is in nearly as many cells as any."""

    def share_with(mark: str) -> float:
        return seen.share(lambda cell: mark in re.sub(PARENTHESES, "", cell))

    def share_within(pair: str) -> float:
        return seen.share(lambda cell: cell[:1] + cell[-1:] == pair)

    shares = {mark: share_with(mark) for mark in SEPARATORS}
    separator = next(mark for mark in SEPARATORS if shares[mark] >= 0.7 * max(shares.values()))
    brackets = [pair for pair in BRACKETS if share_within(pair) > 0.8]
    return Listing(separator=separator, brackets="".join(brackets))


def _other(answers: pd.Series) -> str:
    """The stand-in for rare answers, in quotes if the others are."""
    quote = next((mark for mark in "'\"" if answers.str.startswith(mark).mean() > 0.5), "")
    return quote + OTHER + quote


def _order(answers: pd.Series) -> tuple[pd.Index, bool]:
    """The order in which the answers are mostly written, and whether nearly all cells follow it."""
    codes, labels = pd.factorize(answers, sort=True)
    cell = answers.index.to_numpy()
    first = np.flatnonzero(cell[:-1] == cell[1:])
    pairs, counts = np.unique(np.c_[codes[first], codes[first + 1]], axis=0, return_counts=True)
    # Next comes the answer for which the fewest of those left have to wait.
    order, left = [], np.ones(len(labels), bool)
    is_sorted = counts[pairs[:, 0] <= pairs[:, 1]].sum() >= 0.98 * counts.sum()
    while left.any() and not is_sorted:
        live = counts * left[pairs].all(1)
        after, before = (np.bincount(pairs[:, side], live, len(labels)) for side in (1, 0))
        order.append(int(np.where(left, after / (after + before + 1), np.inf).argmin()))
        left[order[-1]] = False
    rank = np.argsort(order) if order else np.arange(len(labels))
    return labels[rank.argsort()], bool(counts[rank[pairs[:, 0]] <= rank[pairs[:, 1]]].sum() >= 0.8 * counts.sum())
