"""The rows that an engine learns from, and whose they are."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rowmint.columns import Field
from rowmint.privacy import Protection


@dataclass(frozen=True)
class Dataset:
    codes: np.ndarray  # (rows, fields)
    protection: Protection  # each row's person, and how many people must hold whatever an engine stores
    held_back: np.ndarray  # (rows,) true for every row of the people that training is judged on

    def __len__(self) -> int:
        return len(self.codes)

    @cached_property
    def person(self) -> np.ndarray:
        """(rows,) each row's person, numbered from 0 without gaps."""
        person = self.protection.person
        return np.arange(len(self)) if person is None else np.unique(person, return_inverse=True)[1]

    @cached_property
    def people(self) -> int:
        return int(self.person.max()) + 1

    def rows(self, selection: np.ndarray) -> "Dataset":
        return Dataset(self.codes[selection], self.protection.rows(selection), self.held_back[selection])

    def head(self, rows: int) -> "Dataset":
        return self if rows >= len(self) else self.rows(np.arange(rows))

    def split(self, rng: np.random.Generator) -> tuple["Dataset", "Dataset"]:
        """The rows to train on and the held-back rows. Both are shuffled, so that a `head` is a fair sample."""
        order = rng.permutation(len(self))
        held_back = self.held_back[order]
        return self.rows(order[~held_back]), self.rows(order[held_back])

    def counts(self, fields: list[Field]) -> list[np.ndarray]:
        """For each field, how many rows have each code."""
        return [np.bincount(column, minlength=field.size) for column, field in zip(self.codes.T, fields)]

    def holders(self, fields: list[Field]) -> list[np.ndarray]:
        """For each field, how many people have each code."""
        return [self.protection.holders(column, field.size) for column, field in zip(self.codes.T, fields)]
