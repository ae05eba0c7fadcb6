"""What is known of a database's shape. These are plain values that hold no cell of it."""

from typing import Any, Literal

from pydantic import BaseModel

from rowmint.sources.databases.catalog import Catalog, ForeignKey, ForeignKeyConstraint

Origin = Literal["declared", "given", "found"]
# list:   is copied, since it has nothing personal and many people share each row.
# people: has a row for each person. Each group of linked tables has at most one.
# child:  hangs from the people, or from another child.
# other:  is synthesised too, but does not hang from the people: staff, addresses, seldom sold products.
Role = Literal["list", "people", "child", "other"]


class Link(ForeignKey):
    origin: Origin
    filled: float = 1  # the share of rows that have a parent
    is_optional: bool = False  # some rows name no parent
    orphans: int = 0  # rows that name a parent which is not there
    is_one_to_one: bool = False  # no two rows have the same parent


class Table(BaseModel):
    name: str
    rows: int
    key: list[str]  # empty if it has none; its columns may be those of links
    key_origin: Origin | None
    role: Role
    reason: str
    owner: Link | None = None  # whose rows this table's are drawn for. Every child has one, and some others do
    is_personal: bool = False  # an `other` whose rows are one person's each, so that it grows with the people
    shows_people: bool = False  # it has personal values, or its name says that its rows are people
    kinds: dict[str, str] = {}  # of the columns outside keys and links, judged by a sample


class Agreement(BaseModel):
    """Two paths from a table that end in the same row: a payment's customer is its rental's."""

    short: list[Link]
    long: list[Link]

    def __str__(self) -> str:
        paths = [" > ".join(",".join(link.columns) for link in path) for path in (self.short, self.long)]
        return f"{self.short[0].table}: {paths[0]} leads to the same {self.short[-1].parent} as {paths[1]}"


class Question(BaseModel):
    """Columns that may be a link. They count as ordinary columns until `--foreign-key` settles it."""

    options: list[ForeignKey]
    reason: str

    def __str__(self) -> str:
        first, parents = self.options[0], " or ".join(each.parent for each in self.options)
        columns = f"{first.table}.{','.join(first.columns)}"
        answer = first.parent if len(self.options) == 1 else "TABLE"
        return f"Does {columns} point to {parents}? {self.reason} If it does, pass --foreign-key {columns}={answer}"


class Structure(BaseModel):
    tables: dict[str, Table]  # in the order to draw them in: each after its parents, but for the late links
    links: list[Link]
    late_links: list[Link]  # self references, and one link of each cycle: these are filled in afterwards
    agreements: list[Agreement]
    questions: list[Question]
    people: int  # the rows of the people's tables

    def links_from(self, table: str) -> list[Link]:
        return [link for link in self.links if link.table == table]

    def links_to(self, table: str) -> list[Link]:
        return [link for link in self.links if link.parent == table]

    def linking_columns(self, table: str) -> set[str]:
        """Those that hold a parent's key."""
        return {column for link in self.links_from(table) for column in link.columns}

    def children(self, table: str) -> list[Table]:
        """The tables that this one owns."""
        return [each for each in self.tables.values() if each.owner and each.owner.parent == table]

    def declared_in(self, catalog: Catalog) -> Catalog:
        """The catalog of the output. Files declare nothing, so they get these keys; a database keeps its own."""
        if catalog.dialect:
            return catalog
        catalog = catalog.model_copy(deep=True)
        for name, table in catalog.tables.items():
            table.primary_key = self.tables[name].key
            keyed = [link for link in self.links_from(name) if [*link.parent_columns] == self.tables[link.parent].key]
            table.foreign_keys = [ForeignKeyConstraint(**link.model_dump()) for link in keyed]
        return catalog

    def describe(self) -> dict[str, Any]:
        """For `inspect`."""
        return {
            "rows": sum(table.rows for table in self.tables.values()),
            "people": {
                "tables": [name for name, each in self.tables.items() if each.role == "people"],
                "count": self.people,
            },
            "tables": [table.model_dump(mode="json", exclude={"owner"}) for table in self.tables.values()],
            "links": [
                link.model_dump(mode="json")
                | {
                    "text": str(link),
                    "is_owner": link == self.tables[link.table].owner,
                    "is_late": link in self.late_links,
                }
                for link in self.links
            ],
            "agreements": [str(each) for each in self.agreements],
            "questions": [{"text": str(each), "options": [*map(str, each.options)]} for each in self.questions],
        }
