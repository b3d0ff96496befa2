"""Backoff after ZeroGPU refuses a call. A busy queue waits 60 s before each refusal, so a batch must not retry."""

import time

BACKOFF_SECONDS = 300


class GpuBackoff:
    def __init__(self) -> None:
        self._deadlines: dict[str | None, float] = {}

    def record_refusal(self, client_address: str | None) -> None:
        """Start a backoff for one client, whose quota is exhausted, or for all clients if `client_address` is None."""
        now = time.monotonic()
        self._deadlines = {key: deadline for key, deadline in self._deadlines.items() if deadline > now}
        self._deadlines[client_address] = now + BACKOFF_SECONDS

    def is_active(self, client_address: str) -> bool:
        return any(self._deadlines.get(key, 0) > time.monotonic() for key in (None, client_address))
