"""The evidence as one object: figures for programs, a summary for the terminal, and a page for people."""

import html
import os
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

from rowmint.columns import Name
from rowmint.evaluation import Fidelity, Privacy, Section, Tables, Utility
from rowmint.plan import Plan
from rowmint.report.page import render
from rowmint.sources import Reading, Source, TableLike, atomic_path


@dataclass(repr=False)
class Evaluation:
    tables: Tables
    fidelity: Fidelity
    utility: Utility
    privacy: Privacy

    @property
    def sections(self) -> dict[str, Section]:
        return {"fidelity": self.fidelity, "utility": self.utility, "privacy": self.privacy}

    @property
    def failed(self) -> bool:
        return any(section.verdict == "fail" for section in self.sections.values())

    def to_dict(self) -> dict[str, Any]:
        return {name: section.to_dict() for name, section in self.sections.items()}

    def to_html(self, path: str | os.PathLike[str] | None = None) -> str:
        """One page that works offline. It is also written to `path`, if there is one."""
        page = render(self.tables, self.fidelity, self.utility, self.privacy)
        if path is not None:
            with atomic_path(Path(path)) as partial:
                partial.write_text(page, encoding="utf-8")
        return page

    def __repr__(self) -> str:
        lines = (f"{name.title():9} {section.verdict:8} {section.reason}" for name, section in self.sections.items())
        return "\n".join(textwrap.fill(line, 110, subsequent_indent=" " * 19) for line in lines)

    def _repr_html_(self) -> str:
        return (
            f'<iframe sandbox srcdoc="{html.escape(self.to_html())}" style="width:100%;height:720px;border:0"></iframe>'
        )


def evaluate(
    real: TableLike,
    fake: TableLike,
    *,
    holdout: TableLike = None,
    target: Name | None = None,
    keys: Sequence[Name] = (),
    sensitive: Sequence[Name] = (),
    estimator: Any = None,
    columns: Mapping[Name, str] | None = None,
    **reading: Unpack[Reading],
) -> Evaluation:
    """Judge any generator's output against the real rows that it learnt from, and against some that it never saw."""
    unseen = None if holdout is None else Source(holdout, **reading)
    tables = Tables(Source(real, **reading), Source(fake, **reading), unseen, Plan.of(target=target, columns=columns))
    keys, sensitive = ([each] if isinstance(each, Name) else each for each in (keys, sensitive))
    return Evaluation(tables, Fidelity(tables), Utility(tables, estimator), Privacy(tables, keys, sensitive))
