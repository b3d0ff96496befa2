"""Downloading the tensors of one submodule from a safetensors file on the hub, with an HTTP range request."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from huggingface_hub import HfApi, constants, get_hf_file_metadata, hf_hub_url
from huggingface_hub.file_download import http_get
from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

from ..files import write_atomically

HEADER_ALIGNMENT = 8  # bytes


def download_submodule(name: str, revision: str, submodule: str, path: Path, create_bar: Callable[..., Any]) -> None:
    """Write a safetensors file of `submodule`'s tensors to `path`. `create_bar` is a tqdm class.

    A safetensors file is sorted by tensor name, so one byte range holds them all.
    """
    file_name = constants.SAFETENSORS_SINGLE_FILE
    tensors = HfApi().parse_safetensors_file_metadata(name, file_name, revision=revision).tensors
    selected = {key: tensor for key, tensor in tensors.items() if key.startswith(f"{submodule}.")}
    start = min(tensor.data_offsets[0] for tensor in selected.values())
    end = max(tensor.data_offsets[1] for tensor in selected.values())
    entries = {
        key: {"dtype": tensor.dtype, "shape": tensor.shape, "data_offsets": [o - start for o in tensor.data_offsets]}
        for key, tensor in selected.items()
    }
    header = json.dumps(entries).encode()
    header += b" " * (-len(header) % HEADER_ALIGNMENT)

    url = hf_hub_url(name, file_name, revision=revision)
    data_start = (get_hf_file_metadata(url).size or 0) - max(tensor.data_offsets[1] for tensor in tensors.values())
    headers = build_hf_headers() | {"Range": f"bytes={data_start + start}-{data_start + end - 1}"}

    def create_range_bar(**options: Any) -> Any:
        """`http_get` passes the size of the whole file."""
        return create_bar(**options | {"total": end - start, "desc": path.name})

    with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
        file.write(len(header).to_bytes(8, "little") + header)
        http_get(url, file, headers=headers, expected_size=end - start, tqdm_class=create_range_bar)  # type: ignore[arg-type]
