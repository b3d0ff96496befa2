"""A sequence that moves to a temporary file when it outgrows its memory limit."""

import pickle
import tempfile
import threading
import weakref
from collections.abc import Sequence
from typing import Any, overload

MAX_MEMORY_BYTES = 16 * 2**20


class SpooledList[Item](Sequence[Item]):
    """An append-only list of pickled items. Each access returns a copy, and the list itself pickles as a tuple."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(MAX_MEMORY_BYTES)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._offsets: list[int] = []
        self._lock = threading.Lock()

    def append(self, item: Item) -> None:
        with self._lock:
            self._offsets.append(self._file.seek(0, 2))
            pickle.dump(item, self._file, pickle.HIGHEST_PROTOCOL)

    def __len__(self) -> int:
        return len(self._offsets)

    @overload
    def __getitem__(self, index: int) -> Item: ...
    @overload
    def __getitem__(self, index: slice) -> list[Item]: ...
    def __getitem__(self, index: int | slice) -> Item | list[Item]:
        if isinstance(index, slice):
            return [self[position] for position in range(len(self))[index]]
        with self._lock:
            self._file.seek(self._offsets[index])
            item: Item = pickle.load(self._file)
        return item

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, (list(self),)
