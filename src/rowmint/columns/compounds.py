"""Codes that are made of several numbers, such as the blood pressure 120/80, the range 55-75 or the day 4-26."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from rowmint.privacy import Protection

DIGITS = re.compile(r"[0-9]+")
MOST_PARTS, MOST_DIGITS = 4, 4  # more make an identifier, whose parts measure nothing
ORDERED = 0.95  # of the real codes must have two neighbours in one order, for invented ones to keep it


def like_real(invented: pd.Series, real: pd.Series, protection: Protection, rng: np.random.Generator) -> pd.Series:
    """Invented codes with each number moved into the range of its real ones. Empty where that cannot be done."""
    real_frames = _frames(real)
    is_common = Protection(2 * protection.min_holders, protection.person).common_rows(real_frames.to_numpy())
    real_rows = real_frames.groupby(real_frames.where(is_common & (real_frames != ""))).indices
    if not real_rows:
        return invented
    moved, frames = invented.to_numpy(object, copy=True), _frames(invented)
    for frame, places in frames.groupby(frames.where(frames.isin(real_rows))).indices.items():
        parts, rows = _parts(moved[places]), real_rows[frame]
        numbers, is_fit = _moved(parts, _parts(real.array[rows]).astype(int), protection.rows(rows), rng)
        parts = np.strings.zfill(numbers.astype(str), np.strings.str_len(parts))
        template = frame.replace("%", "%%").replace("\t", "%s")
        moved[places] = [template % tuple(each) if fit else "" for each, fit in zip(parts, is_fit)]
    return pd.Series(moved, invented.index, "str")


def _moved(
    parts: np.ndarray, real: np.ndarray, protection: Protection, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """(codes, parts) numbers of the same lengths, and (codes,) which are now like the real ones."""
    numbers, lengths = parts.astype(int), np.strings.str_len(parts)
    low, high = (
        sign * np.array([protection.highest(sign * each, protection.min_holders)[-1] for each in real.T])
        for sign in (-1, 1)
    )
    can_be_padded = np.strings.startswith(parts, "0") | (lengths == 1)
    low, high = np.maximum(low, np.where(can_be_padded, 0, 10 ** (lengths - 1))), np.minimum(high, 10**lengths - 1)
    numbers = np.where((low <= numbers) & (numbers <= high), numbers, rng.integers(low, np.maximum(low, high) + 1))
    is_fit = (low <= high).all(1)
    for sign in (-1, 1):
        is_ordered = (sign * np.diff(real) >= 0).mean(0) >= ORDERED
        is_fit &= (sign * np.diff(numbers) >= 0)[:, is_ordered].all(1)
    return numbers, is_fit


def _frames(codes: pd.Series) -> pd.Series:
    """What stands around each compound's numbers, with a tab for each of those. Empty for any other code."""
    frames = codes.str.replace(DIGITS.pattern, "\t", regex=True)
    is_other = codes.str.contains(rf"[0-9]{{{MOST_DIGITS + 1}}}|\t")
    return frames.where(frames.str.count("\t").between(2, MOST_PARTS) & ~is_other, "").reset_index(drop=True)


def _parts(codes: Iterable[str]) -> np.ndarray:
    """(codes, parts) as text"""
    return np.array([DIGITS.findall(code) for code in codes])
