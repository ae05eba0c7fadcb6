"""What drawing needs of a trained network: p(cell | other cells), in two forms that give the same logits."""

from typing import Protocol

from torch import Tensor


class Decoder(Protocol):
    """Rows that grow by one cell at a time, in one order of fields. It keeps the work done for the earlier cells."""

    def logits(self) -> Tensor:
        """(codes, rows): the next field's."""

    def append(self, codes: Tensor) -> None:
        """Settle the next field at `codes` (rows,)."""

    def branch(self, parents: Tensor) -> None:
        """Go on with the rows that `parents` (new rows,) names, each as often as it does."""


class Predictor(Protocol):
    def decoder(self, order: list[int], rows: int) -> Decoder: ...

    def logits(self, codes: Tensor, field: int) -> Tensor:
        """(codes, rows): one field's, given `codes` (rows, fields), where each row may know other cells."""
