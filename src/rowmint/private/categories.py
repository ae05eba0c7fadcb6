"""A category's labels and their shares."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from rowmint.columns import Name
from rowmint.columns.category import OTHER, Categories, Category, can_hold_other
from rowmint.columns.personal import CONTACT
from rowmint.errors import RowmintError
from rowmint.privacy.budget import Noisy, Purpose
from rowmint.private.measured import Measured, has_missing
from rowmint.private.public import NOISY, Public
from rowmint.private.survey import Survey

OTHER_SIGMAS = 3  # unlisted values get a label of their own from this many


def declared_labels(public: Public, given: Sequence[Any]) -> pd.Series:
    labels = public.parse(pd.Series([str(each) for each in given], dtype="str"))
    if labels.hasnans or labels.empty:
        raise RowmintError(f"The categories of {public.name!r} must be a list of values in the column's format.")
    return labels


def common_values(
    values: dict[Name, pd.Series], survey: Survey, rho: float, delta: float, purpose: Purpose
) -> dict[Name, pd.Series]:
    words = {name: _words(each) for name, each in values.items()}
    labels = {}
    for name, found in survey.common_words(words, rho, delta, purpose).items():
        is_text = values[name].dtype.kind not in "iuf"
        labels[name] = pd.Series([each for each in found if not (is_text and re.search(CONTACT, each))], dtype="str")
        labels[name] = labels[name] if is_text else pd.to_numeric(labels[name], dtype_backend="numpy_nullable")
    return labels


def measure_category(
    public: Public, values: pd.Series, labels: pd.Series, may_add_other: bool, survey: Survey, rho: float
) -> Measured:
    dtype = public.plain_dtype
    listed = pd.Index(labels.astype(dtype).unique()).sort_values()
    places = listed.get_indexer(values)
    codes = np.select([values.isna(), places < 0], [len(listed) + 1, len(listed)], places)
    census = survey.histogram(codes, len(listed) + 2, rho, "shares", public.name)

    counts, unlisted = census.counts[:-2].copy(), census.counts[-2]
    domain = Categories(dtype=str(dtype), labels=listed.tolist())
    is_lossy = unlisted > OTHER_SIGMAS * census.sigma
    holds_other = can_hold_other(public.form)
    if holds_other and OTHER in domain.labels:
        counts[domain.labels.index(OTHER)] += unlisted
    elif holds_other and is_lossy and (may_add_other or listed.empty):
        domain.labels, counts = [*domain.labels, OTHER], np.append(counts, unlisted)
    if not domain.labels:
        return Measured.empty(public, census, "--keep says that their list is public")
    if getattr(public.dtype, "ordered", False):
        levels = public.parse(pd.Series(public.dtype.categories))
        domain.levels = levels[levels.isin(listed)].tolist()

    column = Category(**public.attributes(has_missing(census)), domain=domain, protection=NOISY)
    if is_lossy:
        column.lost = float(np.clip(unlisted / (unlisted + census.counts[:-2].clip(0).sum()), 0, 1))
        outcome = f"become {OTHER!r}" if OTHER in domain.labels else "are left out"
        column.protection = f"values that too few people hold for this epsilon {outcome}"
    return Measured.of(column, [Noisy(counts, census.sigma)], census)


def _words(values: pd.Series) -> pd.Series:
    """One text for each value."""
    if values.dtype.kind not in "iuf":
        return values
    codes, distinct = pd.factorize(values)
    words = [str(int(each)) if each % 1 == 0 and abs(each) < 2**64 else repr(float(each)) for each in distinct]
    return pd.Series(pd.array(words, dtype="str").take(codes, allow_fill=True))
