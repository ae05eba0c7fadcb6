"""Fresh, unique values that look like the real ones and are none of them."""

from rowmint.columns.observed import InTable, Observed
from rowmint.columns.patterns.serial import Serial
from rowmint.columns.patterns.template import Template
from rowmint.columns.witnesses import witnesses
from rowmint.privacy import Protection


def fit_pattern(seen: Observed, protection: Protection) -> Serial | Template:
    seen = InTable.of(seen)
    sample = witnesses(seen, protection)
    return Serial.fit(seen, sample, protection.min_holders) or Template.fit(seen, sample, protection.min_holders)


__all__ = ["Serial", "Template", "fit_pattern"]
