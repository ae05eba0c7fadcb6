"""Categories, booleans and codes."""

import re
from functools import cached_property
from itertools import chain, compress
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel

from rowmint.columns.base import UNKNOWN, Column, Draw, Field
from rowmint.columns.codes import are_acronyms
from rowmint.columns.forms import AnyForm, BooleanForm, NumberForm
from rowmint.columns.forms.words import Words
from rowmint.columns.masks import MAX_LENGTH, Mask, bare_mask, find_masks, match_masks
from rowmint.columns.observed import Observed
from rowmint.columns.personal import CONTACT
from rowmint.columns.scale import nearest_among
from rowmint.columns.stand_ins import ANY, invented_codes, invented_labels, match_keywords
from rowmint.errors import RowmintError
from rowmint.privacy import Protection
from rowmint.sources.cells import to_arrow
from rowmint.wording import open_list

OTHER = "Other"
NO_OTHER = ("interval", "period")  # dtypes that are read as text but cannot hold it
MAX_CLASSES = 20
MAX_CATEGORIES = 1_000_000
MIN_RARE, MIN_RARE_SHARE = 10, 0.01  # distinct rare labels, and their share of the rows, in an open list


def can_hold_other(form: AnyForm) -> bool:
    return form.type == "text" and not form.dtype.startswith(NO_OTHER)


def has_few_classes(seen: Observed) -> bool:
    return seen.is_target and seen.cardinality <= MAX_CLASSES and seen.uniqueness <= 0.5


Label = str | int | float


class Categories(BaseModel):
    """A domain of listed values. Its codes are the labels, and then the groups that rare values fall into."""

    dtype: str  # of the labels as plain values
    labels: list[Label]
    masks: list[Mask] = []  # the groups of codes
    keywords: list[str] = []  # the groups of words
    stand_ins: list[list[str]] = []  # what is written for each group
    is_code: bool = False
    levels: list[Label] | None = None  # of an ordered pandas categorical

    @classmethod
    def measure(cls, seen: Observed, protection: Protection) -> tuple["Categories", np.ndarray]:
        """The domain of the present values, and which of them are too rare to be in it."""
        codes, distinct = seen.ranked.codes, pd.Index(seen.ranked.distinct, dtype=seen.values.dtype)
        if len(distinct) > MAX_CATEGORIES:
            raise RowmintError(
                f"The column {seen.name!r} has over {MAX_CATEGORIES:,} categories. Make it an identifier or text."
            )
        kept = protection.is_common(codes, len(distinct))
        if protection.on and seen.is_text:
            kept &= ~Words(to_arrow(distinct)).contain(CONTACT)
        labels, is_rare = distinct[kept].tolist(), ~kept[codes]
        is_code = _is_code(seen) and not (labels and has_few_classes(seen))  # a new class would be no class at all
        domain = cls(dtype=str(seen.values.dtype), labels=labels, is_code=is_code)
        if getattr(seen.dtype, "ordered", False):
            levels = seen.form.parse(pd.Series(seen.dtype.categories))
            domain.levels = levels[~levels.isin(distinct[~kept])].tolist()
        if is_rare.any() and is_code:
            domain._add_codes(_as_text(seen.present[is_rare]), _as_text(distinct[kept]), protection.rows(is_rare))
        elif is_rare.any() and can_hold_other(seen.form):
            domain._add_labels(seen, is_rare, protection)
        elif is_rare.any() and not labels:
            raise RowmintError(f"Every value of {seen.name!r} is too rare to keep as a category. Give it another kind.")
        return domain, is_rare

    def _add_codes(self, rare: pd.Series, common: pd.Series, protection: Protection) -> None:
        masks = find_masks(rare, protection) or ([] if self.labels else [bare_mask(rare)])
        pools = invented_codes(masks, rare, common, protection) if masks else []
        self.masks, self.stand_ins = list(compress(masks, pools)), list(filter(None, pools))

    def _add_labels(self, seen: Observed, is_rare: np.ndarray, protection: Protection) -> None:
        """A closed list with a few odd answers keeps "Other", as a form would. An open one gets invented labels."""
        is_open = len(np.unique(seen.ranked.codes[is_rare])) >= MIN_RARE and is_rare.mean() >= MIN_RARE_SHARE
        if is_open and not seen.is_target and self.levels is None:
            pools = invented_labels(seen, is_rare, protection)
            self.keywords, self.stand_ins = list(pools), list(pools.values())
        if ANY not in self.keywords and OTHER not in self.labels:
            self.labels.append(OTHER)

    @property
    def fate_of_rare(self) -> str:
        if self.stand_ins:
            return "invented codes" if self.is_code else "invented labels"
        return repr(OTHER) if OTHER in self.labels else "the nearest common " + ("code" if self.is_code else "value")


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
        return f"{seen.cardinality:,} distinct " + ("codes" if _is_code(seen) else "values")

    @classmethod
    def _learn(cls, seen: Observed, protection: Protection) -> dict[str, Any]:
        domain, is_rare = Categories.measure(seen, protection)
        if not is_rare.any():
            return {"domain": domain}
        note = f"rare values become {domain.fate_of_rare} ({is_rare.sum():,} of {len(is_rare):,} rows)"
        return {"domain": domain, "protection": note, "lost": is_rare.mean()}

    @cached_property
    def _labels(self) -> pd.Index:
        return pd.Index(self.domain.labels, dtype=self.domain.dtype)

    @cached_property
    def written(self) -> pd.Index:
        """Every value that the column can write, in the order of their codes."""
        stand_ins = pd.Index([*chain.from_iterable(self.domain.stand_ins)], dtype="str")
        return self._labels.append(stand_ins.astype(self.domain.dtype))

    @cached_property
    def _sizes(self) -> np.ndarray:
        """How many values each code has."""
        return np.array([1] * len(self._labels) + [len(pool) for pool in self.domain.stand_ins], int)

    @cached_property
    def _words(self) -> pd.Series:
        """Each code's text. The free places of a mask are #, and a keyword has ... for the words around it."""
        groups = [prefix + re.sub("[91Aa]", "#", shape) for prefix, shape in self.domain.masks]
        groups += [f"{keyword}..." for keyword in self.domain.keywords]
        labels = self.form.words(pd.Series(self._labels)).astype("str")
        return pd.concat([labels, pd.Series(groups, dtype="str")], ignore_index=True)

    def _fields(self) -> list[Field]:
        return [Field(str(self.name), len(self._sizes), lambda: self._words.tolist())]

    def _encode(self, values: pd.Series) -> list[np.ndarray]:
        places, distinct = pd.factorize(values)
        codes = self._labels.get_indexer(distinct)
        if (codes < 0).any():
            codes[codes < 0] = self._unlisted_codes(pd.Series(distinct[codes < 0]))
        return [codes[places]]

    def _unlisted_codes(self, values: pd.Series) -> np.ndarray:
        """The codes of values that are not among the labels."""
        labels = self.domain.labels
        if self.domain.is_code or self.form.dtype.startswith(NO_OTHER):
            text = _as_text(values)
            masked = match_masks(text, self.domain.masks)
            words = np.array([*_as_text(pd.Series(self._labels)), *("".join(mask) for mask in self.domain.masks)], str)
            return np.where(masked >= 0, len(labels) + masked, _nearest_by_prefix(text.to_numpy(str), words))
        if self.form.type != "text" and labels:
            return nearest_among(self._labels.to_numpy(float), values.to_numpy(float))
        group = match_keywords(values, self.domain.keywords) if self.domain.keywords else np.full(len(values), -1)
        return np.where(group >= 0, len(labels) + group, labels.index(OTHER) if OTHER in labels else UNKNOWN)

    def _decode(self, codes: np.ndarray, draw: Draw) -> pd.Series:
        turns = draw.rng.integers(2**62, size=len(codes)) if self.domain.stand_ins else 0
        return self._at(codes[:, 0], turns)

    def in_turn(self, codes: np.ndarray) -> pd.Series:
        """The values of some codes, with no stand-in repeated before all of its group have had their turn."""
        return self._at(codes, pd.Series(codes).groupby(codes).cumcount().to_numpy())

    def _at(self, codes: np.ndarray, turns: np.ndarray | int) -> pd.Series:
        """A code past the last is a missing value."""
        starts, sizes = np.r_[self._sizes.cumsum() - self._sizes, -1], np.r_[self._sizes, 1]
        return pd.Series(self.written.array.take(starts[codes] + turns % sizes[codes], allow_fill=True))

    def permits(self, values: pd.Series) -> np.ndarray:
        return values.isin(self._labels).to_numpy(bool)

    def extent(self) -> str:
        return f"its values are {open_list(map(repr, self._words)) or 'none'}, and {super().extent()}"

    @property
    def is_listed(self) -> bool:
        return not self.domain.stand_ins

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
    if are_acronyms(seen) and len(seen.examples[0]) > 2:  # two letters are a state's, for which others would not pass
        return True
    return seen.share(_has_shape_of_code) > 0.8


def _has_shape_of_code(word: str) -> bool:
    return bool(re.search(r"\d", word)) and not re.search("[a-z]{3}|@", word) and len(word) <= MAX_LENGTH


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
