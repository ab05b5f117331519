"""Texts that are scored together, and the readers that turn them into ids."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, Protocol, TypeVar, cast

from hushwire.arrays import Indices
from hushwire.text.tokens import Tokens

T = TypeVar("T")


class Batch:
    """Texts, and the work on them that members share. It lives for one call, on one thread."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._size = len(texts)
        self._texts: Callable[[], Sequence[str]] = lambda: texts
        self._shared: dict[object, Any] = {}

    @classmethod
    def already_read(
        cls, size: int, tokens: dict[object, Tokens], texts: Callable[[], Sequence[str]]
    ) -> "Batch":
        """`tokens` has each reader's result, by its method. Only other readers call `texts`."""
        batch = cls(())
        batch._size, batch._texts, batch._shared = size, texts, tokens
        return batch

    def __len__(self) -> int:
        return self._size

    @cached_property
    def texts(self) -> Sequence[str]:
        return self._texts()

    def shared(self, compute: Callable[["Batch"], T]) -> T:
        """Return `compute(self)`, computed once however many members ask. Pass a bound method."""
        if compute not in self._shared:
            self._shared[compute] = compute(self)
        return cast(T, self._shared[compute])

    def take(self, rows: Indices) -> "Batch":
        """The given rows as a batch. Tokens that are known already come along."""
        tokens = {key: t.take(rows) for key, t in self._shared.items() if isinstance(t, Tokens)}
        return Batch.already_read(len(rows), tokens, lambda: [self.texts[r] for r in rows.tolist()])


class Reader(Protocol):
    """Turns text into ids. Threads may share it. Members call it through `Batch.shared`."""

    def tokens(self, batch: Batch) -> Tokens:
        """A row for each text, which depends on that text alone. No id is `PADDING`."""
