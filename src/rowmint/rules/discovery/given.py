"""The user's own rules, which every real row must keep."""

from rowmint.rules.declared import declared
from rowmint.rules.discovery.lookups import clashes, lookup_of
from rowmint.rules.discovery.search import Search
from rowmint.rules.enforcement import broken_rule
from rowmint.rules.expressions import Arrow


def add_given(text: str, search: Search) -> None:
    for clause in declared(text, search.schema):
        if isinstance(clause, Arrow):
            broken = clashes(clause.source, clause.result, search.values)
            search.add(lookup_of(clause.source, clause.result, search).model_copy(update={"found": False}))
        else:
            broken = (~clause.holds(search.values)).sum()
            search.add(clause)
        if broken:
            raise broken_rule(text, broken, search.schema.rows)
