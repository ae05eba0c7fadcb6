"""Identifiers, personal values and free text. Their makers are fitted on stand-ins, and never on a real value."""

import re
import string
from typing import Any

import numpy as np
import pandas as pd

from rowmint.columns import Column, Name, Observed
from rowmint.columns.holders import fit_invented
from rowmint.columns.identifier import Identifier
from rowmint.columns.invented import Invented
from rowmint.columns.lexicon import faker_for
from rowmint.columns.observed import as_text
from rowmint.columns.patterns import Serial, Template
from rowmint.columns.patterns.stencil import Stencil
from rowmint.columns.personal import Personal
from rowmint.privacy import Protection
from rowmint.privacy.budget import Noisy
from rowmint.private.measured import Measured, has_missing
from rowmint.private.public import Public
from rowmint.private.survey import Survey

STAND_INS = 200
# For what a personal column holds, the provider of Faker that makes one. The rest follow their noisy shapes.
PROVIDERS = {
    "name": "name",
    "first name": "first_name",
    "last name": "last_name",
    "e-mail address": "email",
    "user name": "user_name",
    "URL": "url",
    "IP address": "ipv4",
    "MAC address": "mac_address",
    "street address": "street_address",
    "phone number": "basic_phone_number",
    "card number": "credit_card_number",
    "IBAN": "iban",
}
SERIAL = r"[^0-9\x00-\x1f]{0,8}[0-9]{1,17}"
# In a shape, a control character stands for any character of an alphabet. A value takes the first that it fits.
ALPHABETS = {
    "\x01": string.digits,
    "\x02": string.digits + "abcdef",
    "\x03": string.digits + string.ascii_uppercase,
    "\x04": string.digits + string.ascii_letters,
}
DIGIT, MAX_SHAPE = "\x01", 64


def has_shape(public: Public) -> bool:
    return public.kind is Identifier or (public.kind is Personal and public.holds not in PROVIDERS)


def shapes_of(values: pd.Series) -> pd.Series:
    """Each value's punctuation and alphabet. Of a serial number, also the letters before it."""
    text = as_text(values.dropna()).str[:MAX_SHAPE].str.replace(r"[\x00-\x1f]", "", regex=True)
    shapes = text
    for symbol, alphabet in reversed(ALPHABETS.items()):
        fits = ~text.str.replace(f"[{alphabet}]", "", regex=True).str.contains("[0-9A-Za-z]")
        shapes = shapes.mask(fits, text.str.replace(f"[{alphabet}]", symbol, regex=True))
    return shapes.mask(text.str.fullmatch(SERIAL), text.str.replace("[0-9]", DIGIT, regex=True)).reindex(values.index)


def measure_invented(
    columns: list[Public], values: dict[Name, pd.Series], shapes: dict[Name, list[str]], survey: Survey, rho: float
) -> dict[Name, Measured]:
    """`shapes` has the common ones. All that is read here is how often each column is filled."""
    made = _from_stand_ins([each for each in columns if not has_shape(each)])
    measured: dict[Name, Measured] = {}
    for public in columns:
        census = survey.histogram(values[public.name].isna().to_numpy(int), 2, rho, "shares", public.name)
        attributes: dict[str, Any] = public.attributes(has_missing(census)) | {"salt": len(measured)}
        column: Column
        if public.name in made:
            column = made[public.name].once_each().model_copy(update=attributes)
            column.protection = "replaced with filler words" if not public.holds else column.protection
        else:
            pattern = _pattern(shapes[public.name], public.form.type == "text")
            column = Identifier(**attributes, repeats=[(1, 1)], pattern=pattern, protection="fresh values in its shape")
        measured[public.name] = Measured.of(column, [Noisy(census.counts[:1], census.sigma)], census)
    return measured


def _from_stand_ins(columns: list[Public]) -> dict[Name, Invented]:
    faker, table = faker_for("en_US"), {}
    for public in columns:
        make = getattr(faker, PROVIDERS.get(public.holds, "sentence"))
        values = pd.Series([make() for _ in range(STAND_INS)], dtype="str")
        if public.form.type != "text":
            values = values.str.replace(r"\D", "", regex=True).str[:18].astype("int64[pyarrow]").astype("Int64")
        table[public.name] = Observed(public.name, public.form, values, values.dtype)
    return fit_invented({each.name: each.kind for each in columns}, table, Protection())  # type: ignore[misc]


def _pattern(shapes: list[str], is_text: bool) -> Serial | Template:
    """Nothing may say which values are taken, so a serial number is a digit longer than any common one."""
    serials = [match for each in shapes if (match := re.fullmatch(f"([^\x00-\x1f]*)({DIGIT}+)", each))]
    if len(serials) == len(shapes) or not is_text:
        length = min(17, max((len(match[2]) for match in serials), default=8))
        heads = sorted({match[1] for match in serials if is_text}) or [""]
        return Serial(heads=heads, width=0, vacancy=None, stretches=[(10**length, 2**62)])
    stencils = [Stencil(places=[ALPHABETS.get(place, place) for place in each]) for each in shapes if each]
    return Template(stencils=stencils, slots=np.arange(len(stencils)).tolist())
