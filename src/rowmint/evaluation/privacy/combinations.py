"""Real people's values in some of the columns together, such as a birth date with a salary."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from rowmint.columns import Name
from rowmint.evaluation.chance import against, held_by_others, repeat_rates
from rowmint.evaluation.findings import Evidence, Figure, listing, severity
from rowmint.evaluation.metrics import row_hashes
from rowmint.evaluation.rows import SAMPLE_ROWS
from rowmint.evaluation.tables import Tables
from rowmint.privacy.clues import chance_agreement

MANY_VALUES = 20  # a column is many-valued if two random rows agree less often than once in so many
COMBINED = {2: 24, 3: 10, 4: 6}  # by the size of a combination, among how many many-valued columns each one is tried
FIRST_PAIR_AMONG, GROWN_AMONG, MAX_GROWN = 10, 40, 10  # columns, for the combination that is grown greedily
GROWING_ROWS = 5000  # synthetic ones
IDENTIFYING = 0.6  # a combination that chance repeats more often than this says little about a person
NEARLY_ALL = 0.8


class Combinations(Evidence):
    def __init__(self, tables: Tables) -> None:
        super().__init__()
        self.tables = tables
        meaning = "Share of rows with a real person's values in some columns together, for the worst set of columns"
        figure = self.figures["combinations"] = Figure("Real combinations", meaning)
        agreement = self._agreement()
        varied = sorted(agreement, key=agreement.__getitem__)
        many_valued = [name for name in varied if agreement[name] < 1 / MANY_VALUES]
        few = [names for size, among in COMBINED.items() for names in combinations(many_valued[:among], size)]
        found, explained = [], []
        for names in dict.fromkeys([*few, *self._grown(varied)]):
            if set(names) <= set(tables.plan.keep):
                continue
            rate, chance = repeat_rates(tables, names, SAMPLE_ROWS)
            if rate.beyond(chance) > 0:
                chance = chance.at_least(self._rate_if_independent(names))
            if chance.value <= IDENTIFYING:
                level = severity(rate.beyond(chance), 0.01 + 0.7 * chance.value, 0.05 + 1.2 * chance.value)
                found.append((level, rate, chance, names))
            elif len(names) > 2 and names in few and min(rate.value, chance.value) > NEARLY_ALL:
                explained.append(names)
        if explained and not tables.schema.entity.columns:
            self.notes.append(
                f"It repeats real combinations of {listing(explained[0])}, but so do other real rows. "
                "If these tell people apart, name them with --entity."
            )
        if not found:
            figure.why = "No few columns tell real people apart."
            return
        level, rate, chance, names = max(found, key=lambda each: each[0])
        figure.value, figure.reference = rate.value, chance.value
        self.faults.append((level, against(rate, chance, f"hold a real person's {listing(names)} together")))

    def _agreement(self) -> dict[Name, float]:
        """How often two random real rows agree, for each column in which the synthetic table has a real value."""
        tables, agreement = self.tables, {}
        for column in tables.in_all():
            if tables.holders(column.name)[tables.fake.codes[column.name]].any():
                agreement[column.name] = chance_agreement(tables.real.codes[column.name])
        return agreement

    def _grown(self, varied: list[Name]) -> Iterator[tuple[Name, ...]]:
        """Coarse columns identify only in numbers, so they are added one by one while copying shows more clearly."""
        real, fake = self.tables.real, self.tables.fake
        candidates: list[tuple[Name, ...]] = list(combinations(varied[:FIRST_PAIR_AMONG], 2))
        keys, best = [np.zeros(min(SAMPLE_ROWS, len(real)), int), np.zeros(min(GROWING_ROWS, len(fake)), int)], 0.0

        def extended(names: Sequence[Name]) -> list[np.ndarray]:
            pairs = zip(keys, (real, fake))
            return [row_hashes([key, *(rows.codes[name][: len(key)] for name in names)]) for key, rows in pairs]

        def excess(names: Sequence[Name]) -> float:
            ours, theirs = map(pd.Series, extended(names))
            return theirs.isin(ours).mean() - held_by_others(ours, real.person[: len(ours)]).mean()

        chosen: tuple[Name, ...] = ()
        while candidates and len(chosen) < MAX_GROWN:
            gains = [excess(names) for names in candidates]
            if max(gains) <= best:
                return
            best, added = max(gains), candidates[int(np.argmax(gains))]
            keys, chosen = extended(added), chosen + added
            yield chosen
            candidates = [(name,) for name in varied[:GROWN_AMONG] if name not in chosen]

    def _rate_if_independent(self, names: Sequence[Name]) -> float:
        """How often the synthetic values would make a real combination if each column were drawn by itself."""
        tables, rng = self.tables, np.random.default_rng(0)
        real = row_hashes([tables.real.codes[name][:SAMPLE_ROWS] for name in names])
        shuffled = row_hashes([rng.permutation(tables.fake.codes[name][:SAMPLE_ROWS]) for name in names])
        return float(pd.Series(shuffled).isin(real).mean())
