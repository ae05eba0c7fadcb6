"""Rules that the user writes, as relations."""

from collections.abc import Iterator

from rowmint.errors import RowmintError
from rowmint.rules.expressions import Arrow, Comparison, Implication, Test, compared_names, joined, parts_of
from rowmint.rules.grammar import parse
from rowmint.rules.relations import Consequence, Formula
from rowmint.schema import Schema


def declared(text: str, schema: Schema) -> Iterator[Formula | Consequence | Arrow]:
    """A rule's clauses. An arrow is left to the caller, since its entries must be measured."""
    for clause in parse(text, schema):
        for name in clause.names if isinstance(clause, Arrow) else compared_names(clause):
            if schema.by_name[name].invented:
                raise RowmintError(f"The values of {name!r} are invented, so no rule can use them. Set its kind.")
        yield clause if isinstance(clause, Arrow) else _formula_of(clause, text)


def _formula_of(test: Test, text: str) -> Formula | Consequence:
    """In a form that can be repaired where there is one: `a or b == c` is `if not a then b == c`."""
    guards = []
    while isinstance(test, Implication):
        guards.append(test.when)
        test = test.then
    choices = parts_of("or", test)
    equations = [each for each in choices if isinstance(each, Comparison) and each.order == "==" and each.right.names]
    if equations:
        test = equations[-1]
        guards += [each.negation() for each in choices if each is not test]
    when = joined("and", guards) if guards else None
    is_consequence = when is not None and len(set(test.names)) == 1
    return (Consequence if is_consequence else Formula)(text=text, test=test, when=when, found=False)
