"""From a database's tables to its structure: what is given comes first, then what is declared, then what is found."""

from collections.abc import Iterable, Mapping

from rowmint.database.agreements import find_agreements
from rowmint.database.cells import TableCells
from rowmint.database.contents import Contents
from rowmint.database.keys import find_key
from rowmint.database.links import LinkFinder
from rowmint.database.names import column_words
from rowmint.database.roles import Roles
from rowmint.database.rows import RowLinks, measured
from rowmint.database.structure import Link, Origin, Question, Structure, Table
from rowmint.errors import RowmintError
from rowmint.plan import Plan
from rowmint.sources.databases.catalog import Catalog, ForeignKey
from rowmint.sources.tables import Database

NONE = "none"


def find_structure(database: Database, plan: Plan) -> tuple[Structure, RowLinks]:
    """Reads each table once. The plan names tables as TABLE and columns as TABLE.COLUMN."""
    catalog = database.catalog
    cells = {
        name: TableCells.read(name, source, catalog.tables[name].column_names)
        for name, source in database.tables.items()
    }
    keys, origins = _keys(catalog, cells, plan)
    unmeasured, questions = _links(catalog, cells, keys, plan)
    parent_rows = dict(measured(link, cells) for link in unmeasured)

    asked = [(*catalog.locate(str(name)), kind) for name, kind in plan.columns.items()]
    kept = [catalog.locate(str(name)) for name in plan.keep]
    contents = {}
    for name, table in cells.items():
        linking = {column for link in parent_rows if link.table == name for column in link.columns}
        kinds = {column: "category" for own, columns in kept if own == name for column in columns}
        kinds |= {column: kind for own, columns, kind in asked if own == name for column in columns}
        contents[name] = Contents.of(table, database.tables[name], keys[name], linking, kinds)

    entities = [catalog.locate(str(name))[0] for name in plan.entity or []]
    roles = Roles(contents, parent_rows, plan.min_holders if plan.protect else 1)
    roles.assign(entities, [name for name, columns in kept if not columns])
    tables = {
        name: Table(
            name=name,
            rows=cells[name].rows,
            key=keys[name],
            key_origin=origins[name],
            kinds=contents[name].kinds,
            shows_people=bool(contents[name].personal) or contents[name].is_called_people,
            **role,
        )
        for name, role in roles.tables.items()
    }
    structure = Structure(
        tables=tables,
        links=sorted(parent_rows, key=lambda link: list(tables).index(link.table)),
        late_links=roles.late_links,
        agreements=find_agreements(parent_rows),
        questions=questions,
        people=sum(table.rows for table in tables.values() if table.role == "people"),
    )
    return structure, RowLinks(parent_rows, roles.person)


def _keys(
    catalog: Catalog, cells: Mapping[str, TableCells], plan: Plan
) -> tuple[dict[str, list[str]], dict[str, Origin | None]]:
    given = dict(catalog.locate(text) for text in _not_dropped(plan.primary_keys, plan))
    words = {name: set(column_words(list(table.columns)).values()) for name, table in cells.items()}
    keys: dict[str, list[str]] = {}
    origins: dict[str, Origin | None] = {}
    for name, table in cells.items():
        declared = catalog.tables[name].primary_key
        if name in given and given[name] != declared:
            keys[name], origins[name] = given[name], "given" if given[name] else None
            if given[name] and not table.of(given[name]).is_key:
                raise RowmintError(
                    f"{name}.{','.join(given[name])} cannot be the primary key: its values repeat or are missing."
                )
        elif declared or name in given:
            keys[name], origins[name] = declared, "declared" if declared else None
        else:
            keys[name] = find_key(table, {each for other in words if other != name for each in words[other]})
            origins[name] = "found" if keys[name] else None
    return keys, origins


def _links(
    catalog: Catalog, cells: Mapping[str, TableCells], keys: Mapping[str, list[str]], plan: Plan
) -> tuple[list[Link], list[Question]]:
    given = dict(_given_link(text, catalog, cells, keys) for text in _not_dropped(plan.foreign_keys, plan))
    declared = {str(key): _with_origin(key, "declared") for key in catalog.foreign_keys}
    links = [link for link in declared.values() if (link.table, link.columns) not in given]
    links += [declared.get(str(key)) or _with_origin(key, "given") for key in given.values() if key]
    places = [*given, *((link.table, link.columns) for link in links)]
    settled = {(table, column) for table, columns in places for column in columns}
    found, questions = LinkFinder(cells, keys).find(settled, links)

    def position(link: Link) -> list[int]:
        return [catalog.tables[link.table].column_names.index(column) for column in link.columns]

    return sorted(links + found, key=lambda link: (link.table, position(link))), questions


def _given_link(
    text: str, catalog: Catalog, cells: Mapping[str, TableCells], keys: Mapping[str, list[str]]
) -> tuple[tuple[str, tuple[str, ...]], ForeignKey | None]:
    """The columns that TABLE.COLUMN=PARENT names, and their link, which is None for TABLE.COLUMN=none."""
    child, equals, target = text.rpartition("=")
    table, columns = catalog.locate(child) if equals else ("", [])
    if not columns:
        raise RowmintError(f"A foreign key is written as TABLE.COLUMN=PARENT; got {text!r}.")
    if target.strip().lower() == NONE and NONE not in catalog.tables:
        return (table, tuple(columns)), None
    parent, theirs = catalog.locate(target)
    theirs = theirs or keys[parent]
    if len(theirs) != len(columns):
        key = f"its key is {','.join(theirs)}" if theirs else "it has no key"
        raise RowmintError(f"{child} cannot point to {parent!r}: {key}. Name its columns as PARENT.COLUMN.")
    own, known = cells[table].of(columns), cells[parent].of(theirs)
    if len(known.distinct) < known.is_filled.sum():
        raise RowmintError(f"{child} cannot point to {parent}.{','.join(theirs)}, whose values repeat.")
    if not own.share_in(known):
        raise RowmintError(f"{child} cannot point to {parent!r}: none of its values are there.")
    return (table, tuple(columns)), ForeignKey(
        table=table, columns=tuple(columns), parent=parent, parent_columns=tuple(theirs)
    )


def _not_dropped(keys: Iterable[str], plan: Plan) -> list[str]:
    """A plan file goes on listing the keys and links of what is then dropped."""
    dropped = {str(name).lower() for name in plan.drop}

    def is_dropped(side: str) -> bool:
        table, _, columns = side.lower().rpartition(".")
        return bool(dropped & {side.lower(), table, *(f"{table}.{column}" for column in columns.split(","))})

    return [text for text in keys if not any(map(is_dropped, text.split("=")))]


def _with_origin(key: ForeignKey, origin: Origin) -> Link:
    return Link(**key.model_dump(include=set(ForeignKey.model_fields)), origin=origin)
