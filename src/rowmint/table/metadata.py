"""All that is known of a table before an engine sees it: its columns and their relations."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rowmint.columns import UNKNOWN, Column, Name
from rowmint.columns.forms.base import holds_text
from rowmint.plan import Plan
from rowmint.privacy import MIN_HOLDERS
from rowmint.rules import Rules, find_rules
from rowmint.rules.discovery import broken_rule
from rowmint.rules.gaps import with_gaps, without_holes
from rowmint.schema import Schema, Values
from rowmint.sources import Source
from rowmint.sources.sample import numbered_batches, uniform_sample

CODE_CELLS = 100_000_000  # kept for training, which never sees more
MAX_MISSED = 500_000  # rows that are added to the sample for one column


@dataclass
class Metadata:
    schema: Schema
    rules: Rules

    @classmethod
    def fit(cls, source: Source, plan: Plan) -> tuple["Metadata", np.ndarray, np.ndarray]:
        """The metadata, the table's codes, and each row's person. Of a large table, only a sample is held as values."""
        sample, total = uniform_sample(source)
        schema, values, protection = Schema.fit(sample, source, plan)
        if total > len(sample) and len(missed := _missed_rows(source, schema, sample.index)):
            schema, values, protection = Schema.fit(pd.concat([sample, missed]), source, plan)
        metadata = cls(*find_rules(schema, values, plan.rules, protection))
        if total == len(sample):
            return metadata, metadata.schema.encode(values), schema.entity.person(values)
        del sample, values, protection
        metadata.schema.rows = total
        codes = metadata._encode_all(source)
        return metadata, codes, np.arange(len(codes))

    def save(self) -> dict[str, Any]:
        return {"schema": self.schema.model_dump(), "rules": self.rules.model_dump()}

    @classmethod
    def load(cls, document: dict[str, Any]) -> "Metadata":
        return cls(Schema.model_validate(document["schema"]), Rules.model_validate(document["rules"]))

    def parse(self, table: pd.DataFrame) -> Values:
        return with_gaps(self.schema.parse(table), self.schema, self.rules)

    def describe(self) -> dict[str, Any]:
        return {
            "rows": self.schema.rows,
            "people": self.schema.entity.model_dump(),
            "target": self.schema.target,
            "columns": [
                column.model_dump(include={"name", "kind", "reason", "protection"}) for column in self.schema.columns
            ],
            "relations": [relation.text for relation in self.rules.relations if relation.text],
        }

    def _encode_all(self, source: Source) -> np.ndarray:
        """Also gives up each relation that holds in the sample but not in all rows."""
        schema, relations, rng, parts = self.schema, self.rules.relations, np.random.default_rng(0), []
        share, broken = CODE_CELLS / (schema.rows * len(schema.fields)), np.zeros(len(relations), int)
        for batch in numbered_batches(source):
            values = self.parse(batch)
            broken += np.array([(~relation.holds_unprotected(values)).sum() for relation in relations], int)
            codes = schema.encode(values | {gap.name: without_holes(values[gap.name]) for gap in schema.helpers})
            parts.append(codes[(codes != UNKNOWN).all(1) & (rng.random(len(codes)) < share)])
        for relation, count in zip(relations, broken):
            if count and not relation.found:
                raise broken_rule(relation.text, count, schema.rows)
        self.rules = Rules(relations=[each for each, count in zip(relations, broken) if not (count and each.text)])
        return np.concatenate(parts)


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
                taken[column.name] = both[earlier_alike < MIN_HOLDERS]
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
