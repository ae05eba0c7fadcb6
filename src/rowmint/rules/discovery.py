"""Finding the relations that hold in every real row, and checking those that the user gives."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from rowmint.columns import RARE_BELOW, Column, Name, Observed, Safety
from rowmint.columns.forms import NumberForm
from rowmint.columns.number import Number
from rowmint.errors import RowmintError
from rowmint.rules.arithmetic import candidate_equations
from rowmint.rules.expressions import Arithmetic, Arrow, Cell, Comparison, Missing, present
from rowmint.rules.grammar import parse, quoted
from rowmint.rules.relations import Formula, Lookup, Relation, Rules
from rowmint.schema import Schema, Values

EVIDENCE = 20  # rows that must break a relation once one of its columns is shuffled
PROBE_ROWS = 5000
TIGHT = 0.2  # a gap this small beside the columns' spread is learnt as a column of its own


def find_rules(schema: Schema, values: Values, given: Sequence[str], safety: Safety) -> tuple[Schema, Rules]:
    """The user's rules and the found ones. The schema gains the helper columns that they need, as does `values`."""
    relations = [each for text in given for each in _user_rule(text, schema, values, safety)]
    columns = [
        column for column in schema.by_name.values() if not column.invented and values[column.name].nunique() > 1
    ]
    rows = np.random.default_rng(0).permutation(schema.rows)[:PROBE_ROWS]
    probe = {column.name: values[column.name].iloc[rows].reset_index(drop=True) for column in columns}

    quantities = [column for column in columns if column.precision is not None]
    settled = {name for each in relations if each.is_equation for name in each.outputs[:1]}
    for candidate in candidate_equations(quantities, probe):
        free = [name for name in candidate.outputs if name not in settled]
        known = any(set(candidate.names) == set(each.names) for each in relations)
        if free and not known and _is_evident(candidate, probe) and candidate.holds(values).all():
            relations.append(candidate)
            settled.add(free[0])
    relations += _lookups(columns, values, probe, settled, safety, list(relations))
    relations += _orders(quantities, values, probe, relations)

    helpers = []
    for order in [each for each in relations if isinstance(each, Formula) and not each.is_equation]:
        if (gap := _gap(order, schema, values, settled, safety)) is not None:
            helpers.append(gap[0])
            relations.append(gap[1])
    return schema.with_helpers(helpers), Rules(relations=relations)


def add_helpers(values: Values, schema: Schema, rules: Rules) -> Values:
    """The values with those of each helper column whose ingredients are among them."""
    values = dict(values)
    for helper in schema.helpers:
        relation = next(each for each in rules.relations if helper.name in each.names)
        if all(name in values for name in relation.names if name != helper.name):
            blank = {helper.name: values[relation.names[0]]}
            values[helper.name] = relation.repaired(helper.name, values | blank)
    return values


def _user_rule(text: str, schema: Schema, values: Values, safety: Safety) -> Iterator[Relation]:
    for clause in parse(text, schema):
        names = [clause.source, clause.result] if isinstance(clause, Arrow) else clause.names
        for name in names:
            if schema.by_name[name].invented and not isinstance(clause, Missing):
                raise RowmintError(
                    f"The rule {text!r} uses {name!r}, whose values are invented. Set its kind with --column."
                )
        if isinstance(clause, Arrow):
            pairs = pd.DataFrame({"source": values[clause.source], "result": values[clause.result]}).dropna()
            broken = len(pairs) - pairs.value_counts().groupby("source").max().sum()
            relation: Relation = _lookup(schema.by_name[clause.source], schema.by_name[clause.result], values, safety)
        else:
            relation = Formula(text=text, test=clause)
            broken = (~relation.holds(values)).sum()
        if broken:
            raise RowmintError(
                f"The rule {text!r} is broken by {broken:,} of {schema.rows:,} real rows. Mend the rule or the rows."
            )
        yield relation.model_copy(update={"found": False})


def _are_related(one: Column, other: Column, relations: list[Relation]) -> bool:
    return any({one.name, other.name} <= set(each.names) for each in relations)


def _is_evident(relation: Relation, probe: Values) -> bool:
    """Whether a relation holds, and needs each of its columns, in too many rows for chance."""
    if not relation.holds(probe).all():
        return False
    rows = present(relation.names, probe)
    whole = {name: probe[name][rows].reset_index(drop=True) for name in relation.names}
    turned = ({name: pd.Series(whole[name].array[::-1])} for name in relation.names)  # the probe is in random order
    return all((~relation.holds(whole | each)).sum() >= EVIDENCE for each in turned)


def _lookups(
    columns: list[Column], values: Values, probe: Values, settled: set[Name], safety: Safety, known: list[Relation]
) -> Iterator[Lookup]:
    if len(columns) < 2:
        return
    codes = np.stack([pd.factorize(probe[column.name])[0] for column in columns], 1)
    distinct = [values[column.name].nunique() for column in columns]
    sources: set[Name] = set()
    for at in sorted(range(len(columns)), key=lambda at: -distinct[at]):
        source = columns[at]
        if distinct[at] > values[source.name].count() / 2:
            continue
        # Neighbours in the order of the source must agree wherever they have the same source value.
        order = codes[:, at].argsort(kind="stable")
        twins = np.flatnonzero((np.diff(codes[order, at]) == 0) & (codes[order[1:], at] >= 0))[
            :: len(codes) // 1000 + 1
        ]
        one, other = codes[order[twins]], codes[order[twins + 1]]
        for result in (columns[each] for each in np.flatnonzero(((one == other) | (one < 0) | (other < 0)).all(0))):
            if result is source or result.name in settled | sources or _are_related(source, result, known):
                continue
            pairs = pd.DataFrame({"source": values[source.name], "result": values[result.name]}).dropna()
            if not pairs.drop_duplicates().source.is_unique:
                continue
            lookup = _lookup(source, result, values, safety)
            if pairs.source.isin(lookup.keys).mean() >= 0.5 and _is_evident(lookup, probe):
                settled.add(result.name)
                sources.add(source.name)
                yield lookup


def _lookup(source: Column, result: Column, values: Values, safety: Safety) -> Lookup:
    """Only what protection lets through is stored: common keys, with entries that the column may write."""
    rows = present([source.name, result.name], values)
    codes, keys = pd.factorize(values[source.name][rows])
    entries = values[result.name][rows].iloc[np.unique(codes, return_index=True)[1]]
    kept = safety.rows(rows).holders(codes, len(keys)) >= (RARE_BELOW if safety.on else 1)
    kept &= source.permits(pd.Series(keys)) & result.permits(entries)
    text = f"{quoted(source.name)} -> {quoted(result.name)}"
    return Lookup(
        text=text, source=source.name, result=result.name, keys=keys[kept].tolist(), entries=entries[kept].tolist()
    )


def _orders(columns: list[Column], values: Values, probe: Values, known: list[Relation]) -> Iterator[Formula]:
    if len(columns) < 2:
        return
    numbers = np.stack([probe[column.name].to_numpy(float, na_value=np.nan) for column in columns])
    below = np.stack([~(row[:500] > numbers[:, :500]).any(1) for row in numbers])
    overlap = np.stack([(row[:500] > numbers[:, :500][:, ::-1]).sum(1) for row in numbers])
    found: dict[tuple[int, int], Formula] = {}
    for low, high in zip(*np.nonzero(below & (overlap >= 0.1 * min(500, numbers.shape[1])))):
        first, second = columns[low], columns[high]
        if low == high or first.form.type != second.form.type or _are_related(first, second, known):
            continue
        test = Comparison(left=Cell(name=first.name), order="<=", right=Cell(name=second.name))
        if (numbers[low] != numbers[high]).all() and not (values[first.name] == values[second.name]).any():
            test.order = "<"
        order = Formula(text=f"{quoted(first.name)} {test.order} {quoted(second.name)}", test=test)
        if _is_evident(order, probe) and order.holds(values).all():
            found[low, high] = order
    complete = [at for at, column in enumerate(columns) if not column.has_missing]
    for (low, high), order in sorted(found.items(), key=lambda item: np.nanmean(numbers[item[0][0]])):
        if not any((low, middle) in found and (middle, high) in found for middle in complete):
            yield order


def _gap(
    order: Formula, schema: Schema, values: Values, settled: set[Name], safety: Safety
) -> tuple[Column, Formula] | None:
    """An end that follows its start closely is learnt as the gap between them, which bins would otherwise blur."""
    test = order.test
    if (
        not (isinstance(test, Comparison) and isinstance(test.left, Cell) and isinstance(test.right, Cell))
        or test.order == "!="
    ):
        return None
    start, end = (test.left, test.right) if "<" in test.order else (test.right, test.left)
    if end.name in settled or None in (schema.by_name[start.name].precision, schema.by_name[end.name].precision):
        return None
    gaps = values[end.name] - values[start.name]
    if gaps.isna().all() or gaps.quantile(0.8) >= TIGHT * (
        values[end.name].quantile(0.75) - values[end.name].quantile(0.25)
    ):
        return None
    name = f"{end.name} after {start.name}"
    while name in values:
        name += "_"
    whole = gaps.dtype.kind in "iu"
    gaps = gaps.ffill().bfill()  # only its operands decide whether an end is missing
    gaps = gaps.astype("Int64") if whole else schema.by_name[end.name].conform(gaps).astype(float)
    form = NumberForm(dtype=str(gaps.dtype), plain="Int64" if whole else "float64")
    values[name] = gaps
    settled.add(end.name)
    total = Comparison(
        left=end,
        order="==",
        right=Arithmetic(left=start, sign="+", right=Cell(name=name)),
        slack=(schema.by_name[end.name].precision or 0) / 2,
    )
    return Number.fit(Observed(name, form, gaps, gaps.dtype), safety), Formula(text="", test=total)
