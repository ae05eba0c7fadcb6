"""The order in which tables are learnt and drawn, and what is found of each before anything is trained."""

from collections.abc import Iterator

from rowmint.columns.ties import find_ties
from rowmint.database.structure import Link
from rowmint.database.synthesis.choices import Choice
from rowmint.database.synthesis.copies import find_copies
from rowmint.database.synthesis.design import DrawnTable
from rowmint.database.synthesis.guides import schema_of
from rowmint.database.synthesis.layout import backwards
from rowmint.database.synthesis.reading import Real
from rowmint.database.synthesis.siblings import Shared, find_siblings
from rowmint.database.synthesis.totals import Total
from rowmint.database.synthesis.traits import find_traits, trait_guides
from rowmint.errors import RowmintError
from rowmint.rules import Rules, find_rules
from rowmint.table.metadata import Metadata


def stages_of(real: Real, totals: list[Total]) -> Iterator[tuple[str, dict[str, Shared]]]:
    """Each table that has rows to learn, with its siblings.

    What makes up a total comes early, so that others see the final one. So does a table with one row for each owner,
    of which a summary loses nothing.
    """
    layout, summed = real.layout, {total.link.table for total in totals}
    turned = {link.parent for link in layout.turned}

    def urgency(name: str) -> tuple[bool, bool, int, bool, int]:
        is_single = name in layout.owners and layout.owners[name].is_one_to_one
        depth = len(layout.lineage(name)) if layout.is_batched(name) else 0
        return name in turned, name in summed, -depth, is_single, real.sizes[name]

    waiting = [name for name in layout.order(urgency) if real.sizes[name] and real.tables[name].frame is None]
    while waiting:
        name, *waiting = waiting
        others = [each for each in waiting if layout.lineage(each)[1:2] == layout.lineage(name)[1:2] != []]
        siblings = find_siblings(
            real, name, [each for each in others if layout.needs(each).isdisjoint([name, *waiting])]
        )
        waiting = [each for each in waiting if each not in siblings]
        yield name, siblings


def fit_table(real: Real, name: str, known: list[Link]) -> DrawnTable:
    """Adds the table's guides to the real rows, and its links to those that are `known`."""
    layout, table, choices = real.layout, real.tables[name], []
    schema = schema_of(
        table.columns.values(),
        real.sizes[name],
        ties=find_ties(table.columns, real.values[name], table.protection),
        public=real.named(name, real.plan.keep),
        min_holders=real.min_holders,
    )
    rules = Rules()
    if table.columns:
        schema, rules = find_rules(schema, real.values[name], given_rules(real, name), table.protection)
    own = list(table.columns)
    known += [link for link in layout.owning if link.table == name]
    known += [link for link in layout.turned if backwards(link) == layout.owners.get(name)]
    for link in layout.chosen_links(name):
        choices.append(Choice.fit(real, link, known))
        known += [link] * (link not in layout.structure.late_links)
    copies = find_copies(real, name, known)
    traits = find_traits(real, name, {copy.column for copy in copies if copy.is_always})
    for guide in trait_guides(real, name):
        real.add_guide(name, *guide)
    table.columns = dict(sorted(table.columns.items(), key=lambda item: item[0] in own))  # the guides first
    table.columns |= {column.name: column for column in table.absences}
    return DrawnTable(
        name=name,
        metadata=Metadata(schema.changed(columns=list(table.columns.values())), rules),
        forms=list(table.forms.items()),
        time=table.time,
        choices=choices,
        copies=copies,
        traits=traits,
        unique_sets=real.unique_sets(name),
        placeholders=table.placeholders,
    )


def given_rules(real: Real, name: str) -> list[str]:
    """The user's rules for a table, which are written as TABLE: RULE."""
    places = [rule.partition(":") for rule in real.plan.rules]
    for text, colon, _ in places:
        if not colon:
            raise RowmintError(
                f"In a database, a rule starts with its table, as in 'order: placed <= paid'; got {text!r}."
            )
    return [rule.strip() for table, _, rule in places if real.database.catalog.locate(table.strip())[0] == name]
