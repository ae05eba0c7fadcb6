"""How the GAN sees a row."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from torch import Tensor

from rowmint.columns import Field
from rowmint.engines.metgan.modes import Modes
from rowmint.engines.options import MeTGAN

MAX_SMALL = 100  # a field with more categories than this is embedded
# A number jumps between common values, as prices do, if most of its codes are single values and one is frequent.
STEPPED_CODE_SHARE, STEPPED_ROW_SHARE = 0.75, 0.2


@dataclass(frozen=True)
class Encoding:
    """A row's slots are an offset for each number, then one-hot choices, and then an embedding for each large field.

    The choices are each small field's category, followed by each number's mode. A large field takes `embedding` slots
    whatever its size, which keeps the generator's last layer and the critic's first from growing with it.
    """

    counts: list[np.ndarray]  # for each field, of each code among the real rows
    modes: dict[int, Modes]  # of the numeric fields
    embedding: int  # 0 if no field is embedded

    @cached_property
    def numeric(self) -> list[int]:
        return list(self.modes)

    @cached_property
    def large(self) -> list[int]:
        sizes = enumerate(map(len, self.counts))
        return [at for at, size in sizes if at not in self.modes and self.embedding and size > MAX_SMALL]

    @cached_property
    def small(self) -> list[int]:
        return [at for at in range(len(self.counts)) if at not in self.modes and at not in self.large]

    @cached_property
    def categorical(self) -> list[int]:
        """Conditions are numbered through these fields' categories, so a small field's are also its choice slots."""
        return self.small + self.large

    @cached_property
    def first_condition(self) -> dict[int, int]:
        return dict(zip(self.categorical, np.cumsum([0, *self.sizes(self.categorical)]).tolist()))

    @cached_property
    def conditions(self) -> int:
        """With no categories, there is one condition, which asks for nothing."""
        return max(1, sum(self.sizes(self.categorical)))

    @cached_property
    def choice_sizes(self) -> list[int]:
        return self.sizes(self.small) + [len(modes.mean) for modes in self.modes.values()]

    @cached_property
    def widths(self) -> list[int]:
        """The slots of the offsets, of the choices and of the large fields."""
        return [len(self.numeric), sum(self.choice_sizes), len(self.large) * self.embedding]

    def sizes(self, fields: list[int]) -> list[int]:
        return [len(self.counts[at]) for at in fields]

    def choice_shares(self) -> list[np.ndarray]:
        """For each choice, how the real rows spread over its slots."""
        rows = self.counts[0].sum()
        of_modes = [self.counts[at] @ modes.responsibilities / rows for at, modes in self.modes.items()]
        return [self.counts[at] / rows for at in self.small] + of_modes

    def large_conditions(self, conditions: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
        """For each large field, (rows,): whether a row's condition is one of its categories, and that category."""
        for at, size in zip(self.large, self.sizes(self.large)):
            codes = conditions - self.first_condition[at]
            yield (codes >= 0) & (codes < size), codes.clamp(0, size - 1)


def numeric_fields(fields: list[Field], counts: list[np.ndarray], options: MeTGAN) -> list[int]:
    """Those that are learnt as a mode and an offset. Any other is learnt as a category."""

    def is_numeric(field: Field, counts: np.ndarray) -> bool:
        if field.bounds is None or len(field.bounds) < 2 or field.size <= options.levels:
            return False
        single_values = field.bounds[:, 0] == field.bounds[:, 1]
        stepped = single_values.mean() > STEPPED_CODE_SHARE and counts.max() > STEPPED_ROW_SHARE * counts.sum()
        return not (stepped and options.ranked and field.size <= MAX_SMALL)

    return [at for at, field in enumerate(fields) if is_numeric(field, counts[at])]
