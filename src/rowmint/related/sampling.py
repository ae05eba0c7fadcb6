"""Whole invented people, batch by batch."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rowmint.columns import Draw
from rowmint.errors import RowmintError
from rowmint.related.drawing import Drawer
from rowmint.related.histories import HistoryModel
from rowmint.related.joining import People
from rowmint.related.layout import is_dealt
from rowmint.related.quota import MAX_BATCH_ROWS, Quota
from rowmint.related.variables import Coding
from rowmint.rules import Condition
from rowmint.rules.expressions import Test
from rowmint.schema import Values, take
from rowmint.table.acceptance import accepted_rows
from rowmint.table.sampling import Request, Stream

NEAR = 1.3  # rows and people are both met if their ratio is within this factor of the model's; else the rows are
ROUNDS_BEFORE_CUTTING = 3  # of drawing more people in the hope that whole ones will add up
MOST_TRIES = 2_000_000  # rows that are drawn before a condition that hardly any meet is given up


class HistorySampler:
    def __init__(self, model: HistoryModel, request: Request, size: Quota) -> None:
        """`size` counts for more than the request's rows.

        A condition on facts picks people, and one on other columns keeps some of their rows.
        """
        self.model, self.request, self.schema = model, request, model.metadata.schema
        self.drawers = [Drawer(child, self.schema, model.metadata.rules) for child in model.children]
        self.coding = Coding(self.schema, model.children[-1].course.passed_on)
        self.rows_each = math.prod(child.mean_rows for child in model.children)
        where = Condition.parse(request.where, self.schema)
        self.classes = [(where, 1.0)]
        if request.balance is not None:
            self.classes = where.by_class(self.schema, request.balance, request.shares)
        for name in self.classes[0][0].names:
            if any(is_dealt(self.schema.by_name[name], level) for level in model.levels):
                raise RowmintError(f"A condition cannot use {name!r}, since it tells people apart. Filter the output.")
        # A tie would move values after the condition has passed them.
        ties = [tie for tie in self.schema.ties if set(tie.names).isdisjoint(self.classes[0][0].names)]
        self.coding = replace(self.coding, schema=self.schema.changed(ties=ties))
        most_rows_each = math.prod(child.most_rows for child in model.children)
        if size.rows is not None and size.people is not None:
            ratio = size.rows / max(1e-9, size.people * self.rows_each)
            is_near = 1 / NEAR <= ratio <= NEAR and size.people <= size.rows <= size.people * most_rows_each
            size = size if is_near and not self.classes[0][0].tests else Quota(size.rows, None)
        self.size, self.quotas = size, size.split(self.rows_each, most_rows_each)

    @property
    def room(self) -> int:
        """How many identifiers the whole output may use up."""
        return sum(quota.room for quota in self.quotas)

    def batches(self, stream: Stream) -> Iterator[Values]:
        """A batch depends only on the seed and its number, so shards together give exactly the whole."""
        in_rows = self.size.rows is not None
        first, last = self.request.part_of((self.size.rows if in_rows else self.size.people) or 0)
        starts = np.array([quota.first_row if in_rows else quota.first_person for quota in self.quotas])
        for at in range(starts.searchsorted(first, "right") - 1, starts.searchsorted(max(last, first + 1))):
            quota, draw = self.quotas[at], stream.draw(at)
            people = self._batch(quota, draw)
            numbers = [quota.first_person] + [quota.first_row] * len(self.drawers)
            values = people.values(
                self.coding, self.model.levels, [replace(draw, start=draw.start + each) for each in numbers]
            )
            sizes = people.sizes
            places = starts[at] + (sizes.cumsum() - sizes if in_rows else np.arange(len(sizes)))
            in_shard = ((places >= first) & (places < last)).repeat(sizes)  # nobody is split between shards
            yield take(values, in_shard)

    def _batch(self, quota: Quota, draw: Draw) -> People:
        if len(self.classes) == 1:
            return self._fill(quota, self.classes[0][0], draw)
        edges, parts = np.cumsum([0, *(share for _, share in self.classes)]), []
        for (condition, _), low, high in zip(self.classes, edges, edges[1:]):
            rows, people = (
                None if each is None else round(high * each) - round(low * each) for each in (quota.rows, quota.people)
            )
            room = round(high * quota.room) - round(low * quota.room)
            parts.append(self._fill(Quota(rows, people, room=room), condition, draw))
        return People.joined(parts).shuffled(draw.rng)

    def _fill(self, quota: Quota, condition: Condition, draw: Draw) -> People:
        """Draw a few more people than should be needed, and more again until some of them meet the quota."""
        needed = quota.room / self.rows_each if quota.people is None else quota.people
        pool, tried = self._draw(0, condition, draw), 0
        for round_number in range(1000):
            kept = quota.choose(sizes := pool.sizes)
            is_whole = bool(((kept == 0) | (kept == sizes)).all())
            if quota.is_met(kept) and (is_whole or round_number >= ROUNDS_BEFORE_CUTTING):
                return pool.cut(kept)
            done = sizes.sum() / quota.room if quota.people is None else len(sizes) / max(1, quota.people)
            if tried * self.rows_each > MOST_TRIES * (1 + len(sizes) / 10) or (done > 50 and len(sizes) > 1000):
                break
            more = needed if not tried else tried * max(0.1, (1 - done) / max(done, 0.01))
            more = int(min(1.04 * more + 4 * more**0.5 + 8, 1.5 * MAX_BATCH_ROWS / self.rows_each + 8))
            pool, tried = People.joined([pool, self._draw(more, condition, draw)]), tried + more
        if condition.tests and done < 1:
            names = ", ".join(map(repr, condition.names))
            raise RowmintError(f"Only {len(sizes)} of {tried:,} drawn people met the condition on {names}. Loosen it.")
        raise RowmintError(
            f"Cannot give {quota.people:,} people {quota.rows:,} rows, since real ones have {self.rows_each:.3g} each. "
            "Ask for rows or for people alone."
        )

    def _draw(self, count: int, condition: Condition, draw: Draw) -> People:
        facts = set(self.model.levels[0].learnt) & set(self.coding.places)
        of_facts = [test for test in condition.tests if facts.issuperset(test.names)]
        cells, units = self._facts(count, of_facts, draw), np.arange(count)[:, None]
        for drawer in self.drawers:
            drawn = drawer.draw(cells, draw.rng)
            cells, units = drawn.cells, np.column_stack([units[drawn.owner], np.arange(len(drawn.owner))])
        if len(of_facts) == len(condition.tests):
            return People(cells, units)
        return People(cells, units).take(condition.holds(self.coding.decode(condition.names, cells, draw)))

    def _facts(self, count: int, tests: list[Test], draw: Draw) -> np.ndarray:
        course, people = self.model.children[0].course, self.model.people
        coding, cells = (
            Coding(self.schema, course.variables[: course.profile.start]),
            np.empty((count, course.profile.start)),
        )
        if people is None or not count:
            return cells
        schema, start = people.metadata.schema, 0
        for codes, values in accepted_rows(people.metadata, people.engine, Condition.of(tests, schema), count, draw):
            for name, places in coding.places.items():
                column, own = schema.by_name[name], codes[:, schema.places[name]]
                if name in values or column.axis:
                    own = coding.encode_column(name, values[name] if name in values else column.decode(own, draw))
                else:
                    own = coding.from_codes(name, own)
                cells[start : start + len(codes), places] = own
            start += len(codes)
        return cells
