"""The kind of column that holds personal values."""

import re
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from pydantic import Field as Tagged

from rowmint.columns.base import Draw
from rowmint.columns.invented import Invented
from rowmint.columns.keyed_random import salted
from rowmint.columns.observed import InTable, Observed
from rowmint.columns.patterns import Serial, Template, fit_pattern
from rowmint.columns.personal.addresses import Address
from rowmint.columns.personal.names import FullName
from rowmint.columns.personal.numbers import Numbers
from rowmint.columns.personal.online import Handle, IpAddress
from rowmint.columns.personal.persona import Persona
from rowmint.columns.personal.recognition import recognise, what_it_holds
from rowmint.columns.witnesses import witnesses
from rowmint.privacy import Protection, Reveals

NAME_PARTS = {"first name": "{first}", "last name": "{last}"}
CONTACTS = ("URL", "phone number", "IP address", "MAC address", "street address", "licence plate")
HANDLES = {"e-mail address": Handle.fit_email, "user name": Handle.fit_user_name, "URL": Handle.fit_url}
STRUCTURED = ("personal number", "card number", "IBAN", "phone number", "MAC address")

Maker = FullName | Handle | Address | IpAddress | Numbers | Serial | Template


@dataclass
class OfPersona(InTable):
    """A real column, with the invented person that it is to show a part of."""

    persona: Persona = field(default_factory=Persona)


class Personal(Invented):
    kind: Literal["personal"] = "personal"
    what: str
    case: Literal["lower", "upper"] | None = None
    persona: Persona = Persona()
    maker: Annotated[Maker, Tagged(discriminator="type")]

    @classmethod
    def claim(cls, seen: Observed) -> str | None:
        found = recognise(seen) if cls.can_hold(seen) else None
        return f"{found.how}: {found.what}" if found else None

    @classmethod
    def reveals(cls, seen: Observed) -> Reveals:
        what = what_it_holds(seen)
        return "name part" if what in NAME_PARTS else "contact" if what in CONTACTS else "person"

    @classmethod
    def _learn(cls, seen: Observed, protection: Protection) -> dict[str, Any]:
        what = what_it_holds(seen)
        persona = seen.persona if isinstance(seen, OfPersona) else Persona()
        cased = [value for value in seen.examples if re.search(r"[^\W\d_]", value)]
        upper, lower = (sum(map(test, cased)) > 0.8 * len(cased) for test in (str.isupper, str.islower))
        maker = _fit_maker(what, InTable.of(seen), protection, persona)
        # A pattern has its own case, and changing that could turn a fresh value into a real one.
        keeps_case = isinstance(maker, Serial | Template)
        return super()._learn(seen, protection) | {
            "what": what,
            "case": None if keeps_case else "upper" if upper else "lower" if lower else None,
            "persona": persona,
            "maker": maker,
            "protection": f"each {what} is invented",
        }

    def invent(self, holders: np.ndarray, draw: Draw) -> pd.Series:
        key = salted(draw.key, self.salt)
        if isinstance(self.maker, Numbers | Serial | Template):
            values = self.maker.values(holders, key, self.form.type == "text")
        else:
            people = self.persona.people(holders, draw, use_row=self.is_unique)
            made = (
                self.maker.values(people, key, draw.row)
                if isinstance(self.maker, Address)
                else self.maker.values(people, key)
            )
            values = pd.Series(made, dtype="str")
        return getattr(values.str, self.case)() if self.case else values


def _fit_maker(what: str, seen: InTable, protection: Protection, persona: Persona) -> Maker:
    sample, min_holders = witnesses(seen, protection).str.strip(), protection.min_holders
    if what in STRUCTURED:
        return Numbers.fit(what, seen, sample, min_holders, persona.locale[-2:]) or fit_pattern(seen, protection)
    if what in NAME_PARTS:
        return FullName.part(NAME_PARTS[what])
    if what in HANDLES:
        return HANDLES[what](seen, sample, min_holders)
    match what:
        case "name":
            return FullName.fit(sample, min_holders)
        case "street address":
            return Address.fit(sample, seen.learnt, min_holders)
        case "IP address":
            return IpAddress.fit(seen, sample, min_holders)
    return fit_pattern(seen, protection)
