"""Loading pretrained weights, quietly and completely."""

from typing import Any

import transformers

from ..errors import UserError, get_first_line
from .checkpoints import Checkpoint


def load_pretrained(model_class: Any, checkpoint: Checkpoint, **options: Any) -> Any:
    directory = checkpoint.resolve_directory()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        model, loading_info = model_class.from_pretrained(
            directory, use_safetensors=True, output_loading_info=True, **options
        )
    except (OSError, ValueError) as error:
        raise UserError(f"The model {checkpoint.name} can't be loaded ({get_first_line(error)}).") from error
    if loading_info["missing_keys"]:  # transformers would fill them with random numbers
        raise UserError(f"The model {checkpoint.name} lacks {len(loading_info['missing_keys'])} of its weights.")
    return model.eval().requires_grad_(False)
