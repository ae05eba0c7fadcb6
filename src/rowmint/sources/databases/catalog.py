"""What a database declares about its tables, as plain values that a model file can hold."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict

from rowmint.errors import unknown
from rowmint.sources.formats import Style

# What every database has a type for. Values of the last five are read as text.
Family = Literal[
    "integer", "float", "decimal", "boolean", "date", "datetime", "binary", "text", "time", "uuid", "json", "other"
]
INTEGER_BITS = {"TINYINT": 8, "SMALLINT": 16, "MEDIUMINT": 24, "INT": 32, "INTEGER": 32}


class ColumnDefinition(BaseModel):
    name: str
    family: Family | None = None  # None if no type is declared, as in a CSV file
    sql_type: str | None = None  # in the catalog's dialect
    length: int | None = None  # in characters
    precision: int | None = None
    scale: int | None = None
    has_zone: bool = False
    labels: list[str] = []  # an enum's
    nullable: bool = True
    default: str | None = None  # SQL
    is_computed: bool = False  # by the database, from other columns
    computed: str | None = None  # its SQL, unless only the table's statement has that
    sequence: str | None = None  # what numbers new rows, if the database keeps that apart from the table
    is_serial: bool = False  # the database numbers new rows

    @property
    def largest(self) -> int | None:
        """The largest whole number that its type holds, if that is less than 64 bits do."""
        if self.family == "decimal" and self.precision:
            return 10 ** (self.precision - (self.scale or 0)) - 1
        bits = INTEGER_BITS.get(re.split(r"\W", self.sql_type or "")[0].upper())
        return 2 ** (bits - 1) - 1 if bits and self.family == "integer" else None


class ForeignKey(BaseModel):
    model_config = ConfigDict(frozen=True)

    table: str
    columns: tuple[str, ...]
    parent: str
    parent_columns: tuple[str, ...]

    def __str__(self) -> str:
        """As `--foreign-key` takes it."""
        return f"{self.table}.{','.join(self.columns)}={self.parent}.{','.join(self.parent_columns)}"


class ForeignKeyConstraint(ForeignKey):
    name: str | None = None
    on_delete: str | None = None
    on_update: str | None = None
    deferrable: bool | None = None
    initially: str | None = None


class Unique(BaseModel):
    name: str | None = None
    columns: list[str]


class Check(BaseModel):
    name: str | None = None
    sql: str


class Index(BaseModel):
    name: str
    columns: list[str]  # empty if it is on expressions
    is_unique: bool = False
    is_partial: bool = False
    statement: str | None = None  # that creates it, in the catalog's dialect


class TableDefinition(BaseModel):
    name: str
    columns: list[ColumnDefinition]
    primary_key: list[str] = []
    foreign_keys: list[ForeignKeyConstraint] = []
    unique: list[Unique] = []
    checks: list[Check] = []
    indexes: list[Index] = []
    statement: str | None = None  # SQLite keeps the text that created a table, which says more than the rest does
    suffix: str = ".csv"  # of its file in a folder
    style: Style = Style()

    @property
    def column_names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def families(self) -> dict[str, Family | None]:
        return {column.name: column.family for column in self.columns}

    @property
    def unique_sets(self) -> list[list[str]]:
        """Every set of columns on which no two rows may agree."""
        indexed = [each.columns for each in self.indexes if each.is_unique and not each.is_partial]
        return [each for each in [self.primary_key, *(each.columns for each in self.unique), *indexed] if each]


class Catalog(BaseModel):
    dialect: str | None = None  # SQLAlchemy's name, or "duckdb"; None for files and DataFrames
    tables: dict[str, TableDefinition]

    @property
    def foreign_keys(self) -> list[ForeignKeyConstraint]:
        return [key for table in self.tables.values() for key in table.foreign_keys]

    def locate(self, text: str) -> tuple[str, list[str]]:
        """The table and the columns that TABLE, TABLE.COLUMN or TABLE.COLUMN,COLUMN names. Names may hold dots."""
        cuts = [len(text), *(at for at, letter in enumerate(text) if letter == ".")]
        cut = next((at for at in cuts if spelling_of(text[:at], self.tables)), cuts[:2][-1])
        table, rest = spelling_of(text[:cut], self.tables, "table"), text[cut + 1 :]
        known = self.tables[table].column_names
        names = [] if not rest else [rest] if spelling_of(rest, known) else rest.split(",")
        return table, [spelling_of(name, known, f"column of {table!r} called") for name in names]

    def without(self, tables: Collection[str] = (), columns: Mapping[str, Collection[str]] | None = None) -> "Catalog":
        """Less some tables and columns, and less each constraint and index that needs them."""
        from rowmint.sources.databases.expressions import names_in  # sqlglot is slow to import

        def has(table: str, needed: Iterable[str]) -> bool:
            gone = {name.lower() for name in (columns or {}).get(table, ())}
            return table not in tables and not gone & {name.lower() for name in needed}

        def reduced(table: TableDefinition) -> TableDefinition:
            def stands(sql: str | None) -> bool:
                return has(table.name, names_in(sql or "", self.dialect))

            remains = {
                "columns": [
                    column
                    if stands(column.computed)
                    else column.model_copy(update={"is_computed": False, "computed": None})
                    for column in table.columns
                    if has(table.name, [column.name])
                ],
                "primary_key": table.primary_key if has(table.name, table.primary_key) else [],
                "foreign_keys": [
                    key
                    for key in table.foreign_keys
                    if has(key.table, key.columns) and has(key.parent, key.parent_columns)
                ],
                "unique": [each for each in table.unique if has(table.name, each.columns)],
                "checks": [each for each in table.checks if stands(each.sql)],
                "indexes": [each for each in table.indexes if has(table.name, each.columns) and stands(each.statement)],
            }
            less = table.model_copy(update=remains)
            return table if less == table else less.model_copy(update={"statement": None})

        kept = {name: reduced(table) for name, table in self.tables.items() if name not in tables}
        return Catalog(dialect=self.dialect, tables=kept)


def spelling_of(name: str, names: Iterable[str], what: str | None = None) -> str:
    """A name as the database spells it, forgiving letter case. An unknown one is an error if `what` says of what."""
    names = list(names)
    matches = [name] if name in names else [each for each in names if each.lower() == name.strip().lower()]
    if not matches and what:
        raise unknown(what, name, names)
    return matches[0] if matches else ""


Key = TypeVar("Key", bound=ForeignKey)


def parents_first(
    tables: Iterable[str], keys: Iterable[Key], firmness: Callable[[Key], Any] = lambda key: 0
) -> tuple[list[str], list[Key]]:
    """The tables with each after its parents, and the keys for which that cannot hold: each cycle's least firm."""
    tables, keys = list(tables), list(keys)
    late = [key for key in keys if key.table == key.parent]
    while True:
        early = [key for key in keys if key not in late and key.parent in tables]
        parents = {table: [key.parent for key in early if key.table == table] for table in tables}
        try:
            return list(TopologicalSorter(parents).static_order()), late
        except CycleError as error:
            steps = set(zip(error.args[1], error.args[1][1:]))
            late.append(min((key for key in early if (key.parent, key.table) in steps), key=firmness))
