"""Silencing libraries' warnings in one thread.

`warnings.catch_warnings` swaps the filters of the whole process. It silences the caller's other threads too, and when
two threads overlap in it, the later one puts the other's filter back for good.
"""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any

_silenced: ContextVar[tuple[type[Warning], ...]] = ContextVar("silenced", default=())


class _ByContext(type):
    def __subclasscheck__(cls, category: type) -> bool:
        return issubclass(category, _silenced.get())


class _Silenced(Warning, metaclass=_ByContext):
    """As a filter's category, it stands for whatever the thread that warns has silenced."""


@contextmanager
def quietly(category: type[Warning] = Warning) -> Iterator[None]:
    """Inside, the calling thread's warnings of a category are ignored."""
    filters: Any = warnings.filters
    ignoring = ("ignore", None, _Silenced, None, 0)
    token = _silenced.set((*_silenced.get(), category))
    filters.insert(0, ignoring)
    try:
        yield
    finally:
        _silenced.reset(token)
        with suppress(ValueError):  # the caller may have reset the filters meanwhile
            filters.remove(ignoring)
