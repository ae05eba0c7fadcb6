"""Exact copies: of whole rows, and of rare values."""

import numpy as np

from rowmint.columns import Column
from rowmint.evaluation.chance import Rate, against, chance_rate, disclosure_severity, jittered_rate, repeat_rates
from rowmint.evaluation.findings import Evidence, Figure, severity
from rowmint.evaluation.privacy.names import is_common_name, recombined
from rowmint.evaluation.rows import SAMPLE_ROWS
from rowmint.evaluation.tables import Tables


class Copies(Evidence):
    def __init__(self, tables: Tables) -> None:
        super().__init__()
        self.tables = tables
        self._whole_rows()
        self._rare_values()

    def _whole_rows(self) -> None:
        rate, chance = repeat_rates(self.tables, self.tables.names)
        if rate.beyond(chance) > 0:
            chance = chance.at_least(jittered_rate(self.tables))
        meaning = "Share of rows that equal a real row, apart from identifiers, personal values and text"
        self.figures["exact_copies"] = Figure("Exact copies", meaning, rate.value, chance.value)
        level = severity(rate.beyond(chance), 0.002 + 0.3 * chance.value, 0.02 + 0.6 * chance.value)
        self.faults.append((level, against(rate, chance, "equal a real row")))

    def _rare_values(self) -> None:
        tables = self.tables
        meaning = "Share of rows with a real value that few people hold, or a real name or identifier"
        figure = self.figures["rare_values"] = Figure("Rare values", meaning)
        columns = [each for each in tables.in_all() if each.precision is None and each.name not in tables.plan.keep]
        if not columns:
            figure.why = "No column holds categories, identifiers, personal values or text."
            return
        all_hits = [rare_hits(tables, column) for column in columns]
        fake, others, *unseen = (np.any(each, axis=0) for each in zip(*all_hits))
        figure.value, figure.reference = float(fake.mean()), chance_rate(tables, others, *unseen).value
        for column, (fake, others, *unseen) in zip(columns, all_hits):
            rate, chance = Rate.of(fake, tables.fake), chance_rate(tables, others, *unseen)
            if column.invented and column.form.type == "text" and fake.any():
                # First and last names that are drawn apart now and then make a real name.
                real = tables.distinct[column.name][tables.holders(column.name)[:-1] > 0]
                mixed = recombined(tables.fake.values[column.name][:SAMPLE_ROWS])
                chance = chance.at_least(mixed.isin(real).sum() / min(SAMPLE_ROWS, len(fake)))
            level = disclosure_severity(rate, chance)
            self.faults.append((level, against(rate, chance, f"hold a rare real value of '{column.name}'")))


def rare_hits(tables: Tables, column: Column) -> list[np.ndarray]:
    """Which synthetic, real and unseen rows hold a value that gives away another real person."""
    name = column.name
    is_personal = column.invented and name not in tables.corpora  # then no number of holders makes it safe
    holders, most = tables.holders(name).copy(), np.inf if is_personal else tables.plan.min_holders - 1
    if column.invented and column.form.type == "text":
        met = np.flatnonzero(holders > 0)
        if np.isin(tables.fake.codes[name], met).any():
            holders[met[is_common_name(tables.distinct[name][met])]] = 0
    counts = [holders[tables.fake.codes[name]], holders[tables.real.codes[name]] - 1]
    counts += [holders[tables.holdout.codes[name]]] if tables.holdout else []
    return [(each > 0) & (each <= most) for each in counts]
