"""Turn a real table into a synthetic one that looks the same, trains models as well and gives away no real row."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rowmint.engines.options import Compact, Marginals, MeTGAN, PredLLM
    from rowmint.errors import RowmintError
    from rowmint.inspection import inspect, read_table
    from rowmint.oversampler import Oversampler
    from rowmint.report import Evaluation, evaluate
    from rowmint.synthesizer import Synthesizer, load

__all__ = [
    "Compact",
    "Evaluation",
    "Marginals",
    "MeTGAN",
    "Oversampler",
    "PredLLM",
    "RowmintError",
    "Synthesizer",
    "evaluate",
    "inspect",
    "load",
    "read_table",
]

# Each name is imported on first use, so that `rowmint --help` and evaluation never load torch.
_HOMES = {
    **dict.fromkeys(["Compact", "Marginals", "MeTGAN", "PredLLM"], "engines.options"),
    **dict.fromkeys(["Evaluation", "evaluate"], "report"),
    **dict.fromkeys(["Synthesizer", "load"], "synthesizer"),
    **dict.fromkeys(["inspect", "read_table"], "inspection"),
    "Oversampler": "oversampler",
    "RowmintError": "errors",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'rowmint' has no attribute {name!r}")
    return resolve_name(f"rowmint.{_HOMES[name]}:{name}")


def __dir__() -> list[str]:
    return __all__
