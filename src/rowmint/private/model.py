"""A private fit from end to end."""

from typing import cast

import numpy as np

from rowmint.columns import AnyColumn
from rowmint.engines import Marginals
from rowmint.engines.marginal import MarginalEngine
from rowmint.plan import Plan
from rowmint.privacy.accountant import Accountant
from rowmint.privacy.budget import Guarantee
from rowmint.private.columns import Declarations, measure_columns
from rowmint.private.people import LARGEST_DELTA, Census, capped, row_hashes
from rowmint.private.public import PublicTable, public_style
from rowmint.private.rules import declared_rules
from rowmint.private.summary import announce
from rowmint.private.survey import Survey, total_of
from rowmint.quiet import quietly
from rowmint.schema import Schema, take
from rowmint.sources import Source
from rowmint.table.metadata import Metadata
from rowmint.table.model import TableModel
from rowmint.training import Run


@quietly()  # a library's warning, such as of an overflow, could give away one person's value
def fit_privately(source: Source, plan: Plan, options: Marginals, run: Run) -> TableModel:
    assert plan.epsilon is not None
    accountant = Accountant(plan.epsilon, plan.delta or LARGEST_DELTA)
    table = source.whole()
    everyone = source.origin.whole() if source.origin else table  # what is public is so of the whole table
    public = PublicTable.of(everyone, source.origin or source, plan)
    plan, columns = public.plan, public.written
    declared = Declarations(columns, everyone, plan)

    values = {name: column.parse(table[name]) for name, column in public.columns.items()}
    person = public.person(table)
    census = Census.take(person, bool(public.entity.columns), accountant)
    accountant.tighten(plan.delta or census.delta)
    hashes = row_hashes(values, person)
    is_read = capped(hashes, person, census.cap)
    values, person, hashes = take(values, is_read), person[is_read], hashes[is_read]
    survey = Survey(accountant, person, census.cap, plan.min_holders)

    measured = measure_columns(columns, values, declared, plan.target, survey, census.people)
    rows = max(1.0, total_of([each.census for each in measured.values()]))
    people = float(np.clip(census.people, max(1, rows / census.cap), rows))
    schema = Schema(
        columns=[cast(AnyColumn, each.column) for each in measured.values()],
        dropped=list(plan.drop),
        target=plan.target,
        rows=round(rows + census.unread_rows),
        entity=public.entity.model_copy(update={"count": round(people)}),
        public=list(plan.keep),
        min_holders=plan.min_holders,
        style=public_style(source),
    )
    rules = declared_rules(plan.rules, schema, values, survey)

    engine = MarginalEngine(options, schema.fields, plan.target is not None, run.hardware, ())
    codes = np.hstack([measured[name].encode(values[name], hashes) for name in schema.by_name])
    singles = [single for name in schema.by_name for single in measured[name].singles_of(rows)]
    engine.fit_privately(codes, census.cap, singles, rows, accountant, run)

    guarantee = Guarantee(
        epsilon=accountant.epsilon,
        delta=accountant.delta,
        rho=accountant.rho,
        rows_per_person=census.cap,
        expenses=accountant.expenses,
        declared=declared.describe(),
        assumed=public.assumed,
    )
    metadata = Metadata(schema, rules, guarantee)
    metadata.count_whole(source)
    announce(schema, guarantee, rows)
    return TableModel(metadata, engine)
