"""How many rows and people each batch has, and choosing whole people so that they add up to that."""

import math
from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np

from rowmint.errors import RowmintError
from rowmint.schema import Schema

BATCH_ROWS = 100_000
MIN_BATCH_PEOPLE, MAX_BATCH_ROWS = 400, 1_000_000  # each place in a history costs a fixed time, which people share
SWAP_ROUNDS, MIN_SWAPS = 60, 50_000  # a few long histories need many tries to add up, and are slow to draw again
LEEWAY = 0.05  # of a mean history; a swap may miss by so much, since the nearest miss can be a dead end


@dataclass(frozen=True)
class Quota:
    """Either count may be free. Identifiers are numbered from the starts, which no two batches' ranges share."""

    rows: int | None
    people: int | None
    first_row: int = 0
    first_person: int = 0
    room: int = 0  # the most rows that the batch may have

    @classmethod
    def asked(cls, schema: Schema, rows: int | None, people: int | None, scale: float | None) -> tuple["Quota", int]:
        """What the user's arguments come to, and how many rows that is likely to be."""
        if people is not None and not (isinstance(people, Integral) and people >= 0):
            raise RowmintError(f"The number of people must be a whole number, 0 or more; got {people!r}.")
        if scale is not None and not (isinstance(scale, Real) and 0 <= scale < math.inf):
            raise RowmintError(f"The scale must be a number, 0 or more; got {scale!r}.")
        if rows is None and people is None:
            times = 1 if scale is None else scale
            rows, people = round(times * schema.rows), round(times * schema.entity.count)
        elif scale is not None:
            raise RowmintError("Give a scale, or a number of rows or people, but not both.")
        return cls(rows, people), round((people or 0) * schema.rows / schema.entity.count) if rows is None else rows

    def split(self, rows_each: float, most_rows_each: int) -> list["Quota"]:
        """Batches of about equal size."""
        size = np.clip(MIN_BATCH_PEOPLE * rows_each, BATCH_ROWS, MAX_BATCH_ROWS)
        count = max(1, math.ceil((self.rows or (self.people or 0) * rows_each) / size))
        count = min(count, self.people or count)
        batches, first_row, first_person = [], 0, 0
        for at in range(count):
            rows, people = (None if each is None else _part(each, at, count) for each in (self.rows, self.people))
            longest = min((people or 0) * most_rows_each, 10 * most_rows_each + round(4 * (people or 0) * rows_each))
            room = longest if rows is None else rows
            batches.append(Quota(rows, people, first_row, first_person, room))
            first_row, first_person = first_row + room, first_person + (room if people is None else people)
        return batches

    def is_met(self, kept: np.ndarray) -> bool:
        return self.rows in (None, kept.sum()) and self.people in (None, np.count_nonzero(kept))

    def choose(self, sizes: np.ndarray) -> np.ndarray:
        """How many rows each drawn person keeps: all or none, but for those cut short since nothing else fits."""
        kept, usable = np.zeros(len(sizes), int), np.flatnonzero(sizes)
        if self.people is None:
            taken = usable[sizes[usable].cumsum() <= self.room]
            kept[taken], spare = sizes[taken], usable[len(taken) :]
            while (missing := self.room - kept.sum()) and len(spare):
                at = int(np.argmax(sizes[spare] <= missing))  # the first who fits, or else simply the first
                kept[spare[at]], spare = min(missing, sizes[spare[at]]), np.delete(spare, at)
            return kept
        taken, spare = usable[: self.people], usable[self.people :]
        if self.rows is not None:
            _swap(sizes, taken, spare, self.rows - sizes[taken].sum())
        kept[taken] = sizes[taken]
        while (surplus := kept.sum() - self.room) > 0:  # a few people lose up to half their rows, as if they had left
            halves = kept // 2
            kept -= np.minimum(halves, (surplus - (halves.cumsum() - halves)).clip(0))
        return kept


def _part(total: int, at: int, parts: int) -> int:
    return total * (at + 1) // parts - total * at // parts


def _swap(sizes: np.ndarray, taken: np.ndarray, spare: np.ndarray, missing: int) -> None:
    """Swap people in place until no rows are missing. They meet at random, so that no size is favoured."""
    rng, pairs = np.random.default_rng(0), min(len(taken), len(spare))
    rounds = max(SWAP_ROUNDS, MIN_SWAPS // (pairs + 10)) if pairs else 0
    leeway = LEEWAY * sizes.sum() / max(1, len(sizes))
    for rounds_left in reversed(range(rounds)):
        ins, outs = rng.permutation(len(spare))[:pairs], rng.permutation(len(taken))[:pairs]
        for new, old, gain in zip(ins, outs, (sizes[spare[ins]] - sizes[taken[outs]]).tolist()):
            if not missing:
                return
            if abs(missing - gain) < max(abs(missing), leeway) or (not rounds_left and 0 < missing < gain):
                spare[new], taken[old], missing = taken[old], spare[new], missing - gain
