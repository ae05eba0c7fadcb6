"""Sentinels: numbers such as -1, 999 or 0 that stand for "unknown" or "never", and are no part of a scale."""

import re

import numpy as np

from rowmint.columns.observed import Ranked
from rowmint.privacy import Protection

MAX_SENTINELS = 4  # at either end: a survey may use -9, -8, -7 and -1
FEW_VALUES = 12  # a scale with no more values than this is a rating or a small count, whose steps say little
MIN_CROWDS = 4  # times `min_holders` people must have other values, or a scale of their own could not hide them
NINES = re.compile(r"9+[5-9]|8{2,}|7{2,}|9+\.9+")
NOTHING = re.compile(r"-?0|-\d+|-9+\.9+")


def find_sentinels(values: Ranked, protection: Protection) -> list[int | float]:
    """The common values at either end that are of the kind people choose as codes, and stand apart from the rest."""
    codes, distinct = values
    counts = np.bincount(codes)
    is_common = protection.is_common(codes, len(distinct)) & (counts > 1)
    numbers = distinct.astype(float)

    highest = zip(numbers[::-1][:MAX_SENTINELS], is_common[::-1])
    high = _leading([common and bool(NINES.fullmatch(f"{number:.15g}")) for number, common in highest])
    while high and not _stands_above(numbers, counts, len(numbers) - high):
        high -= 1
    end = len(numbers) - high

    lowest = zip(numbers[:end][:MAX_SENTINELS], is_common)
    low = _leading([common and bool(NOTHING.fullmatch(f"{number:.15g}")) for number, common in lowest])
    while low and not _stands_below(numbers[:end], counts[:end], low):
        low -= 1
    others = (codes >= low) & (codes < end)
    if protection.people_in(others) < MIN_CROWDS * protection.min_holders:
        return []
    return [*distinct[:low].tolist(), *distinct[end:].tolist()]


def _leading(flags: list[bool]) -> int:
    return [*flags, False].index(False)


def _stands_above(numbers: np.ndarray, counts: np.ndarray, cut: int) -> bool:
    """Whether the numbers from `cut` on are far above those before it."""
    return cut > 1 and numbers[cut] - numbers[cut - 1] > _margin(-numbers[:cut][::-1], counts[:cut][::-1])


def _stands_below(numbers: np.ndarray, counts: np.ndarray, cut: int) -> bool:
    """Whether the numbers before `cut` are far below the rest, or are a heap of negative ones under counts."""
    rest, last = numbers[cut:], numbers[cut - 1]
    if len(rest) < 2:
        return False
    is_heap = counts[cut - 1] > 2 * counts[cut] or rest[0] > 0
    if last < 0 <= rest[0] and len(rest) > FEW_VALUES and is_heap:
        return True
    return rest[0] - last > _margin(rest, counts[cut:])


def _margin(numbers: np.ndarray, counts: np.ndarray) -> float:
    """How far below some rising numbers a value must be, to be no natural part of them."""
    if len(numbers) <= FEW_VALUES:
        return numbers[-1] - numbers[0] + np.diff(numbers).min()
    tenth = numbers[np.searchsorted(counts.cumsum(), counts.sum() / 10)]
    return max(tenth - numbers[0], numbers[FEW_VALUES // 2] - numbers[0])
