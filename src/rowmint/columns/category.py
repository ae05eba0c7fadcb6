"""Categories, booleans and codes."""

import re
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel

from rowmint.columns.base import UNKNOWN, Column, Draw, Field, Observed
from rowmint.columns.forms import BooleanForm, NumberForm
from rowmint.columns.masks import MAX_LENGTH, Mask, bare_mask, fill_masks, find_masks, match_masks
from rowmint.columns.personal import CONTACT
from rowmint.errors import RowmintError
from rowmint.privacy import Protection

OTHER = "Other"
NO_OTHER = ("interval", "period")  # dtypes that are read as text but cannot hold it
MAX_CLASSES = 20
MAX_CATEGORIES = 1_000_000


def has_few_classes(seen: Observed) -> bool:
    return seen.is_target and len(seen.distinct) <= MAX_CLASSES and seen.uniqueness <= 0.5


class Categories(BaseModel):
    """A domain of listed values. Its codes are the labels, then the masks that stand in for rare codes."""

    dtype: str  # of the labels as plain values
    labels: list[str | int | float]
    masks: list[Mask] = []
    is_code: bool = False
    levels: list[str | int | float] | None = None  # of an ordered pandas categorical


class Category(Column):
    readers = [BooleanForm, NumberForm]

    kind: Literal["category"] = "category"
    domain: Categories

    @classmethod
    def claim(cls, seen: Observed) -> str:
        if seen.present.empty:
            return "it has no values"
        if seen.form.type == "boolean":
            return "every value is true or false"
        return f"{len(seen.distinct):,} distinct " + ("codes" if _is_code(seen) else "values")

    @classmethod
    def _learn(cls, seen: Observed, protection: Protection) -> dict[str, Any]:
        codes, distinct = pd.factorize(seen.present, sort=True)
        if len(distinct) > MAX_CATEGORIES:
            raise RowmintError(
                f"The column {seen.name!r} has over {MAX_CATEGORIES:,} categories. Make it an identifier or text."
            )
        kept = protection.is_common(codes, len(distinct))
        if protection.on and seen.is_text:
            kept &= ~distinct.str.contains(CONTACT)
        labels, rare = distinct[kept].tolist(), ~kept[codes]
        is_code = _is_code(seen) and not (labels and has_few_classes(seen))  # a new class would be no class at all
        domain = Categories(dtype=str(seen.values.dtype), labels=labels, is_code=is_code)
        if getattr(seen.dtype, "ordered", False):
            levels = seen.form.parse(pd.Series(seen.dtype.categories))
            domain.levels = levels[~levels.isin(distinct[~kept])].tolist()
        if not rare.any():
            return {"domain": domain}

        if is_code:
            text = _as_text(seen.present[rare])
            domain.masks = find_masks(text, protection.rows(rare)) or ([] if labels else [bare_mask(text)])
            outcome = "invented codes" if domain.masks else "the nearest common code"
        elif seen.is_text and not seen.form.dtype.startswith(NO_OTHER):
            domain.labels += [] if OTHER in labels else [OTHER]
            outcome = repr(OTHER)
        elif labels:
            outcome = "the nearest common value"
        else:
            raise RowmintError(f"Every value of {seen.name!r} is too rare to keep as a category. Give it another kind.")
        note = f"rare values become {outcome} ({rare.sum():,} of {len(rare):,} rows)"
        return {"domain": domain, "protection": note, "lost": rare.mean()}

    @cached_property
    def _labels(self) -> pd.Index:
        return pd.Index(self.domain.labels, dtype=self.domain.dtype)

    @cached_property
    def _words(self) -> pd.Series:
        """Each code's text, with the free places of a mask as #."""
        masks = pd.Series([prefix + re.sub("[91Aa]", "#", shape) for prefix, shape in self.domain.masks], dtype="str")
        return pd.concat([self.form.words(pd.Series(self._labels)).astype("str"), masks], ignore_index=True)

    def _fields(self) -> list[Field]:
        return [Field(str(self.name), len(self.domain.labels) + len(self.domain.masks), lambda: self._words.tolist())]

    def _encode(self, values: pd.Series) -> list[np.ndarray]:
        places, distinct = pd.factorize(values)
        codes = self._labels.get_indexer(distinct)
        if (codes < 0).any():
            codes[codes < 0] = self._stand_ins(pd.Series(distinct[codes < 0]))
        return [codes[places]]

    def _stand_ins(self, values: pd.Series) -> np.ndarray:
        """The codes of values that are not among the labels."""
        if self.domain.is_code or self.form.dtype.startswith(NO_OTHER):
            text = _as_text(values)
            masked = match_masks(text, self.domain.masks)
            words = np.array([*_as_text(pd.Series(self._labels)), *("".join(mask) for mask in self.domain.masks)], str)
            return np.where(
                masked >= 0, len(self.domain.labels) + masked, _nearest_by_prefix(text.to_numpy(str), words)
            )
        if self.form.type != "text" and self.domain.labels:
            labels = self._labels.to_numpy(float)
            return np.searchsorted((labels[1:] + labels[:-1]) / 2, values.to_numpy(float))
        return np.full(len(values), self.domain.labels.index(OTHER) if OTHER in self.domain.labels else UNKNOWN)

    def _decode(self, codes: np.ndarray, draw: Draw) -> pd.Series:
        masked = codes[:, 0] >= len(self.domain.labels)
        values = pd.Series(self._labels.array.take(np.where(masked, -1, codes[:, 0]), allow_fill=True))
        if self.domain.masks and masked.any():
            invented = fill_masks(self.domain.masks, codes[masked, 0] - len(self.domain.labels), draw.rng)
            values[masked] = pd.array(invented, dtype="str").astype(self.domain.dtype)
        return values

    def permits(self, values: pd.Series) -> np.ndarray:
        return values.isin(self._labels).to_numpy(bool)

    def extent(self) -> str:
        some = ", ".join(map(repr, self._words[:12])) + ", ..." * (len(self._words) > 12)
        return f"its values are {some or 'none'}, and {super().extent()}"

    @property
    def is_listed(self) -> bool:
        return not self.domain.masks

    def restore(self, values: pd.Series) -> pd.Series:
        if not self.categorical:
            return super().restore(values)
        levels = pd.Series([*(self.domain.levels or []), *self.domain.labels], dtype=self.domain.dtype)
        levels = pd.concat([levels, values.dropna()]).drop_duplicates()
        dtype = pd.CategoricalDtype(pd.Index(self.form.restore(levels)), ordered=self.domain.levels is not None)
        return pd.Series(pd.Categorical.from_codes(pd.Index(levels).get_indexer(values), dtype=dtype), values.index)


def _is_code(seen: Observed) -> bool:
    """Codes have a pattern that invented ones can follow."""
    if getattr(seen.dtype, "ordered", False) or seen.form.dtype.startswith(NO_OTHER):
        return False
    if not seen.is_text:
        return seen.is_whole and not seen.present.empty and seen.present.abs().max() < 1e18
    return (
        seen.share(
            lambda word: re.search(r"\d", word) and not re.search("[a-z]{3}|@", word) and len(word) <= MAX_LENGTH
        )
        > 0.8
    )


def _as_text(values: pd.Series) -> pd.Series:
    return (values.astype("Int64") if values.dtype.kind == "f" and (values % 1 == 0).all() else values).astype("str")


def _nearest_by_prefix(words: np.ndarray, known: np.ndarray) -> np.ndarray:
    """For each word, the place of the known word that starts most like it."""
    order = known.argsort()
    after = np.searchsorted(known[order], words).clip(max=len(known) - 1)
    sides = order[np.stack([(after - 1).clip(0), after])]
    width = max(words.itemsize, known.itemsize) // 4
    letters, wanted = (each.astype(f"U{width}")[..., None].view("U1") for each in (known[sides], words))
    return sides[(letters == wanted).cumprod(-1).sum(-1).argmax(0), np.arange(len(words))]
