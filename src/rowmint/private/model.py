"""A private fit from end to end."""

import logging
from typing import cast

import numpy as np

from rowmint.columns import AnyColumn
from rowmint.engines import Marginals
from rowmint.engines.marginal import MarginalEngine
from rowmint.errors import RowmintError
from rowmint.plan import Plan
from rowmint.privacy.accountant import Accountant, sigma_for
from rowmint.privacy.budget import Guarantee
from rowmint.private.columns import Declarations, measure_columns
from rowmint.private.people import LARGEST_DELTA, Census, capped, person_of, row_hashes
from rowmint.private.public import PublicTable, public_style
from rowmint.private.rules import declared_rules
from rowmint.private.survey import Survey, total_of
from rowmint.schema import Schema
from rowmint.sources import Source
from rowmint.table.metadata import Metadata
from rowmint.table.model import TableModel
from rowmint.training import Run

# Rows for each sigma of noise, were the whole budget shared evenly among the columns. Below it little is left but
# the commonest values.
ENOUGH_SIGNAL = 100

log = logging.getLogger("rowmint")


def fit_privately(source: Source, plan: Plan, options: Marginals, run: Run) -> TableModel:
    assert plan.epsilon is not None
    accountant = Accountant(plan.epsilon, plan.delta or LARGEST_DELTA)
    table = source.whole()
    if table.columns.empty:
        raise RowmintError("The table is empty. Give one with a header and some rows.")
    plan = plan.for_columns(table.columns)
    public = PublicTable.of(table, source, plan)
    whole = {name: column.parse(table[name]) for name, column in public.columns.items()}
    columns = [column for name, column in public.columns.items() if name not in plan.drop]
    if plan.target is not None and public.columns[plan.target].kind.invented:
        raise RowmintError(f"The values of the target {plan.target!r} are invented. Set its kind with --column.")
    declared = Declarations(columns, whole, plan)

    person = person_of([whole[name] for name in public.entity.columns], len(table))
    census = Census.take(person, bool(public.entity.columns), accountant)
    accountant.tighten(plan.delta or census.delta)
    hashes = row_hashes(whole, person)
    read = capped(hashes, person, census.cap)
    values = {name: each[read].reset_index(drop=True) for name, each in whole.items()}
    survey = Survey(accountant, person[read], census.cap, plan.min_holders)

    measured = measure_columns(columns, values, declared, plan.target, survey, census.people)
    rows = max(1.0, float(total_of([each.census for each in measured.values()]).counts))
    people = rows if census.cap == 1 else max(1.0, census.people)
    schema = Schema(
        columns=[cast(AnyColumn, each.column) for each in measured.values()],
        dropped=list(plan.drop),
        target=plan.target,
        rows=round(max(rows, people * census.rows_each)),
        entity=public.entity.model_copy(update={"count": round(people)}),
        public=list(plan.keep),
        min_holders=plan.min_holders,
        style=public_style(source),
    )
    rules = declared_rules(plan.rules, schema, values, survey)

    engine = MarginalEngine(options, schema.fields, plan.target is not None, run.hardware, ())
    codes = np.hstack([measured[name].encode(values[name], hashes[read]) for name in schema.by_name])
    singles = [single for name in schema.by_name for single in measured[name].singles_of(rows)]
    engine.fit_privately(codes, census.cap, singles, rows, accountant, run)

    guarantee = Guarantee(
        epsilon=accountant.epsilon,
        delta=accountant.delta,
        rho=accountant.rho,
        rows_per_person=census.cap,
        expenses=accountant.expenses,
        declared=_declared(plan),
        assumed=public.assumed,
    )
    _warn_if_too_small(rows, len(columns), guarantee)
    return TableModel(Metadata(schema, rules, guarantee), engine)


def _declared(plan: Plan) -> list[str]:
    lists = {"bounds": plan.bounds, "categories": plan.categories, "real values": plan.keep}
    return [f"the {what} of {', '.join(map(repr, names))}" for what, names in lists.items() if names]


def _warn_if_too_small(rows: float, columns: int, guarantee: Guarantee) -> None:
    signal = rows / sigma_for(guarantee.rows_per_person, guarantee.rho / columns)
    if signal < ENOUGH_SIGNAL:
        log.warning(
            "The table is too small for epsilon %g: by a noisy count, it has about %s of the people that its %d "
            "columns need. The output is private, but much of it is noise. "
            "Raise --epsilon, leave columns out with --drop, or declare what is public with --bounds and --keep.",
            *(guarantee.epsilon, f"{signal / ENOUGH_SIGNAL:.0%}", columns),
        )
