"""The evidence as one object: figures for programs, a summary for the terminal, and a page for people."""

import html
import os
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Unpack

from threadpoolctl import threadpool_limits

from rowmint.columns import Name
from rowmint.evaluation import Fidelity, Privacy, Section, Tables, Utility
from rowmint.evaluation.database import DatabaseFidelity, DatabasePrivacy, Databases, DatabaseUtility
from rowmint.evaluation.inputs import name_of, read_inputs
from rowmint.plan import Plan, as_list
from rowmint.privacy import MIN_HOLDERS
from rowmint.report.page import render
from rowmint.sources import Reading, TableLike, atomic_path


@dataclass(repr=False)
class Evaluation:
    """What `evaluate` found. Print it for the three verdicts.

    Attributes:
        fidelity, utility, privacy: Each has a `verdict` (pass, warn, fail or unknown), a `reason`, `figures` by
            name, and `notes`. For a database each also has `tables`, and fidelity has `links`, whose values
            are alike.
    """

    tables: Tables | Databases
    fidelity: Section
    utility: Section
    privacy: Section
    sources: Mapping[str, str]  # by role, the name of what was read
    settings: Mapping[str, Any]  # of the evaluation
    model: Mapping[str, Any] | None = None  # the description and `settings` of the model that made the rows

    @property
    def sections(self) -> dict[str, Section]:
        """Fidelity, utility and privacy, by name."""
        return {"fidelity": self.fidelity, "utility": self.utility, "privacy": self.privacy}

    @property
    def failed(self) -> bool:
        """Whether any verdict is fail."""
        return any(section.verdict == "fail" for section in self.sections.values())

    def to_dict(self) -> dict[str, Any]:
        """Each section's verdict, reason, figures and notes, as JSON can hold them."""
        return {name: section.to_dict() for name, section in self.sections.items()}

    def to_html(self, path: str | os.PathLike[str] | None = None) -> str:
        """One page that works offline and shows nothing that fewer than `min_holders` people hold.

        Args:
            path: A file to write it to as well.
        """
        with _without_spinning_threads():
            page = render(self.tables, self.sections, self.sources, self.settings, self.model)
        if path is not None:
            with atomic_path(Path(path)) as partial:
                partial.write_text(page, encoding="utf-8")
        return page

    def __repr__(self) -> str:
        lines = (f"{name.title():9} {section.verdict:8} {section.reason}" for name, section in self.sections.items())
        return "\n".join(textwrap.fill(line, 110, subsequent_indent=" " * 19) for line in lines)

    def _repr_html_(self) -> str:
        return (
            f'<iframe sandbox srcdoc="{html.escape(self.to_html())}" style="width:100%;height:720px;border:0"></iframe>'
        )


def evaluate(
    real: TableLike,
    fake: TableLike,
    *,
    holdout: TableLike = None,
    target: Name | None = None,
    keys: Name | Sequence[Name] | None = None,
    sensitive: Name | Sequence[Name] | None = None,
    estimator: Any = None,
    columns: Mapping[Name, str] | None = None,
    entity: Name | Sequence[Name] | None = None,
    time: Name | None = None,
    keep: Name | Sequence[Name] | None = None,
    drop: Name | Sequence[Name] | None = None,
    min_holders: int = MIN_HOLDERS,
    primary_keys: str | Sequence[str] | None = None,
    foreign_keys: str | Sequence[str] | None = None,
    plan: str | os.PathLike[str] | None = None,
    **reading: Unpack[Reading],
) -> Evaluation:
    """Judge any generator's output against the real rows that it learnt from, and against people it never saw.

    Args:
        real: The rows that the generator learnt from, as `Synthesizer.fit` takes them. In a database, columns are
            named as TABLE.COLUMN, and `entity` names the people's table.
        fake: The generator's output.
        holdout: Real rows of other people. Without them utility is unknown, and privacy cannot pass.
        target: The column that models will predict. By default a few columns are predicted in turn.
        keys: Columns that an attacker knows. By default all but the one that is guessed.
        sensitive: Columns that the attacker wants. By default a few in turn.
        estimator: A scikit-learn style model that measures utility in place of gradient boosting.
        columns: The kinds of some columns, by name, where the found ones are wrong.
        entity: The column or columns that say who a row is about, or "none". By default they are found.
        time: The column that orders a person's rows. By default it is found, or else the table's order counts.
        keep: Public columns, whose real values are no leak.
        drop: Columns to leave out.
        min_holders: How many people must hold a value for it not to be rare, and to be shown in the report.
        primary_keys, foreign_keys, plan: As for `Synthesizer`.
        **reading: As for `read_table`. `table_name` applies to those of the three that are databases.

    Returns:
        The verdicts and figures on fidelity, utility and privacy.
    """
    choices = {"target": target, "columns": columns, "entity": entity, "time": time, "keep": keep, "drop": drop}
    choices |= {"min_holders": min_holders, "primary_keys": primary_keys, "foreign_keys": foreign_keys}
    chosen = replace(Plan.of(plan, **choices), protect=True)
    tables = read_inputs(real, fake, holdout, chosen, reading)
    keys, sensitive = as_list(keys), as_list(sensitive)
    settings = {name: getattr(chosen, name) for name in choices}
    settings |= {
        "keys": keys,
        "sensitive": sensitive,
        "estimator": None if estimator is None else type(estimator).__name__,
    }
    given = {"real": real, "synthetic": fake, "holdout": holdout}
    sources = {role: name_of(each, reading) for role, each in given.items() if each is not None}
    with _without_spinning_threads():
        if isinstance(tables, Databases):
            sections = DatabaseFidelity(tables), DatabaseUtility(tables, estimator)
            return Evaluation(tables, *sections, DatabasePrivacy(tables, keys, sensitive), sources, settings)
        fidelity, utility = Fidelity(tables), Utility(tables, estimator)
        return Evaluation(tables, fidelity, utility, Privacy(tables, keys, sensitive), sources, settings)


def _without_spinning_threads() -> threadpool_limits:
    """scikit-learn's OpenMP threads spin while they wait, which is many times slower beside any other busy program."""
    return threadpool_limits(1, "openmp")
