"""Does a link join as the real one does?"""

from collections.abc import Callable

import numpy as np

from rowmint.database import NO_ROW, Link
from rowmint.evaluation import metrics
from rowmint.evaluation.chance import Rate
from rowmint.evaluation.database.dependence import associations, clear_pairs
from rowmint.evaluation.database.joins import Join
from rowmint.evaluation.database.laws import find_laws
from rowmint.evaluation.database.linked import count_children
from rowmint.evaluation.database.tables import Databases
from rowmint.evaluation.findings import WARN_ONLY, Figure, Section, Undefined, severity

FAINT = 0.15  # if no pair loses this much Cramér's V, the link only warns


def link_name(link: Link) -> str:
    return f"{link.table}.{','.join(link.columns)} → {link.parent}"


class LinkFidelity(Section):
    def __init__(self, databases: Databases, link: Link) -> None:
        super().__init__()
        self.databases, self.link = databases, link
        self.joins = {role: Join(databases, role, link) for role in databases.sides}
        self.real, self.fake = self.joins["real"], self.joins["synthetic"]
        self._dead_links()
        self._filled()
        self._counts()
        self._dependence()
        self._laws()
        self.judge("It joins as the real one does.")

    def _add(self, name: str, title: str, meaning: str, of: Callable[[Join], float]) -> Figure:
        pair = self.fake, self.joins.get("holdout"), self.databases.no_holdout
        if not any(map(self.databases.is_owned, (self.link.table, self.link.parent))):
            pair = self.fake, None, "All people share these tables, so no rows of them are unseen."
        self.figures[name] = Figure.measure(title, meaning, of, *pair)
        return self.figures[name]

    def _add_beside_real(self, name: str, title: str, meaning: str, of: Callable[[Join], float]) -> Figure:
        meaning += "; the reference is the real rows'"
        self.figures[name] = Figure.measure(title, meaning, of, self.fake, self.real)
        return self.figures[name]

    def _dead_links(self) -> None:
        def share(join: Join) -> float:
            return join.rows.is_dead.sum() / max(1, join.rows.is_filled.sum())

        self._add_beside_real("dead_links", "Dead links", "Share of the links that name no row that is there", share)
        fake, real = share(self.fake), share(self.real)
        text = f"{fake:.1%} of its links are dead, against {real:.1%} of the real ones"
        # One is enough to stop a database from loading.
        self.faults.append((severity(fake - 2 * real, 0, 0.01) if fake > 2 * real else 0, text))

    def _filled(self) -> None:
        def share(join: Join) -> float:
            if not len(join.rows.is_filled):
                raise Undefined("The table has no rows.")
            return float(join.rows.is_filled.mean())

        figure = self._add_beside_real("filled", "Filled", "Share of the rows that name a parent", share)
        if figure.value is not None and figure.reference is not None:
            fake, real = (Rate(share(each), self._people(each)) for each in (self.fake, self.real))
            text = f"{fake.value:.0%} of its rows name a parent, against {real.value:.0%} of the real ones"
            self.faults.append((severity(abs(fake.value - real.value) - fake.margin(real), 0.07, 0.2), text))

    def _people(self, join: Join) -> int:
        return len(np.unique(join.side.tables[self.link.table].holder))

    def _counts(self) -> None:
        def distance(join: Join) -> float:
            return 1 - metrics.ks_complement(*self._comparable_counts(join))

        def mean(join: Join) -> float:
            if not self._is_shared:
                return join.rows.children.sum() / max(1, len(join.rows.children))
            each = join.rows.children.sum() / max(1, join.side.people)  # so the real mean is for as many people
            return each * self.fake.side.people / max(1, len(self.fake.rows.children))

        self._add_beside_real("children", "Children", "Mean number of rows that point to a parent", mean)
        meaning = "Kolmogorov-Smirnov distance between parents' numbers of children; 0 is best"
        if (found := self._add("count_distance", "Count distance", meaning, distance).value) is not None:
            real, fake = self._comparable_counts(self.fake)
            spreads = (f"{each.mean():.1f} ± {each.std():.1f}" for each in (fake, real))
            text = "its parents have other numbers of children ({}, against {})".format(*spreads)
            # A few people make many of a shared parent's children, so the noise is also that of their number.
            sizes = [len(real), len(fake)] + [self._people(self.real)] * self._is_shared
            noise = sum(1 / max(1, each) for each in sizes) ** 0.5
            self.faults.append((severity(found - 1.5 * noise, 0.1, 0.3), text))

    @property
    def _is_shared(self) -> bool:
        return self.databases.is_owned(self.link.table) and not self.databases.is_owned(self.link.parent)

    def _comparable_counts(self, other: Join) -> list[np.ndarray]:
        """Real and other parents' counts. Shared parents' are those of equally many people for each parent."""
        both = self.real, other
        if not all(len(each.rows.children) for each in both):
            raise Undefined("There are no parents.")
        if not self._is_shared or self.link.is_one_to_one:
            return [each.rows.children[each.rows.children > 0 if self._is_shared else ...] for each in both]
        crowds, counts = [each.side.people / len(each.rows.children) for each in both], []
        for join in both:
            lots = np.append(np.random.default_rng(0).permutation(join.side.people), NO_ROW)
            is_counted = lots[join.side.tables[self.link.table].person] < min(crowds) * len(join.rows.children)
            counts.append(count_children(join.rows.parent[is_counted], len(join.rows.children)))
        return counts

    def _dependence(self) -> None:
        real, fake = associations(self.real), associations(self.fake)
        noise = clear_pairs(real, fake)
        whole = sum(real[pair].strength for pair in noise)

        def kept(join: Join) -> float:
            if not noise:
                raise Undefined("Nothing clearly depends on the real link.")
            found = fake if join is self.fake else associations(join)
            return sum(min(found[pair].strength, real[pair].strength) for pair in noise if pair in found) / whole

        meaning = "Share of the dependence on parents and among siblings that is kept, by Cramér's V"
        self._add("dependence_kept", "Dependence kept", meaning, kept)
        if noise:
            theirs = {pair: fake[pair].strength if pair in fake else 0 for pair in noise}
            lost = {pair: real[pair].strength - theirs[pair] - noise[pair] for pair in noise}
            worst, level = max(lost, key=lost.__getitem__), severity(sum(lost.values()) / whole, 0.2, 0.5)
            strengths = f"V {theirs[worst]:.2f}, against {real[worst].strength:.2f}"
            text = f"dependence is lost, above all of {worst} ({strengths})"
            self.faults.append((level if lost[worst] > FAINT else min(level, WARN_ONLY), text))

    def _laws(self) -> None:
        laws = find_laws(self.real)

        def share(join: Join) -> float:
            if not laws or not len(join):
                raise Undefined("No order of dates, total or second path holds across the real link.")
            return float(np.any([law(join) for law in laws.values()], axis=0).mean())

        meaning = "Share of rows that break an order of dates, a total or an agreement of two paths"
        figure = self._add("impossible_rows", "Impossible rows", meaning, share)
        if figure.value:
            # The rule of three, for what was never seen.
            chance = max(share(self.real), figure.reference or 0, 3 / len(np.unique(self.real.parent)))
            worst = max(laws, key=lambda words: laws[words](self.fake).sum())
            text = f"{figure.value:.1%} of its rows are impossible, above all as a row {worst}"
            self.faults.append((severity(figure.value - 2 * chance, 0.01, 0.2), text))
