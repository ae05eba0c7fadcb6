"""What can be done with rows that the caller supplies: complete, impute and label them."""

import logging

import numpy as np
import pandas as pd

from rowmint.columns import Column, Draw, Name
from rowmint.columns.absences import has_word
from rowmint.columns.forms import DateForm, Form, habits_of, infer_form
from rowmint.columns.forms.dtypes import holds_text
from rowmint.errors import RowmintError
from rowmint.plan import find_name
from rowmint.schema import Values
from rowmint.sources import Source
from rowmint.table.completion import Completion
from rowmint.table.model import TableModel
from rowmint.table.output import Output

log = logging.getLogger("rowmint")


class Supplied:
    def __init__(self, model: TableModel, source: Source) -> None:
        source = source.with_header()  # its names are checked against the model's
        self.model, self.schema, self.source = model, model.metadata.schema, source
        table = source.whole()
        if table.empty:
            raise RowmintError("The table is empty. Give one with a header and some rows.")
        ours = [column.name for column in self.schema.written]
        self.table = table.rename(
            columns={name: own for name in table if (own := find_name(name, ours, required=False)) is not None}
        )
        self.shared = [name for name in ours if name in self.table]
        self.forms = self._declared_forms()
        self.cells = self.table.copy(deep=False)  # what the model reads, while `table` is what the caller gets back
        for name, form in self.forms.items():
            self.cells[name] = form.typed(form.parse(self.table[name]))

    def completed(self, draw: Draw) -> Output:
        values = self._complete(self.cells, draw, fill_gaps=False, at_random=True)
        log.info("The output holds real data: the given cells are unchanged.")
        return self._output([column.name for column in self.schema.written], values, self.table)

    def imputed(self, draw: Draw, at_random: bool) -> Output:
        if not self.shared:
            raise RowmintError("The table has none of the model's columns. Check its header.")
        values = self._complete(self.cells[self.shared], draw, fill_gaps=True, at_random=at_random)
        given = self.schema.parse(self.cells[self.shared])
        is_gap = {name: given[name].isna() & ~has_word(self.table[name]) for name in self.shared}
        values = {name: values[name].where(is_gap[name] | given[name].notna()) for name in self.shared}
        output = self._output(list(self.table), values, self.table)
        output.filled = {name: (is_gap[name] & values[name].notna()).to_numpy() for name in self.shared}
        log.info("The output holds real data: only missing cells are new.")
        if blanks := sum((is_gap[name] & values[name].isna()).sum() for name in self.shared):
            log.info("%s cells stay missing, as they are in all real rows of their kind.", f"{blanks:,}")
        return output

    def labelled(self) -> Output:
        target, completion = self._query()
        draw = Draw(np.random.default_rng(0))
        values = completion.given | completion.likeliest([target.name], draw)
        if target.why_missing is not None and values[target.name].hasnans:
            values = completion.likeliest([target.why_missing], draw) | values
        features = self.table.drop(columns=[target.name], errors="ignore")
        return self._output(list(dict.fromkeys([*self.table, target.name])), values, features)

    def label_chances(self) -> pd.DataFrame:
        target, completion = self._query()
        if not target.is_listed:
            raise RowmintError(f"The target {target.name!r} has no classes, so it has no probabilities. Use predict.")
        [chances] = completion.chances(target)
        classes = target.decode(
            np.arange(chances.shape[1] - target.has_missing)[:, None], Draw(np.random.default_rng(0))
        )
        chances = chances[:, : len(classes)].astype(float)
        return pd.DataFrame(
            chances / chances.sum(1, keepdims=True), self.table.index, target.form.restore(classes).tolist()
        )

    def _complete(self, cells: pd.DataFrame, draw: Draw, fill_gaps: bool, at_random: bool, warn: bool = True) -> Values:
        completion = Completion(self.model, cells, fill_gaps)
        values = (
            completion.drawn(draw)
            if at_random
            else completion.reconciled(completion.likeliest(self.shared, draw), draw)
        )
        if warn:
            completion.warn_of_faults(values)
        return values

    def _declared_forms(self) -> dict[Name, Form]:
        """Where the caller has said how dates or numbers are written, that counts for more than the model's habit."""
        options = {"date": "day_first", "number": "decimal"}
        declared = {kind for kind, option in options.items() if self.source.reading.get(option) is not None}
        learnt = {name: self.schema.by_name[name].form for name in self.shared}
        names = [name for name, form in learnt.items() if form.type in declared and holds_text(self.table[name])]
        habits, forms = habits_of(self.table[names], self.source), dict[Name, Form]()
        for name in names:
            form, usual = infer_form(self.table[name], habits, self.source.is_text), learnt[name]
            if isinstance(form, DateForm) and isinstance(usual, DateForm):
                form.zone = form.zone or usual.zone
            if form.type == usual.type:
                forms[name] = form
        return forms

    def _query(self) -> tuple[Column, Completion]:
        if self.schema.target is None:
            raise RowmintError("This model has no target to predict. Fit it with one, or use impute.")
        target = self.schema.by_name[self.schema.target]
        for column in self.schema.written:
            if column.name not in self.shared and column is not target and not column.invented:
                raise RowmintError(f"The table lacks the column {column.name!r}. Add it, empty if it is not known.")
        features = self.cells[[name for name in self.shared if name != target.name]]
        return target, Completion(self.model, features, fill_gaps=False)

    def _output(self, names: list[Name], values: Values, own: pd.DataFrame) -> Output:
        return Output(self.schema, names, values, own, self.source.is_text, self.forms)
