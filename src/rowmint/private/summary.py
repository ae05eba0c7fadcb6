"""What a private fit tells its user. All of it follows from noisy answers and from what is public."""

import logging

from rowmint.privacy.accountant import sigma_for
from rowmint.privacy.budget import Guarantee
from rowmint.schema import Schema
from rowmint.table.metadata import MUCH_LOST
from rowmint.wording import counted_list

# Rows for each sigma of noise, were the whole budget shared evenly among the columns. Below it little is left but
# the commonest values.
ENOUGH_SIGNAL = 100
MOST_NAMED = 6
WAYS_OUT = "Raise --epsilon, leave columns out with --drop, or declare what is public with --bounds and --keep."

log = logging.getLogger("rowmint")


def announce(schema: Schema, guarantee: Guarantee, rows_read: float) -> None:
    log.info("%s. --entity changes that.", guarantee.people(schema.entity))
    for line in guarantee.describe():
        log.info("%s", line)
    signal = rows_read / sigma_for(guarantee.rows_per_person, guarantee.rho / len(schema.columns))
    if signal < ENOUGH_SIGNAL:
        log.warning(
            "The table is too small for epsilon %g: by a noisy count, it has about %s of the people that it needs. "
            "The output is private, but much of it is noise. %s",
            *(guarantee.epsilon, f"{signal / ENOUGH_SIGNAL:.0%}", WAYS_OUT),
        )
    if lossy := sorted((each for each in schema.columns if each.lost > MUCH_LOST), key=lambda each: -each.lost):
        named = counted_list((f"{each.name!r} ({each.lost:.0%})" for each in lossy), MOST_NAMED)
        log.warning("Noise hides many of the values of %s.%s", named, f" {WAYS_OUT}" if signal >= ENOUGH_SIGNAL else "")
