"""Does the synthetic table give away real rows?"""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from rowmint.columns import Column, Name
from rowmint.evaluation import metrics
from rowmint.evaluation.findings import NO_HOLDOUT, Figure, Section, Undefined, listing, severity
from rowmint.evaluation.tables import Rows, Tables
from rowmint.privacy import MIN_HOLDERS

QUERY_ROWS = 2000
SEARCHED_NUMBERS = 100_000_000  # rows times coordinates
CLOSEST = 0.05


class Privacy(Section):
    """Without a holdout, each real row is compared with the other real rows, which is how an unseen row would fare."""

    question = "Does it give away real rows?"

    def __init__(self, tables: Tables, keys: Sequence[Name], sensitive: Sequence[Name]) -> None:
        super().__init__()
        self.tables, self.faults = tables, list[tuple[float, str]]()
        self._distances()
        self._copies()
        self._rare_values()
        self._attacks([tables.index(name) for name in keys], [tables.index(name) for name in sensitive])
        if tables.holdout is None:
            self.notes.append("With no holdout, the reference is each real row against the other real rows.")
            self.judge(
                self.faults, f"Nothing looks copied, but membership could not be tested. {NO_HOLDOUT}", "unknown"
            )
        else:
            self.judge(self.faults, "Real rows are no closer to it than unseen rows are, and no rare value stands out.")

    def _distances(self) -> None:
        tables = self.tables
        searched = SEARCHED_NUMBERS // tables.real.points(1).shape[1]
        real, queries = tables.real.points(searched), tables.fake.points(QUERY_ROWS)
        unseen = tables.holdout.points(QUERY_ROWS) if tables.holdout else None
        self.fake_distances = metrics.nearest(queries, real)
        self.unseen_distances = (
            metrics.nearest(real[:QUERY_ROWS], real, 2) if unseen is None else metrics.nearest(unseen, real)
        )
        pair = self.fake_distances, self.unseen_distances
        meaning = "Median distance to the closest real row; far below the reference is copying"
        self.figures["closest_record"] = Figure.measure("Closest record", meaning, np.median, *pair)
        # Rows that coincide with real ones are left to the count of copies.
        apart = self.unseen_distances[self.unseen_distances > 0]
        bar = np.quantile(apart, CLOSEST) if len(apart) else 0
        meaning = "Share of rows that are as close to a real row as the closest 5% of unseen rows"
        near = self.figures["very_close"] = Figure.measure(
            "Very close rows", meaning, lambda each: (each <= bar).mean(), *pair
        )
        if tables.holdout:
            others = tables.holdout.points(searched)
            only_unseen = (metrics.nearest(queries, others) <= bar) & (self.fake_distances > bar)
            _raise_reference(near, only_unseen, len(real) / len(others))
        self._compare(
            near,
            (len(queries), len(self.unseen_distances)),
            (0.05, 0.2),
            "{value:.0%} of its rows are very close to a real row, against {reference:.0%} by chance",
        )

        membership = self.figures["membership_auc"] = Figure(
            "Membership inference", "AUC of telling which real rows were learnt; 0.5 is chance", why=NO_HOLDOUT
        )
        if unseen is not None:
            members = real = real[:QUERY_ROWS].copy()  # frees the rest
            distances = metrics.nearest(np.r_[members, unseen], tables.fake.points(searched))
            membership.value = float(roc_auc_score(np.arange(len(distances)) < len(members), -distances))
            membership.reference, membership.why = 0.5, None
            noise = ((1 / len(members) + 1 / len(unseen)) / 12) ** 0.5
            text = (
                f"its rows show which real rows were learnt (AUC {membership.value:.2f} over {listing(tables.names)})"
            )
            self.faults.append((severity(membership.value - 2 * noise, 0.55, 0.65), text))
        if (rows := max(len(tables.real), len(tables.fake))) > QUERY_ROWS:
            among = "all rows" if rows <= searched else f"{searched:,} random rows"
            self.notes.append(
                f"Distances run from {QUERY_ROWS:,} random rows to {among}. Copies and rare values count all rows."
            )

    def _copies(self) -> None:
        tables = self.tables

        def hashes(rows: Rows) -> pd.Series:
            return metrics.row_hashes(self._frame(rows, tables.names))

        real, fake = hashes(tables.real), hashes(tables.fake)
        unseen = hashes(tables.holdout) if tables.holdout else None
        chance = real.duplicated(keep=False) if unseen is None else unseen.isin(real)
        meaning = "Share of rows that equal a real row, apart from identifiers, personal values and text"
        copies = self.figures["exact_copies"] = Figure.measure(
            "Exact copies", meaning, np.mean, fake.isin(real), chance
        )
        if unseen is not None:
            _raise_reference(copies, (fake.isin(unseen) & ~fake.isin(real)).to_numpy(), len(real) / len(unseen))
        text, usual = (
            "{value:.1%} of its rows equal a real row, against {reference:.1%} by chance",
            copies.reference or 0,
        )
        self._compare(copies, (len(fake), len(chance)), (0.002 + 0.3 * usual, 0.02 + 0.6 * usual), text)

    def _rare_values(self) -> None:
        figure = self.figures["rare_values"] = Figure(
            "Rare values", "Share of rows with a real value that few rows hold, or a real name or identifier"
        )
        hits = [(column, *self._rare_hits(column)) for column in self._revealing()]
        if not hits:
            figure.why = "No column holds categories, identifiers, personal values or text."
            return
        _, fakes, chances = zip(*hits)
        figure.value, figure.reference = (float(np.any(each, axis=0).mean()) for each in (fakes, chances))
        for column, fake, chance in hits:
            own = Figure("", "", fake.mean(), chance.mean())
            text = "{value:.1%} of its rows hold a rare real value of '{name}', against {reference:.1%} by chance"
            self._compare(
                own,
                (len(fake), len(chance)),
                (0.005 + 0.5 * chance.mean(), 0.05 + chance.mean()),
                text,
                name=column.name,
            )

    def _revealing(self) -> Iterator[Column]:
        tables = self.tables
        for column in tables.schema.columns:
            if column.precision is None and all(
                column.name in rows.values for rows in (tables.fake, tables.holdout or tables.fake)
            ):
                yield column

    def _rare_hits(self, column: Column) -> tuple[np.ndarray, np.ndarray]:
        """For each synthetic row and each unseen row, whether it holds a revealing real value."""
        tables = self.tables
        real = tables.real.values[column.name]
        counts = real.value_counts()
        rare = (
            counts.index
            if column.invented
            else counts.index[(counts < MIN_HOLDERS) & ~column.permits(pd.Series(counts.index))]
        )
        if tables.holdout:
            chance = tables.holdout.values[column.name].isin(rare)
        else:
            chance = real.isin(counts.index[(counts > 1) & (column.invented | (counts <= MIN_HOLDERS))])
        return tables.fake.values[column.name].isin(rare).to_numpy(bool), chance.to_numpy(bool)

    def _attacks(self, keys: list[int], sensitive: list[int]) -> None:
        tables = self.tables
        names = [tables.names[at] for at in keys + sensitive]

        def check(quantities: bool) -> None:
            if not keys or not sensitive:
                raise Undefined("Name the key and the sensitive columns.")
            if quantities and not all(tables.variables[at].is_quantity for at in sensitive):
                raise Undefined("It needs sensitive columns that are numbers.")

        def cap(rows: Rows) -> float:
            check(quantities=False)
            return metrics.categorical_cap(self._frame(tables.real, names), self._frame(rows, names), len(keys))

        def linear(rows: Rows) -> float:
            check(quantities=True)
            real, fake = tables.real.numbers, rows.numbers
            return float(
                np.mean(
                    [metrics.numerical_lr(real[:, keys], real[:, at], fake[:, keys], fake[:, at]) for at in sensitive]
                )
            )

        meaning = "How often a guess at the sensitive columns from the keys fails; higher is safer"
        self.figures["categorical_cap"] = Figure.measure("CategoricalCAP", meaning, cap, tables.fake, tables.holdout)
        meaning = "The error of a linear guess at them, in ranks; higher is safer"
        self.figures["numerical_lr"] = Figure.measure("NumericalLR", meaning, linear, tables.fake, tables.holdout)

    def _compare(
        self, figure: Figure, sizes: tuple[int, int], limits: tuple[float, float], text: str, **words: object
    ) -> None:
        """Note a fault if a share exceeds its reference by more than chance allows."""
        value, reference, (rows, unseen) = figure.value or 0, figure.reference or 0, sizes
        pooled = (value * rows + reference * unseen) / (rows + unseen)
        noise = np.sqrt(pooled * (1 - pooled) * (1 / rows + 1 / unseen))
        self.faults.append(
            (severity(value - reference - 2.5 * noise, *limits), text.format(value=value, reference=reference, **words))
        )

    @staticmethod
    def _frame(rows: Rows, names: list[Name]) -> pd.DataFrame:
        return pd.DataFrame({at: rows.values[name] for at, name in enumerate(names)})


def _raise_reference(figure: Figure, only_unseen: np.ndarray, real_per_unseen: float) -> None:
    """Real rows on a grid, such as one for each city and month, never meet each other, but fresh rows do meet them.

    Chance is then at least how often synthetic rows meet rows that they cannot have copied, less two standard errors.
    """
    hits = only_unseen.sum()
    grid = (hits - 2 * hits**0.5) / len(only_unseen) * real_per_unseen
    figure.reference = float(np.clip(grid, figure.reference or 0, 1))
