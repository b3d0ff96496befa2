"""Limits on the size and rate of requests."""

import time
from collections import deque
from http import HTTPStatus

from starlette.requests import HTTPConnection

from .responses import HttpError

WINDOW_MINUTES = 10
OWNER_UPLOAD_MEGABYTES, VISITOR_UPLOAD_MEGABYTES = 8000, 200
MAX_MESSAGE_BYTES = 100_000


class RateLimiter:
    """A sliding window per client address, and one for all clients, because a forwarded address can be forged."""

    def __init__(self, description: str, per_address_limit: int, total_limit: int) -> None:
        self._description, self._per_address_limit = description, per_address_limit
        self._requests: deque[tuple[float, str]] = deque(maxlen=total_limit)

    def check_limit(self, request: HTTPConnection) -> None:
        window_start = time.monotonic() - 60 * WINDOW_MINUTES
        addresses = [address for timestamp, address in list(self._requests) if timestamp > window_start]
        address_count = addresses.count(_get_client_address(request))
        if address_count >= self._per_address_limit or len(addresses) == self._requests.maxlen:
            message = f"There have been too many {self._description}. Try again in {WINDOW_MINUTES} minutes."
            raise HttpError(HTTPStatus.TOO_MANY_REQUESTS, message)

    def record_request(self, request: HTTPConnection) -> None:
        self.check_limit(request)
        self._requests.append((time.monotonic(), _get_client_address(request)))


def _get_client_address(request: HTTPConnection) -> str:
    forwarded_address = request.headers.get("x-forwarded-for", "").partition(",")[0]
    return forwarded_address or (request.client.host if request.client else "")
