"""What a table's columns hold, as far as that bears on its role."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from rowmint.columns.forms import habits_of
from rowmint.columns.recognition import recognise
from rowmint.columns.vocabulary import PEOPLE, THINGS
from rowmint.database.cells import TableCells
from rowmint.database.names import Words, column_words, ends_with, stem, subject_of, words_of
from rowmint.errors import RowmintError
from rowmint.privacy import MIN_PEOPLE
from rowmint.sources import Source


@dataclass(frozen=True)
class Contents:
    rows: int
    kinds: dict[str, str]  # of the columns outside keys and links
    personal: list[str]
    has_names: bool  # or other values that stand for one person
    is_called_people: bool
    is_called_things: bool

    @property
    def could_be_people(self) -> bool:
        return self.rows >= MIN_PEOPLE and (self.has_names or not self.is_called_things)

    def describe_personal(self) -> str:
        return f"it has personal values ({', '.join(self.personal[:3])})"

    @classmethod
    def of(
        cls, table: TableCells, source: Source, key: list[str], linking: Collection[str], asked: Mapping[str, str]
    ) -> "Contents":
        kinds, reveals, habits = {}, {}, habits_of(table.sample, source)
        for name in table.columns if table.rows else []:
            if name in linking:
                continue
            try:
                found = recognise(name, table.sample[name], habits, source.is_text, asked.get(name))
            except RowmintError:  # a column that cannot be learnt, such as a picture, may show anyone
                if name in asked:
                    raise
                reveals[name] = "unknown"
                continue
            if name not in key:
                kinds[name] = found.kind.model_fields["kind"].default
            if revealed := found.kind.reveals(found.seen):
                reveals[name] = revealed
        key_subjects = [
            stem(words) for name, words in column_words(key).items() if len(key) == 1 and name not in linking
        ]
        subjects = [subject_of(table.name), *key_subjects]
        return cls(
            rows=table.rows,
            kinds=kinds,
            personal=list(reveals),
            has_names=bool({"person", "name part"} & set(reveals.values())),
            is_called_people=_any_of(subjects, PEOPLE),
            is_called_things=_any_of(subjects, THINGS),
        )


def _any_of(subjects: list[Words], vocabulary: Collection[str]) -> bool:
    return any(ends_with(subject, words_of(word)) for subject in subjects for word in vocabulary)
