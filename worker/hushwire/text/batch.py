"""A batch of comments, and the work on it that members share."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeVar, cast

from hushwire.arrays import Indices
from hushwire.text.tokens import Tokens

T = TypeVar("T")


class Batch:
    """Comments that are scored together. It lives for one call, on one thread."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.texts = texts
        self._shared: dict[object, Any] = {}

    @classmethod
    def of_tokens(cls, pipeline: "Pipeline", tokens: Tokens) -> "Batch":
        """Rows that have no text of their own, for members that read only through `pipeline`."""
        batch = cls([""] * len(tokens))
        batch._shared[pipeline.tokens] = tokens
        return batch

    def __len__(self) -> int:
        return len(self.texts)

    def shared(self, compute: Callable[["Batch"], T]) -> T:
        """Return `compute(self)`, computed once however many members ask. Pass a bound method."""
        if compute not in self._shared:
            self._shared[compute] = compute(self)
        return cast(T, self._shared[compute])

    def take(self, rows: Indices) -> "Batch":
        """The given rows as a batch. Tokens that are known already come along."""
        subset = Batch([self.texts[row] for row in rows.tolist()])
        for compute, value in self._shared.items():
            if isinstance(value, Tokens):
                subset._shared[compute] = value.take(rows)
        return subset


class Pipeline(Protocol):
    """Turns comments into word ids. Safe across threads; callers go through `Batch.shared`."""

    def tokens(self, batch: Batch) -> Tokens: ...
