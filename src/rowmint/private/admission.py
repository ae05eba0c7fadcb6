"""Which fits are private, and what they refuse before any budget is spent. This loads without OpenDP."""

from rowmint.engines import Marginals, Options
from rowmint.errors import RowmintError
from rowmint.plan import Plan
from rowmint.private.public import one_table
from rowmint.sources import Reading, TableLike
from rowmint.table.model import TableModel
from rowmint.training import Run


def is_private(plan: Plan, options: Options) -> bool:
    return plan.epsilon is not None or isinstance(options, Marginals)


def fit_private_table(
    table: TableLike, reading: Reading, plan: Plan, options: Options, run: Run, resume: bool
) -> TableModel:
    if not isinstance(options, Marginals):
        raise RowmintError(f"The {options.name} engine is not differentially private. With --epsilon, name no engine.")
    if plan.epsilon is None:
        raise RowmintError("The marginals engine learns only under a privacy budget. Give one with --epsilon.")
    if resume:
        raise RowmintError("A private fit keeps no checkpoint, so it cannot resume. Run it again without --resume.")
    if run.processes.count > 1:
        raise RowmintError("Each process would spend the privacy budget again. With --epsilon, run only one.")
    from rowmint.private.model import fit_privately

    return fit_privately(one_table(table, reading), plan, options, run)
