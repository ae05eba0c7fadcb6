"""Figures, and the verdict that they add up to."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal

from rowmint.wording import counted_list

Verdict = Literal["pass", "warn", "fail", "unknown"]

NO_HOLDOUT = "There is no holdout: give real rows that the generator never saw."
WARN_ONLY = 1.9  # the highest severity that does not fail


class Undefined(Exception):
    """A figure cannot be computed. The message says why."""


@dataclass
class Figure:
    title: str
    meaning: str
    value: float | None = None
    reference: float | None = None  # what real rows score in the synthetic rows' place
    why: str | None = None  # the value or the reference is absent

    @classmethod
    def measure(
        cls, title: str, meaning: str, of: Callable[[Any], float], fake: Any, reference: Any, absent: str = NO_HOLDOUT
    ) -> "Figure":
        """`absent` says why there is no reference, if it is None."""
        figure = cls(title, meaning, why=absent if reference is None else None)
        try:
            figure.value = _finite(of(fake))
            figure.reference = None if reference is None else _finite(of(reference))
        except Undefined as reason:
            figure.why = str(reason)
        return figure


class Evidence:
    """Figures, the faults that they show, and notes on how they were measured."""

    def __init__(self) -> None:
        self.figures: dict[str, Figure] = {}
        self.faults: list[tuple[float, str]] = []  # each with a severity: from 1 it warns, and from 2 it fails
        self.notes: list[str] = []

    def include(self, *parts: "Evidence") -> None:
        for part in parts:
            self.figures |= part.figures
            self.faults += part.faults
            self.notes += part.notes


class Section(Evidence):
    """One of fidelity, utility and privacy."""

    question: str
    reference: str = "Unseen real rows"

    def __init__(self) -> None:
        super().__init__()
        self.verdict: Verdict = "unknown"
        self.reason = ""

    def judge(self, otherwise: str, verdict: Verdict = "pass") -> None:
        """Sets the verdict by the worst fault. The arguments are the reason and the verdict if there is none."""
        found = sorted((fault for fault in self.faults if fault[0] >= 1), key=lambda fault: -fault[0])
        self.verdict = verdict if not found else "fail" if found[0][0] >= 2 else "warn"
        reason = "; ".join(text for _, text in found[:3])
        self.reason = f"{reason[0].upper()}{reason[1:]}." if found else otherwise

    def to_dict(self) -> dict[str, Any]:
        figures = {
            name: {key: getattr(each, key) for key in ("value", "reference", "why")}
            for name, each in self.figures.items()
        }
        return {"verdict": self.verdict, "reason": self.reason, "figures": figures, "notes": self.notes}


def severity(value: float, warn: float, fail: float) -> float:
    """1 at the first threshold and 2 at the second."""
    return 1 + (value - warn) / (fail - warn)


def detection_severity(auc: float, noise: float) -> float:
    """Of a discriminator's AUC. `noise` is the allowance at 0.5, and shrinks towards 1 as that of a share does."""
    return severity(auc - 2 * noise * math.sqrt(auc * (1 - auc)), 0.68, 0.9)


def listing(names: Iterable[object], most: int | None = 4) -> str:
    return counted_list((f"'{name}'" for name in names), most)


def _finite(number: float) -> float:
    if not math.isfinite(number):
        raise Undefined("The rows do not vary enough.")
    return float(number)
