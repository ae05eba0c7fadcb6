"""All that is known of a table before an engine sees it: its columns and their relations."""

import logging
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from rowmint.columns import UNKNOWN, Column, Name
from rowmint.columns.forms.dtypes import holds_text
from rowmint.plan import Plan
from rowmint.privacy import MIN_HOLDERS, Entity
from rowmint.privacy.budget import Guarantee
from rowmint.rules import Rules, find_rules
from rowmint.rules.gaps import encode_with_gaps, with_gaps
from rowmint.schema import Schema, Values, take
from rowmint.sources import Source
from rowmint.sources.sample import numbered_batches, uniform_sample

CODE_CELLS = 100_000_000  # kept for training, which never sees more
HISTORY_ROWS, HISTORY_PEOPLE = 300_000, 300  # learnt of a large table: so many rows, but no fewer people
HISTORY_CELLS = 2_500_000  # and fewer rows of a wide one, since each cell's past takes hundreds of bytes
MAX_MISSED = 500_000  # rows that are added to the sample for one column
MUCH_LOST = 0.2

log = logging.getLogger("rowmint")


@dataclass
class Learnable:
    """What is kept of the real rows to learn from. Of a large table, that is all the rows of only some people."""

    encode: Callable[[], np.ndarray]  # gives `codes`, which inspection never needs
    person: np.ndarray  # of each row of `codes`
    values: Values  # for histories; of fewer people than `codes` if the table is large

    @cached_property
    def codes(self) -> np.ndarray:
        """(rows, fields)"""
        return self.encode()


@dataclass
class Metadata:
    schema: Schema
    rules: Rules
    guarantee: Guarantee | None = None  # of differential privacy

    @classmethod
    def fit(cls, source: Source, plan: Plan) -> tuple["Metadata", Learnable]:
        """A large table is measured on a sample, and then read again in batches."""
        sample, total = uniform_sample(source)
        schema, values, protection = Schema.fit(sample, source, plan)
        is_whole = total == len(sample)
        if not is_whole and len(missed := _missed_rows(source, schema, sample.index)):
            sample = pd.concat([sample, missed])
            schema, values, protection = Schema.fit(sample, source, plan)
        schema, rules = find_rules(schema, values, plan.rules, protection)
        schema, values = schema.with_absences(sample, values, protection)
        metadata = cls(schema, rules)
        if is_whole:
            person, share = schema.entity.person(values), metadata._history_share
            some = take(values, _lot(person) < share) if 0 < share < 1 else values
            return metadata, Learnable(partial(metadata.encode, values), person, some)
        del sample, values, protection
        metadata.schema.rows = total
        learnable, metadata.schema.entity.count = metadata._read_all(source)
        return metadata, learnable

    def count_whole(self, source: Source) -> None:
        """Take on the size of the table that a source stands for."""
        rows, people = source.shares
        self.schema.rows = round(self.schema.rows / rows)
        self.schema.entity.count = round(self.schema.entity.count / people)

    def only(self, names: Collection[Name], rows: int) -> "Metadata":
        """That of a table with some of the columns and one row a person."""
        schema = self.schema
        rules = self.rules.only({*names, *(helper.name for helper in schema.helpers)})
        used = {name for each in rules.relations for name in each.names}
        schema = schema.changed(
            columns=[column for column in schema.columns if column.name in names],
            helpers=[helper for helper in schema.helpers if helper.name in used],
            ties=[],  # settled when the rows are joined
            dropped_keys=[],
            target=schema.target if schema.target in names else None,
            rows=rows,
            entity=Entity(count=rows),
        )
        return Metadata(schema, rules)

    def encode(self, values: Values) -> np.ndarray:
        return encode_with_gaps(values, self.schema, self.rules)

    def save(self) -> dict[str, Any]:
        guarantee = self.guarantee and self.guarantee.model_dump()
        return {"schema": self.schema.model_dump(), "rules": self.rules.model_dump(), "guarantee": guarantee}

    @classmethod
    def load(cls, document: dict[str, Any]) -> "Metadata":
        guarantee = Guarantee(**document["guarantee"]) if document.get("guarantee") else None
        return cls(Schema.model_validate(document["schema"]), Rules.model_validate(document["rules"]), guarantee)

    def parse(self, table: pd.DataFrame) -> Values:
        return with_gaps(self.schema.parse(table), self.schema, self.rules)

    def describe(self) -> dict[str, Any]:
        return {
            "rows": self.schema.rows,
            "people": self.schema.entity.model_dump(),
            "min_holders": self.schema.min_holders,
            "target": self.schema.target,
            "columns": [
                column.model_dump(include={"name", "kind", "reason", "protection", "lost"})
                for column in self.schema.written
            ],
            "relations": [relation.describe() for relation in self.rules.relations if relation.text],
            "exclusions": self.rules.exclusions.describe(),
            "guarantee": self.guarantee and self.guarantee.model_dump(),
        }

    def announce(self) -> None:
        """Say who the people are taken to be, and which columns protection has cost much of their values."""
        log.info("%s. --entity changes that.", self.schema.entity.describe())
        for column in sorted(self.schema.columns, key=lambda column: -column.lost):
            if column.lost > MUCH_LOST:
                log.warning(
                    "The column %r loses %.0f%% of its values: %s. If they are public, pass it to --keep.",
                    *(column.name, 100 * column.lost, column.protection),
                )

    @property
    def _history_share(self) -> float:
        """Of the people, whose histories are learnt."""
        schema = self.schema
        return history_share(schema.rows, len(schema.fields), schema.entity.count) if schema.entity.has_histories else 0

    def _read_all(self, source: Source) -> tuple[Learnable, int]:
        """As many whole people as learning can use, and the count of all people.

        Also gives up each relation that holds in the sample but that many other rows break.
        """
        schema, relations = self.schema, self.rules.relations
        code_share, broken = CODE_CELLS / (schema.rows * len(schema.fields)), np.zeros(len(relations), int)
        parts, people, everyone, histories = [], [], [], []
        for batch in numbered_batches(source):
            values = self.parse(batch)
            broken += np.array([(~relation.holds_unprotected(values)).sum() for relation in relations], int)
            codes, prints = self.encode(values), schema.entity.fingerprints(values, batch.index[0])
            lot = _lot(prints)
            chosen = (codes != UNKNOWN).all(1) & (lot < code_share)
            parts.append(codes[chosen])
            people.append(prints[chosen])
            everyone.append(pd.unique(prints))
            histories.append(take(values, lot < self._history_share))
        self.rules = self.rules.recounted(broken.tolist(), schema.rows)
        values = {name: pd.concat([each[name] for each in histories], ignore_index=True) for name in histories[0]}
        kept = np.concatenate(parts)
        learnable = Learnable(lambda: kept, pd.factorize(np.concatenate(people))[0], values)
        return learnable, len(pd.unique(np.concatenate(everyone)))


def history_share(rows: int, columns: int, people: int) -> float:
    """The share of its people that a table of histories is learnt from. It is above 1 for a small table."""
    return max(min(HISTORY_ROWS, HISTORY_CELLS / max(1, columns)) / max(1, rows), HISTORY_PEOPLE / max(1, people))


def _lot(person: np.ndarray) -> np.ndarray:
    """A number from 0 to 1 for each row, which is random but the same for all of a person's."""
    return pd.util.hash_array(person) / 2**64


def _missed_rows(source: Source, schema: Schema, sampled: pd.Index) -> pd.DataFrame:
    """A few rows of each category, and of each column's missing values, that the sample holds too seldom to keep."""
    taken: dict[Name, pd.Series] = {}
    parts = []
    for whole in numbered_batches(source):
        batch = whole[sampled.get_indexer(whole.index) < 0]
        wanted = np.zeros(len(batch), bool)
        for column in schema.columns:
            earlier = taken.get(column.name, [])
            if len(new := _unlisted(column, batch[column.name])) and len(earlier) < MAX_MISSED:
                both = pd.concat([earlier, new]) if len(earlier) else new
                earlier_alike = both.groupby(pd.factorize(both)[0]).cumcount().to_numpy()
                taken[column.name] = both[earlier_alike < max(MIN_HOLDERS, schema.min_holders)]
                wanted[taken[column.name].index[len(earlier) :]] = True
        parts.append(batch[wanted])
    return pd.concat(parts)


def _unlisted(column: Column, raw: pd.Series) -> pd.Series:
    """The plain values that a column has no code of their own for."""
    has_labels = column.precision is None and not column.invented
    if not has_labels and (column.has_missing or not (raw.hasnans or (column.form.type != "text" and holds_text(raw)))):
        return raw[:0]
    values = column.parse(raw)
    return values[np.where(values.isna(), not column.has_missing, has_labels and ~column.permits(values))]
