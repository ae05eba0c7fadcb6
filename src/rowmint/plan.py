"""What the user has decided about a table. Whatever is left open is found from the data."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from rowmint.errors import RowmintError, unknown
from rowmint.plan_file import read_plan
from rowmint.privacy import MIN_HOLDERS, Name
from rowmint.privacy.budget import check_budget

BY_COLUMN = ("columns", "bounds", "categories", "formats")
LISTS = ("rules", "keep", "drop", "primary_keys", "foreign_keys")


@dataclass(frozen=True)
class Plan:
    """`Synthesizer` documents each choice."""

    target: Name | None = None
    columns: Mapping[Name, str] = field(default_factory=dict)
    rules: Sequence[str] = ()
    protect: bool = True
    entity: Sequence[Name] | None = None  # empty if each row is a person
    time: Name | None = None
    keep: Sequence[Name] = ()
    drop: Sequence[Name] = ()
    min_holders: int = MIN_HOLDERS
    epsilon: float | None = None
    delta: float | None = None
    # What is public under differential privacy.
    bounds: Mapping[Name, Any] = field(default_factory=dict)
    categories: Mapping[Name, Sequence[Any]] = field(default_factory=dict)
    formats: Mapping[Name, Mapping[str, Any]] = field(default_factory=dict)
    primary_keys: Sequence[str] = ()  # of a database, as TABLE.COLUMN
    foreign_keys: Sequence[str] = ()  # as TABLE.COLUMN=PARENT

    def __post_init__(self) -> None:
        if not isinstance(self.min_holders, Integral) or self.min_holders < 1:
            raise RowmintError(f"min_holders must be a whole number, 1 or more; got {self.min_holders!r}.")
        if self.epsilon is not None:
            check_budget(self.epsilon, self.delta, self.protect)
        elif self.delta is not None or self.bounds or self.categories or self.formats:
            raise RowmintError("Delta, bounds, categories and formats are for differential privacy. Add --epsilon.")

    @classmethod
    def of(cls, plan: Any = None, **choices: Any) -> "Plan":
        """From arguments as users give them: None leaves a choice open, and one name stands for a list of it.

        They are laid over those of the file at `plan`: lists and kinds add up, and the rest take precedence.
        """
        given = _as_lists({name: value for name, value in choices.items() if value is not None})
        for name, value in _as_lists(read_plan(Path(plan)) if plan else {}).items():
            if name in BY_COLUMN:
                given[name] = value | dict(given.get(name, {}))
            elif name in LISTS:
                given[name] = list(dict.fromkeys([*value, *given.get(name, [])]))
            elif given.get(name, getattr(cls, name)) == getattr(cls, name):
                given[name] = value
        return cls(**given)

    @classmethod
    def held_by(cls, holder: Any) -> "Plan":
        """From the attributes of something that takes these choices as parameters."""
        return cls.of(holder.plan, **{each.name: getattr(holder, each.name) for each in fields(cls)})

    def choices(self) -> dict[str, Any]:
        """The inverse of `of`."""
        return vars(self) | {"entity": "none" if self.entity == [] else self.entity}

    def save(self) -> dict[str, Any]:
        """As JSON holds it: with Python's own numbers, and with pairs for a mapping whose keys may be numbers."""
        choices = vars(self) | {name: list(getattr(self, name).items()) for name in BY_COLUMN}
        return json.loads(json.dumps(choices, default=_as_json))

    @classmethod
    def load(cls, document: dict[str, Any]) -> "Plan":
        by_column: dict[str, Any] = {name: dict(document.get(name, [])) for name in BY_COLUMN}
        return cls(**document | by_column)

    def for_columns(self, names: Iterable[Name]) -> "Plan":
        """The same choices, with each column spelled as the table spells it."""
        if self.primary_keys or self.foreign_keys:
            raise RowmintError("--primary-key and --foreign-key are for databases, and this is one table.")
        names = list(names)
        entity = self.entity
        if entity and str(entity[0]).lower() == "none" and find_name(entity[0], names, required=False) is None:
            entity = []
        by_column: dict[str, Any] = {
            choice: {find_name(name, names): each for name, each in getattr(self, choice).items()}
            for choice in BY_COLUMN
        }
        plan = replace(
            self,
            target=None if self.target is None else find_name(self.target, names),
            **by_column,
            entity=entity and [find_name(name, names) for name in entity],
            time=None if self.time is None else find_name(self.time, names),
            keep=[find_name(name, names) for name in self.keep],
            drop=[find_name(name, names) for name in self.drop],
        )
        for name in set(plan.drop) & {plan.target, plan.time, *plan.keep}:
            raise RowmintError(f"The column {name!r} cannot be dropped, since another option uses it.")
        if len(set(plan.drop)) == len(names):
            raise RowmintError("Every column is dropped. Leave at least one.")
        return plan


def _as_lists(choices: dict[str, Any]) -> dict[str, Any]:
    lists = {name: value for name, value in choices.items() if name in (*LISTS, "entity")}
    return choices | {name: as_list(value) for name, value in lists.items()}


def _as_json(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)


def find_name(name: Name, names: Iterable[Name], required: bool = True) -> Any:
    """A column's own name. The command line cannot tell 3 from "3", and padding and letter case are forgiven."""
    names = list(names)
    for simplify in (str, lambda each: str(each).strip().lower()):
        matches = [each for each in names if simplify(each) == simplify(name)]
        if len(matches) == 1:
            return own_name(matches[0])
    if required:
        raise unknown("column", name, names)
    return None


def own_name(label: Any) -> Any:
    """A DataFrame's column label as Python's own type, since JSON cannot hold NumPy's numbers."""
    return label.item() if isinstance(label, np.generic) else label


def as_list(names: Name | Iterable[Any] | None) -> list[Any]:
    """An argument that takes one name, several or none."""
    return [] if names is None else [names] if isinstance(names, Name) else list(names)
