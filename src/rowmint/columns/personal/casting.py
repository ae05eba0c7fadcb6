"""Which personal columns describe the same person, in what language, and which column says that person's sex."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from rowmint.columns.base import Name
from rowmint.columns.lexicon import latin, words_of
from rowmint.columns.observed import Observed
from rowmint.columns.personal.name_evidence import UNSPACED
from rowmint.columns.personal.names import sex_of
from rowmint.columns.personal.persona import Persona, Sex, likeliest_locale
from rowmint.privacy import Protection

# The parts of a person that each kind of value shows. Two columns with the same part are of two people, unless their
# real values agree.
PARTS = {
    "name": {"first", "last"},
    "first name": {"first"},
    "last name": {"last"},
    "e-mail address": {"e-mail"},
    "user name": {"user"},
}
ROWS = 1000  # that are looked at
MAX_SEXES = 6  # distinct values of a column that may say the sex
MIN_GAP = 0.6  # between the shares of women's names under its values for women and for men
FEMALE, MALE = {"f", "female", "woman", "w"}, {"m", "male", "man"}


def group_by_person(columns: list[Observed], holds: dict[Name, str]) -> list[list[Observed]]:
    """Personal columns that have the same holders, as one group for each person that a row describes."""
    named = sorted(
        (seen for seen in columns if holds[seen.name] in PARTS), key=lambda seen: [*PARTS].index(holds[seen.name])
    )
    groups: list[list[Observed]] = []
    for seen in named:
        agreeing = [group for group in groups if any(_agree(seen, other) for other in group)]
        # Not agreeing with a full name, a first or last name is somebody else's.
        lacking = [
            group for group in groups if not any(PARTS[holds[seen.name]] & PARTS[holds[other.name]] for other in group)
        ]
        if not agreeing + lacking:
            groups.append([])
        (agreeing + lacking + groups[-1:])[0].append(seen)
    groups = groups or [[]]
    groups[0] += [seen for seen in columns if holds[seen.name] not in PARTS]
    return groups


def _agree(one: Observed, other: Observed) -> bool:
    """Whether in most rows a word of one value is in the other."""
    pairs = pd.concat([one.values, other.values], axis="columns").dropna()
    hits = []
    for pair in pairs.iloc[:: len(pairs) // 100 + 1].itertuples(index=False):
        left, right = (str(value).partition("@")[0] for value in pair)
        words = [[word for word in map(latin, words_of(value)) if len(word) > 1] for value in (left, right)]
        hits.append(any(word in "".join(words[1 - side]) for side in (0, 1) for word in words[side]))
    return sum(hits) > len(hits) / 2


def fit_persona(
    group: list[Observed], holds: dict[Name, str], learnt: Iterable[Observed], protection: Protection, salt: int
) -> Persona:
    """`learnt` are the columns that may say the sex."""
    named = [seen for seen in group if holds[seen.name] in PARTS]
    names = [seen for seen in named if holds[seen.name] in ("name", "first name", "last name")] or named
    words = [word for seen in names for value in seen.examples[:150] for word in _name_words(value)]
    persona = Persona(locale=likeliest_locale(words) if words else "en_US", salt=salt)
    firsts = [seen for seen in names if holds[seen.name] != "last name"]
    if not firsts:
        return persona
    rows = _one_row_each(firsts[0], protection)
    sexes = firsts[0].values.iloc[rows].map(lambda value: sex_of(value.partition("@")[0]))
    female = (sexes == "female").to_numpy()[sexes.notna()]
    rows = rows[sexes.notna()]
    if len(rows) >= 2 * protection.min_holders:
        persona.female_share = round(float(female.mean()), 1)
    candidates = [seen for seen in learnt if 2 <= seen.cardinality <= MAX_SEXES]
    found = [_sex_by_names(seen, rows, female, protection.min_holders) for seen in candidates]
    if not any(found) and not salt:
        found = [_sex_by_words(seen, protection) for seen in candidates]
    persona.sex = next(filter(None, found), None)
    return persona


def _name_words(value: str) -> list[str]:
    if UNSPACED.fullmatch(value) and len(value.split()) == 1:
        return [value, value[:1], value[1:], value[:2], value[2:]]
    return words_of(value.partition("@")[0])


def _one_row_each(seen: Observed, protection: Protection) -> np.ndarray:
    """Some rows that have a value, each of another person."""
    rows = np.flatnonzero(seen.is_present)
    if protection.person is not None:
        rows = rows[np.unique(protection.person[rows], return_index=True)[1]]
    return rows[:: len(rows) // ROWS + 1]


def _sex_by_names(seen: Observed, rows: np.ndarray, female: np.ndarray, min_holders: int) -> Sex | None:
    """In whatever language or code a column says the sex, the first names show it."""
    shares = pd.Series(female).groupby(seen.values.iloc[rows].reset_index(drop=True)).agg(["mean", "size"])
    shares = shares["mean"][shares["size"] >= max(min_holders, 5)]
    if len(shares) < 2 or shares.max() - shares.min() < MIN_GAP:
        return None
    women, men = (shares.index[(shares - end).abs() < 0.15].tolist() for end in (shares.max(), shares.min()))
    return Sex(column=seen.name, female=women, male=men)


def _sex_by_words(seen: Observed, protection: Protection) -> Sex | None:
    """For names that are too few or too unusual to show it."""
    if not seen.is_text:
        return None
    codes, values = pd.factorize(seen.present)
    values = values[protection.rows(seen.is_present).is_common(codes, len(values))]
    women, men = ([value for value in values if value.strip().lower() in words] for words in (FEMALE, MALE))
    is_sex = women and men and seen.present.isin(women + men).mean() > 0.8
    return Sex(column=seen.name, female=women, male=men) if is_sex else None
