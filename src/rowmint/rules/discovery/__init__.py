"""Finding the relations that real rows keep. Each kind has a file, and `search` has what they share."""

from collections.abc import Sequence

from rowmint.privacy import Protection
from rowmint.rules.discovery.blanks import find_blanks
from rowmint.rules.discovery.equations import find_equations, find_guarded_equations
from rowmint.rules.discovery.exclusions import find_exclusions
from rowmint.rules.discovery.given import add_given
from rowmint.rules.discovery.lookups import find_lookups
from rowmint.rules.discovery.one_hot import find_one_hot_groups
from rowmint.rules.discovery.orders import find_gaps, find_orders
from rowmint.rules.discovery.pairs import find_pairs
from rowmint.rules.discovery.ranges import find_ranges
from rowmint.rules.discovery.search import Search
from rowmint.rules.enforcement import Rules
from rowmint.rules.exclusions import Exclusions
from rowmint.schema import Schema, Values

# An earlier kind has the first claim on a column.
FINDERS = (
    find_one_hot_groups,
    find_equations,
    find_ranges,
    find_lookups,
    find_guarded_equations,
    find_blanks,
    find_pairs,
    find_orders,
)


def find_rules(schema: Schema, values: Values, given: Sequence[str], protection: Protection) -> tuple[Schema, Rules]:
    """The user's rules and the found ones, and the schema with the helper columns that they need."""
    search = Search(schema, values, protection)
    for text in given:
        add_given(text, search)
    has_evidence = search.rows >= search.evidence  # with fewer rows, no guess could be confirmed
    for find in FINDERS if has_evidence else []:
        find(search)
    helpers = find_gaps(search)
    exclusions = find_exclusions(search) if has_evidence else Exclusions()
    return schema.with_helpers(helpers), Rules(relations=search.relations, exclusions=exclusions)
