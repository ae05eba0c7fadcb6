"""All that is known of a table before an engine sees it: its columns and their relations."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel

from rowmint.columns import RARE_BELOW, UNKNOWN, Name
from rowmint.errors import RowmintError
from rowmint.files import Source
from rowmint.rules import Rules, add_helpers, find_rules
from rowmint.schema import Schema, Values

SAMPLE_ROWS, SAMPLE_CELLS = 500_000, 15_000_000  # of a larger table, columns are fitted on a uniform sample
CODE_CELLS = 100_000_000  # kept for training, which never sees more
BATCH_ROWS = 200_000


class Blueprint(BaseModel):
    table: Schema
    rules: Rules

    @classmethod
    def fit(
        cls, source: Source, kinds: Mapping[Name, str], target: Name | None, rules: Sequence[str], protect: bool
    ) -> tuple["Blueprint", np.ndarray]:
        """The blueprint, and the table's codes. A large table is read in batches and never held whole."""
        sample, total = _uniform_sample(source)
        schema, values, safety = Schema.fit(sample, source, kinds, target, protect)
        if total > len(sample) and len(missed := _missed_rows(source, schema, sample.index)):
            schema, values, safety = Schema.fit(pd.concat([sample, missed]), source, kinds, target, protect)
        schema, found = find_rules(schema, values, rules, safety)
        blueprint = cls(table=schema, rules=found)
        if total == len(sample):
            return blueprint, schema.encode(values)
        del sample, values, safety
        schema.rows = total
        return blueprint, blueprint._encode_all(source)

    def parse(self, table: pd.DataFrame) -> Values:
        return add_helpers(self.table.parse(table), self.table, self.rules)

    def describe(self) -> dict[str, Any]:
        return {
            "rows": self.table.rows,
            "target": self.table.target,
            "columns": [
                column.model_dump(include={"name", "kind", "reason", "protection"}) for column in self.table.columns
            ],
            "relations": [relation.text for relation in self.rules.relations if relation.text],
        }

    def _encode_all(self, source: Source) -> np.ndarray:
        """Also gives up each relation that holds in the sample but not in all rows."""
        rng, parts = np.random.default_rng(0), []
        share = CODE_CELLS / (self.table.rows * len(self.table.fields))
        broken = np.zeros(len(self.rules.relations), int)
        for batch in _batches(source):
            values = self.parse(batch)
            broken += np.array([(~relation.holds(values)).sum() for relation in self.rules.relations], int)
            values |= {helper.name: values[helper.name].ffill().bfill() for helper in self.table.helpers}
            codes = self.table.encode(values)
            parts.append(codes[(codes != UNKNOWN).all(1) & (rng.random(len(codes)) < share)])
        for relation, count in zip(self.rules.relations, broken):
            if count and not relation.found:
                raise RowmintError(
                    f"The rule {relation.text!r} is broken by {count:,} real rows. Mend the rule or the rows."
                )
        self.rules = Rules(
            relations=[each for each, count in zip(self.rules.relations, broken) if not count or not each.text]
        )
        return np.concatenate(parts)


def _batches(source: Source) -> Iterator[pd.DataFrame]:
    """Batches whose index is the row's number in the table."""
    start = 0
    for batch in source.batches():
        batch = batch.set_axis(pd.RangeIndex(start, start + len(batch)))
        start += len(batch)
        yield from (batch.iloc[at : at + BATCH_ROWS] for at in range(0, max(1, len(batch)), BATCH_ROWS))


def _uniform_sample(source: Source) -> tuple[pd.DataFrame, int]:
    """The rows with the lowest random keys, in the table's order, and the count of all rows."""
    parts: list[pd.DataFrame] = []
    rng, keys, total, bar = np.random.default_rng(0), np.zeros(0), 0, 1.0

    def shrink(size: int) -> None:
        nonlocal parts, keys, bar
        bar = np.partition(keys, size)[size] if len(keys) > size else bar
        parts, keys = [pd.concat(parts)[keys < bar]], keys[keys < bar]

    size = SAMPLE_ROWS
    for batch in _batches(source):
        size, total, drawn = (
            min(SAMPLE_ROWS, SAMPLE_CELLS // max(1, batch.shape[1])),
            total + len(batch),
            rng.random(len(batch)),
        )
        parts.append(batch[drawn < bar])
        keys = np.r_[keys, drawn[drawn < bar]]
        if len(keys) > 1.5 * size:
            shrink(size)
    if not parts:
        return pd.DataFrame(), 0
    shrink(size)
    return parts[0], total


def _missed_rows(source: Source, schema: Schema, sampled: pd.Index) -> pd.DataFrame:
    """A few rows of each category, and of each column's missing values, that the sample holds too seldom to keep."""
    columns = [column for column in schema.columns if not column.invented]
    found: dict[Name, pd.Series] = {column.name: column.parse(pd.Series([], dtype="str")) for column in columns}
    parts = []
    for batch in _batches(source):
        batch = (
            batch[~batch.index.isin(sampled[slice(*sampled.searchsorted([batch.index.min(), batch.index.max() + 1]))])]
            if len(batch)
            else batch
        )
        wanted = np.zeros(len(batch), bool)
        for column in columns:
            if column.precision is not None and (column.has_missing or not batch[column.name].hasnans):
                continue
            values = column.parse(batch[column.name])
            unlisted = values.notna() & ~column.permits(values) & (column.precision is None)
            new = values[unlisted | (values.isna() & (not column.has_missing))]
            earlier = found[column.name]
            if len(new) and len(earlier) < SAMPLE_ROWS:
                both = pd.concat([earlier, new])
                new = new[both.groupby(both.array, dropna=False).cumcount().to_numpy()[len(earlier) :] < RARE_BELOW]
                found[column.name], wanted[new.index] = pd.concat([earlier, new]), True
        parts.append(batch[wanted])
    return pd.concat(parts)
