"""The three verdicts on a database. Each is the worst over its tables, its links and its people."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from rowmint.columns import Name
from rowmint.database.synthesis.reading import blamed_on
from rowmint.evaluation.database.links import LinkFidelity, link_name
from rowmint.evaluation.database.people import summaries
from rowmint.evaluation.database.tables import Databases, columns_named
from rowmint.evaluation.fidelity import Fidelity
from rowmint.evaluation.findings import Figure, Section, detection_severity, listing, severity
from rowmint.evaluation.losses import measure_loss
from rowmint.evaluation.metrics import ranks_among
from rowmint.evaluation.models import discriminator_auc
from rowmint.evaluation.people import DISCRIMINATOR_PEOPLE
from rowmint.evaluation.privacy import Privacy
from rowmint.evaluation.privacy.closeness import QUERY_ROWS, tell_members
from rowmint.evaluation.privacy.copies import rare_hits
from rowmint.evaluation.tables import Tables
from rowmint.evaluation.utility import Utility
from rowmint.privacy import MIN_PEOPLE

MOST = 0.5  # of a column's values. In a table of a few rows, losing more only warns


class DatabaseSection(Section):
    reference = "Unseen real people"

    def __init__(self) -> None:
        super().__init__()
        self.tables: dict[str, Section] = {}

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"tables": {name: each.to_dict() for name, each in self.tables.items()}}

    def take_faults(self, parts: Mapping[str, Section]) -> None:
        """Each part's worst, so that the reason names several parts."""
        for name, part in parts.items():
            if part.faults:
                level, text = max(part.faults)
                self.faults.append((level, f"in {name}, {text}"))


class DatabaseFidelity(DatabaseSection):
    question = "Does it look like the real database?"

    def __init__(self, databases: Databases) -> None:
        super().__init__()
        self.databases = databases
        self.tables = {name: self._table(name) for name in databases.structure.tables}
        self.links = {link: LinkFidelity(databases, link) for link in databases.structure.links}
        self.take_faults(self.tables)
        self.take_faults({link_name(link): each for link, each in self.links.items()})
        self._people()
        if databases.unread:
            self.notes.append(f"Columns that cannot be read are not compared: {listing(databases.unread, None)}.")
        self.judge("Its keys join, and its tables, links and whole people are close to the real ones.")

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"links": {str(link): each.to_dict() for link, each in self.links.items()}}

    def _table(self, name: str) -> Section:
        databases, tables = self.databases, self.databases.tables.get(name)
        real, fake = databases.real.tables[name], databases.fake.tables[name]
        section = Section()
        if databases.is_copy(name):
            section.judge("It is the real table.")
        elif tables is None:
            section.judge("It has no values to compare beside its keys and links.")
        elif not _has_enough_people(tables):
            if lost := [each.name for each in tables.schema.columns if measure_loss(tables, each).share > MOST]:
                section.faults.append((1, f"{listing(lost)} lost most values to blanks or stand-ins"))
            section.judge("It has too few rows to compare by more than its keys, links and losses.", "unknown")
        else:
            section = Fidelity(tables)
        share, chance = (float(each.is_repeat.sum() / max(1, len(each))) for each in (fake, real))
        meaning = "Share of rows with an earlier row's key or unique columns; the reference is the real rows'"
        section.figures["repeated_keys"] = Figure("Repeated keys", meaning, share, chance)
        if share > 2 * chance:  # one is enough to stop a database from loading
            section.faults.append((severity(share - 2 * chance, 0, 0.01), f"{share:.1%} of its keys repeat"))
        if len(real) and not len(fake):
            expected = len(real) * (databases.fake.people / max(1, databases.real.people)) ** databases.is_owned(name)
            section.faults.append((severity(expected, 5, MIN_PEOPLE), "there are no rows"))
        section.judge(section.reason, section.verdict)
        return section

    def _people(self) -> None:
        databases = self.databases
        real = summaries(databases, "real")[:DISCRIMINATOR_PEOPLE]

        def auc(role: str) -> float:
            return discriminator_auc(real, summaries(databases, role)[:DISCRIMINATOR_PEOPLE])

        meaning = "AUC of telling the people from real ones, by summaries of their rows in all tables; 0.5 is chance"
        pair = "synthetic", "holdout" if databases.holdout else None, databases.no_holdout
        figure = self.figures["people_discriminator"] = Figure.measure("People discriminator", meaning, auc, *pair)
        if figure.value is not None:
            noise = (1 / len(real) + 1 / min(DISCRIMINATOR_PEOPLE, databases.fake.people)) ** 0.5
            text = f"a classifier tells its people from real ones (AUC {figure.value:.2f})"
            self.faults.append((detection_severity(figure.value, noise), text))


class DatabaseUtility(DatabaseSection):
    question, reference = Utility.question, Utility.reference

    def __init__(self, databases: Databases, estimator: Any) -> None:
        super().__init__()
        aimed = columns_named(databases.catalog, [] if databases.plan.target is None else [databases.plan.target])
        for name, tables in databases.tables.items():
            if name in aimed or (not aimed and tables.test and _has_enough_people(tables)):
                with blamed_on(name):
                    self.tables[name] = Utility(tables, estimator)
        self.take_faults(self.tables)
        self.figures = {
            f"{name}.{key}": figure
            for name, section in self.tables.items()
            for key, figure in section.figures.items()
            if figure.value is not None
        }
        self.notes += databases.holdout_notes
        passed = [name for name, section in self.tables.items() if section.verdict == "pass"]
        if aimed and self.tables:
            [only] = self.tables.values()
            self.judge(only.reason, only.verdict)
        elif passed:
            self.judge(f"Models trained on it predict columns of {listing(passed)} about as well.")
        else:
            why = "No table has a column that real rows predict on enough unseen people to tell two models apart."
            self.judge(why if databases.holdout else databases.no_holdout, "unknown")


class DatabasePrivacy(DatabaseSection):
    question = Privacy.question

    def __init__(self, databases: Databases, keys: Sequence[Name], sensitive: Sequence[Name]) -> None:
        super().__init__()
        known, wanted = (columns_named(databases.catalog, each) for each in (keys, sensitive))
        for name, tables in databases.tables.items():
            if not databases.is_public(name):
                with blamed_on(name):
                    self.tables[name] = (
                        Privacy(tables, known.get(name, []), wanted.get(name, []))
                        if _has_enough_people(tables)
                        else FewRows(tables, databases.is_copy(name))
                    )
        self.take_faults(self.tables)
        self._membership(databases)
        self.notes += databases.holdout_notes
        public = [name for name, each in databases.real.tables.items() if len(each) and databases.is_public(name)]
        copies = [name for name in public if databases.is_copy(name)]
        caveat = f" Copied whole, with nothing private in them: {listing(copies)}." if copies else ""
        if databases.holdout:
            self.judge(f"Real people are no closer to it than unseen people are, in any table or as a whole.{caveat}")
        else:
            reason = f"Nothing looks copied, but membership could not be tested. {databases.no_holdout}{caveat}"
            self.judge(reason, "unknown")

    def _membership(self, databases: Databases) -> None:
        meaning = "AUC of telling which people were learnt, by summaries of their rows in all tables; 0.5 is chance"
        figure = Figure("Membership by person", meaning, why=databases.no_holdout)
        self.figures["people_membership_auc"] = figure
        if databases.holdout and databases.fake.people:
            people = [summaries(databases, role) for role in ("synthetic", "real", "holdout")]
            fake, real, unseen = (ranks_among(each, np.r_[people[1], people[2]]) for each in people)
            sizes, text = (min(QUERY_ROWS, len(real)), min(QUERY_ROWS, len(unseen))), "its people show which"
            self.faults.append(tell_members(figure, fake, real, unseen, sizes, f"{text} real people were learnt"))


class FewRows(Section):
    """A table of a few rows, such as the staff, has no rates to compare. It must just not hold real ones."""

    def __init__(self, tables: Tables, is_copy: bool) -> None:
        super().__init__()
        if is_copy and any(each.name not in tables.plan.keep for each in tables.schema.columns):
            self.faults.append((2, "every row is a real one"))
        personal = [each for each in tables.in_all() if each.invented and not each.is_prose]
        hits = {each.name: rare_hits(tables, each)[0] for each in personal if each.name not in tables.plan.keep}
        if real := [name for name, each in hits.items() if each.any()]:
            share = float(np.any(list(hits.values()), axis=0).mean())
            self.faults.append((severity(share, 0, 0.25), f"{share:.0%} of its rows hold a real {listing(real)}"))
        self.judge("It has too few rows for rates, and holds no real personal value.")


def _has_enough_people(tables: Tables) -> bool:
    return min(tables.real.people, tables.fake.people) >= MIN_PEOPLE
