"""Near copies and partial copies: synthetic rows that lie closer to real people than unseen people do."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import stats
from sklearn.metrics import roc_auc_score

from rowmint.evaluation import metrics
from rowmint.evaluation.chance import Rate, against, chance_rate, grid_rate
from rowmint.evaluation.findings import Evidence, Figure, severity
from rowmint.evaluation.tables import Tables
from rowmint.evaluation.variables import Variable

QUERY_ROWS = 2000
SEARCHED_NUMBERS = 100_000_000  # rows times coordinates, for distances
MATCHED_CELLS = 200_000  # rows times columns, for match scores, which no matrix product speeds up
MIN_MATCHED_ROWS = 2000
VERY_CLOSE = 0.05  # the share of unseen rows that sets the bar
# By the share of real rows that sets a bar for matches, the excess that warns and that which fails. The first finds
# a few close copies, and the last finds many faint ones.
MATCH_LIMITS = {0.001: (0.005, 0.04), 0.02: (0.03, 0.12), 0.2: (0.15, 0.35)}
NEAR_LIMITS = {0.01: (0.015, 0.1), VERY_CLOSE: (0.05, 0.2)}  # likewise for distances


@dataclass
class Nearest:
    """How near each row is to its nearest real row. Lower is nearer."""

    fake: np.ndarray
    others: np.ndarray  # real rows, to those of other people
    unseen: np.ndarray | None = None
    fake_to_unseen: np.ndarray | None = None
    real_per_unseen: float = 1  # of the rows that were searched

    @property
    def control(self) -> np.ndarray:
        return self.others if self.unseen is None else self.unseen

    def pooled_control(self) -> np.ndarray:
        """Real and unseen rows, unless real ones are far nearer: they are then of people whom nobody recognised."""
        if self.unseen is None or (self.others < np.quantile(self.unseen, VERY_CLOSE)).mean() > 3 * VERY_CLOSE:
            return self.control
        return np.r_[self.others, self.unseen]


class Closeness(Evidence):
    def __init__(self, tables: Tables) -> None:
        super().__init__()
        self.tables = tables
        self.variables = [each for each in tables.variables if not self._is_public_name(each)] or tables.variables
        searched = SEARCHED_NUMBERS // tables.real.points(1).shape[1]
        matched = max(MIN_MATCHED_ROWS, MATCHED_CELLS // len(tables.variables))
        self.all_rows = [rows for rows in (tables.fake, tables.real, tables.holdout) if rows]
        points = [rows.points(searched, self.variables) for rows in self.all_rows]
        self.distances = self._search(metrics.nearest, *points)
        self.matches = self._search(metrics.best_match, *self._ranks(matched))

        meaning = "Median distance to the closest real row; far below the reference is copying"
        pair = self.distances.fake, self.distances.control
        self.figures["closest_record"] = Figure.measure("Closest record", meaning, np.median, *pair)
        self._near_copies()
        self._partial_copies()
        self._membership(*points)
        self._membership_by_person()
        if (rows := max(len(tables.real), len(tables.fake))) > QUERY_ROWS:
            among = ("all rows" if rows <= limit else f"{limit:,} random rows" for limit in (searched, matched))
            text = "Distances run from {:,} random rows to {}, and the search for partial copies to {}."
            self.notes.append(text.format(QUERY_ROWS, *among))

    def _is_public_name(self, variable: Variable) -> bool:
        """A kept category that is mostly one person's each. Output may use its real values, and no unseen row can."""
        if variable.is_quantity or variable.name not in self.tables.plan.keep:
            return False
        return bool((self.tables.holders(variable.name)[self.tables.real.codes[variable.name]] == 1).mean() > 0.5)

    def _search(
        self, nearest: Callable[..., np.ndarray], fake: np.ndarray, real: np.ndarray, unseen: np.ndarray | None = None
    ) -> Nearest:
        queries, person = fake[:QUERY_ROWS], self.tables.real.person[: len(real)]
        found = Nearest(nearest(queries, real), nearest(real[:QUERY_ROWS], real, person))
        if unseen is not None:
            found.unseen, found.fake_to_unseen = nearest(unseen[:QUERY_ROWS], real), nearest(queries, unseen)
            found.real_per_unseen = len(real) / len(unseen)
        return found

    def _ranks(self, rows: int) -> list[np.ndarray]:
        """Each table as `best_match` takes it. Ranks and ties are of all tables together, so that none is favoured."""
        columns = []
        for variable in self.variables:
            numbers = np.concatenate([variable.snapped(each.numbers_of(variable, rows)) for each in self.all_rows])
            _, codes, counts = np.unique(numbers, return_inverse=True, return_counts=True)
            ranks = stats.rankdata(codes) / len(codes) if variable.is_quantity else codes
            columns.append([np.where(np.isnan(numbers), -1, ranks), counts[codes] / len(codes)])
        cells = np.array(columns, np.float32).transpose(2, 0, 1)
        return np.split(cells, np.cumsum([min(rows, len(each)) for each in self.all_rows])[:-1])

    def _near_copies(self) -> None:
        threshold = _distance_quantile(self.distances.control, VERY_CLOSE)
        rate, chance = self._rates(self.distances, lambda distances: distances <= threshold)
        meaning = f"Share of rows that are as close to a real row as the closest {VERY_CLOSE:.0%} of unseen rows"
        self.figures["very_close"] = Figure("Very close rows", meaning, rate.value, chance.value)
        self.faults.append(max(self._distances_beyond(share) for share in NEAR_LIMITS))

    def _distances_beyond(self, share: float) -> tuple[float, str]:
        """Rows that coincide with real ones are left to the count of copies."""
        threshold = _distance_quantile(
            self.distances.control if share == VERY_CLOSE else self.distances.pooled_control(), share
        )
        rate, chance = self._rates(self.distances, lambda distances: (distances > 0) & (distances <= threshold))
        return severity(rate.beyond(chance), *NEAR_LIMITS[share]), against(rate, chance, "are very close to a real row")

    def _partial_copies(self) -> None:
        level, rate, chance = max((self._matches_beyond(share) for share in MATCH_LIMITS), key=lambda each: each[0])
        meaning = "Share of rows that agree with one real row, in some of their columns, as few real rows do"
        self.figures["partial_copies"] = Figure("Partial copies", meaning, rate.value, chance.value)
        text = against(rate, chance, "repeat much of one real row")
        self.faults.append((level, text))

    def _matches_beyond(self, share: float) -> tuple[float, Rate, Rate]:
        threshold = np.quantile(self.matches.pooled_control(), share)
        rate, chance = self._rates(self.matches, lambda scores: scores < threshold)
        return severity(rate.beyond(chance), *MATCH_LIMITS[share]), rate, chance

    def _rates(self, nearest: Nearest, is_near: Callable[[np.ndarray], np.ndarray]) -> tuple[Rate, Rate]:
        """The share of synthetic rows that are near a real one, and that which chance gives."""
        hits, unseen = is_near(nearest.fake), None if nearest.unseen is None else is_near(nearest.unseen)
        chance = chance_rate(self.tables, is_near(nearest.others), unseen)
        if nearest.fake_to_unseen is not None:
            chance = chance.at_least(grid_rate(is_near(nearest.fake_to_unseen) & ~hits, nearest.real_per_unseen))
        return Rate.of(hits, self.tables.fake), chance

    def _membership(self, fake: np.ndarray, real: np.ndarray, unseen: np.ndarray | None = None) -> None:
        tables, meaning = self.tables, "AUC of telling which real rows were learnt; 0.5 is chance"
        figure = self.figures["membership_auc"] = Figure("Membership inference", meaning, why=tables.no_holdout)
        if unseen is not None and tables.holdout:
            sizes = tables.real.effective_size(QUERY_ROWS), tables.holdout.effective_size(QUERY_ROWS)
            text = "its rows show which real rows were learnt"
            self.faults.append(tell_members(figure, fake, real, unseen, sizes, text))

    def _membership_by_person(self) -> None:
        tables = self.tables
        if not tables.has_histories:
            return
        meaning = "The same for people, by summaries of all their rows"
        figure = self.figures["people_membership_auc"] = Figure("Membership by person", meaning, why=tables.no_holdout)
        if tables.holdout:
            histories = (tables.histories[role] for role in ("fake", "real", "holdout"))
            fake, real, unseen = (each.points(tables.histories["real"]) for each in histories)
            sizes = min(QUERY_ROWS, len(real)), min(QUERY_ROWS, len(unseen))
            text = "its people show which real people were learnt"
            self.faults.append(tell_members(figure, fake, real, unseen, sizes, text))


def _distance_quantile(distances: np.ndarray, share: float) -> float:
    """Among the rows that coincide with no real one."""
    apart = distances[distances > 0]
    return float(np.quantile(apart, share)) if len(apart) else 0


def tell_members(
    figure: Figure, fake: np.ndarray, real: np.ndarray, unseen: np.ndarray, sizes: tuple[float, float], fault: str
) -> tuple[float, str]:
    """Takes real points that lie nearer to a synthetic one for members. `sizes` are the effective ones.

    Fills in the figure, and returns the fault.
    """
    members, unseen = real[:QUERY_ROWS], unseen[:QUERY_ROWS]
    distances = metrics.nearest(np.r_[members, unseen], fake)
    auc = float(roc_auc_score(np.arange(len(distances)) < len(members), -distances))
    figure.value, figure.reference, figure.why = auc, 0.5, None
    noise = ((1 / sizes[0] + 1 / sizes[1]) / 12) ** 0.5  # the standard error of an AUC under chance (Mann-Whitney)
    return severity(auc - 2 * noise, 0.55, 0.65), f"{fault} (AUC {auc:.2f})"
