"""The JSON form of a result, shared by the command line and the HTTP API."""

import json
from dataclasses import asdict
from datetime import datetime
from typing import Any


def serialize_result(result: object) -> str:
    """Return `result` as one line of JSON. An object is encoded by its `to_dict` method, or else as a dataclass."""
    return json.dumps(result, default=_encode_value, allow_nan=False)


def _encode_value(value: Any) -> Any:
    if isinstance(value, datetime):
        return value.isoformat()
    return value.to_dict() if hasattr(value, "to_dict") else asdict(value)
