"""Identifiers that are a number, perhaps after a few common characters."""

import re
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel

from rowmint.columns.keyed_random import pick
from rowmint.columns.observed import InTable, Observed
from rowmint.columns.patterns.vacancy import Stretch, Vacancy, count_through, free_stretches
from rowmint.columns.scale import EXACT
from rowmint.columns.witnesses import common_variants

MAX_HEAD_DIGITS = 4  # a year; more may be somebody's number
DENSE = 0.1  # real numbers that fill more of their range were counted out, and new ones go on after them
SPARE = 4  # the real range is used only if it has room for this many times the real values


class Serial(BaseModel):
    """Numbers come from the vacancy among the real ones while it lasts, and then from the stretches above them."""

    type: Literal["serial"] = "serial"
    heads: list[str]
    width: int  # zero-padded to this
    vacancy: Vacancy | None
    stretches: list[Stretch]

    @classmethod
    def fit(cls, seen: InTable, sample: pd.Series, min_holders: int) -> "Serial | None":
        heads, width = [""], 0
        if seen.is_text:
            fronts, digits = _split(sample)
            heads = _without_identifiers(common_variants(fronts, min_holders), seen.taken) or heads
            fitting = fronts.isin(heads) & digits.str.len().between(1, 18)
            has_ending = len(sample) >= 4 * min_holders and digits.str[-2:].value_counts(normalize=True).max() > 0.9
            if fitting.mean() < 0.9 or has_ending:
                return None
            sample = digits[fitting]
            if sample.str.startswith("0").sum() >= min_holders:
                width = int(sample.str.len().mode().iloc[0])
        own = _numbers(sample.str.lstrip("-"))
        taken = _taken_numbers(seen.taken, heads)
        # The range is that of all but the few most extreme people, with round ends.
        trim = min(min_holders - 1, (len(own) - 1) // 2)
        low, high = (int(own[trim]), int(own[-1 - trim])) if len(own) else (1, 1)
        length, step = max(width, len(str(high))), 10 ** max(1, len(str(high - low)) - 1)
        top = _top(seen)
        widened = top if seen.values.dtype.kind == "f" else max(top, 2**63 - 1)
        stretches = free_stretches(taken, length, step, widened, padded=bool(width))
        vacancy = None
        if seen.cardinality <= DENSE * (high - low):
            floor, ceiling = 0 if width else 10 ** (len(str(low)) - 1), min(10**length, top)
            ranges = [(max(floor, low // step * step), min(ceiling, (high // step + 1) * step)), (floor, ceiling)]
            vacancies = (Vacancy.fit(taken, *ends) for ends in ranges if ends[0] < ends[1])
            vacancy = next((each for each in vacancies if each.room >= SPARE * seen.cardinality), None)
        if vacancy:  # which may reach into the stretches
            stretches = [(start, size) for start, size in stretches if start >= 10**length or start + size <= floor]
        return cls(heads=heads, width=width, vacancy=vacancy, stretches=stretches)

    def values(self, holders: np.ndarray, key: int, as_text: bool) -> pd.Series:
        room = self.vacancy.room if self.vacancy else 0
        numbers = count_through(self.stretches, holders - room)
        if self.vacancy:
            numbers = np.where(holders < room, self.vacancy.take(holders, key), numbers)
        if not as_text:
            return pd.Series(pd.array(numbers.view("int64") if numbers.max(initial=0) < 2**63 else numbers))
        digits = pd.Series(numbers, dtype="uint64[pyarrow]").astype("str").str.zfill(self.width)
        return pd.Series(pick(self.heads, holders, key), dtype="str") + digits


def _split(values: pd.Series) -> tuple[pd.Series, pd.Series]:
    """What comes before each value's last digits, and those digits."""
    return values.str.rstrip("0123456789"), values.str.replace(r"(?s)^.*[^0-9]", "", regex=True)


def _numbers(digits: pd.Series) -> np.ndarray:
    """The distinct numbers that fit 64 bits, sorted."""
    digits = digits.str.lstrip("0").str.zfill(20)
    return np.unique(
        digits[(digits.str.len() == 20) & (digits < str(2**64))].astype("uint64[pyarrow]").to_numpy("uint64")
    )


def _taken_numbers(taken: pd.Series, heads: list[str]) -> np.ndarray:
    """The numbers with which a value would be a real identifier, or end in one."""
    fronts, digits = _split(taken)
    endings = {head[cut:] for head in heads for cut in range(len(head) + 1)} | {"-"}
    return _numbers(digits[fronts.isin(endings) & (digits != "")])


def _without_identifiers(heads: list[str], taken: pd.Series) -> list[str]:
    """The heads that neither have a real identifier in them nor could."""
    parts = {
        head: {head[start:end] for start in _edges(head) for end in _edges(head) if end - start > 2}
        for head in set(heads)
    }
    real = set(taken[taken.isin(set().union(*parts.values()))])
    real = {part for part in real if not re.fullmatch(r"(19|20)\d\d", part)}
    return [head for head in heads if sum(map(str.isdigit, head)) <= MAX_HEAD_DIGITS and real.isdisjoint(parts[head])]


def _edges(head: str) -> list[int]:
    """Where runs of letters or of digits start and end."""
    return [edge for run in re.finditer(r"\d+|[^\W\d_]+", head[:64]) for edge in run.span()]


def _top(seen: Observed) -> int:
    """The highest whole number that the column's type holds exactly."""
    if seen.is_text:
        return 2**63 - 1
    held = seen.dtype if seen.dtype.kind in "iu" else seen.values.dtype
    if held.kind in "iu":
        return int(np.iinfo(getattr(held, "numpy_dtype", held)).max)
    return EXACT
