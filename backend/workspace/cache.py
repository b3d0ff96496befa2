"""The in-memory state of one workspace."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, cast

MAX_ENTRIES = 64


class WorkspaceCache:
    """Values derived from a workspace's data, and objects that its threads share. Both end with the workspace."""

    def __init__(self) -> None:
        self._entries: OrderedDict[Hashable, tuple[Hashable, Any]] = OrderedDict()
        self._singletons: dict[Hashable, Any] = {}
        self._entries_lock = threading.Lock()
        self._singletons_lock = threading.RLock()  # a factory may request another singleton

    def get[Value](self, key: Hashable, revision: Hashable, load: Callable[[], Value]) -> Value:
        """Return the value of `key`, calling `load` unless it was cached for the same `revision`.

        `load` runs outside the lock, so a slow load blocks no other key. Callers must not mutate the value.
        """
        with self._entries_lock:
            if (entry := self._entries.get(key)) and entry[0] == revision:
                self._entries.move_to_end(key)
                return cast(Value, entry[1])
        value = load()
        with self._entries_lock:
            self._entries[key] = revision, value
            self._entries.move_to_end(key)
            if len(self._entries) > MAX_ENTRIES:
                self._entries.popitem(last=False)
        return value

    def get_singleton[Value](self, key: Hashable, factory: Callable[[], Value]) -> Value:
        """Return the object of `key`, such as a lock or an executor. It is created once and never evicted."""
        with self._singletons_lock:
            if key not in self._singletons:
                self._singletons[key] = factory()
            return cast(Value, self._singletons[key])
