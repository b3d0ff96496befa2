"""A trained head as a file: safetensors, never a pickle, with a model card in its metadata."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from .errors import UserError, get_first_line
from .files import write_atomically
from .model_cards import HeadCard

HASH_PREFIX_LENGTH = 16  # of each video that a head trained on
MIN_FLOAT16_SIZE = 5_000


@dataclass(frozen=True, eq=False)
class Head[Card: BaseModel]:
    tensors: dict[str, Tensor]
    card: Card

    @cached_property
    def data(self) -> bytes:
        tensors = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in self.tensors.items()}
        return save(tensors, {"card": json.dumps(self.card.model_dump(), sort_keys=True)})

    @cached_property
    def id(self) -> str:
        return hashlib.sha256(self.data).hexdigest()[:12]

    def get_tensor_group(self, prefix: str) -> dict[str, Tensor]:
        return select_key_prefix(prefix, self.tensors)

    def save(self, path: Path) -> None:
        with write_atomically(path) as temporary_path:
            temporary_path.write_bytes(self.data)


def load_head[Card: BaseModel](path: Path, card_type: type[Card]) -> Head[Card]:
    try:
        with safe_open(path, "pt") as file:
            names = file.keys()
            tensors = {name: file.get_tensor(name).clone() for name in names}
            return Head(tensors, validate_card(path, json.loads(file.metadata()["card"]), card_type))
    except (OSError, SafetensorError, KeyError, TypeError, ValueError) as error:
        raise UserError(f"{path.name} is not a whole ClipJury head ({get_first_line(error)}).") from error


def validate_card[Card: BaseModel](path: Path, fields: object, card_type: type[Card]) -> Card:
    try:
        return card_type.model_validate(fields)
    except ValidationError as error:
        kind = card_type.model_fields["kind"].default
        raise UserError(f"{path.name} has no valid model card of the kind {kind!r}.") from error


def get_layout(card: HeadCard) -> dict[str, tuple[int, int]]:
    return {name: (token_count, width) for name, token_count, width in card.layout}


def add_key_prefix(prefix: str, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    return {f"{prefix}.{name}": tensor for name, tensor in tensors.items()}


def select_key_prefix(prefix: str, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    """The inverse of `add_key_prefix`."""
    start = f"{prefix}."
    return {name.removeprefix(start): tensor for name, tensor in tensors.items() if name.startswith(start)}


def cast_large_to_float16(tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    """Halve the size of a head file."""
    return {
        name: tensor.half() if tensor.is_floating_point() and tensor.numel() > MIN_FLOAT16_SIZE else tensor
        for name, tensor in tensors.items()
    }
