"""LMM-PVQA's own comparator: a language model reads both videos' tokens, and answers with one of five words."""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from peft import LoraConfig, inject_adapter_in_model
from torch import Tensor, nn
from transformers import AutoModelForCausalLM, AutoTokenizer

from ..devices import select_device, select_inference_dtype
from ..perception.checkpoints import Checkpoint
from ..perception.feature_matrix import FeatureMatrix, Layout, get_block_columns
from ..perception.loading import load_pretrained
from .light import LightComparator
from .pairs import Pairs
from .verdict import LEVELS

BLOCKS = ("spatial", "whole_frame", "embedding", "picture", "motion_faults", "slowfast")
PROMPT = ("First video:", " Second video:", " In quality, the second video is")
ADAPTER_RANK = 8  # of the projectors, which would otherwise outweigh everything else in the file, and of LoRA
BATCH_SIZE, TRAINING_STEPS = 16, 250


def _compute_projector_gain(projector: Tensor) -> float:
    """Adam moves every weight alike, so without this a wide block would learn far faster than a narrow one."""
    return float(10 / len(projector) ** 0.75)


class LanguageComparator(nn.Module):
    word_vectors: Tensor

    def __init__(self, layout: Layout, checkpoint: Checkpoint) -> None:
        super().__init__()
        model = load_pretrained(AutoModelForCausalLM, checkpoint, dtype=select_inference_dtype(select_device()))
        tokenizer = AutoTokenizer.from_pretrained(checkpoint.resolve_directory())
        self._prompt = [tokenizer.encode(part, add_special_tokens=False) for part in PROMPT]
        words = [tokenizer.encode(f" {word}", add_special_tokens=False)[0] for word in LEVELS]
        self.register_buffer("word_vectors", model.get_output_embeddings().weight[words].float(), persistent=False)
        adapter = LoraConfig(r=ADAPTER_RANK, lora_alpha=2 * ADAPTER_RANK, target_modules=["q_proj", "v_proj"])
        self.model: Any = inject_adapter_in_model(adapter, model.base_model)
        for parameter in self.model.parameters():
            if parameter.requires_grad:
                parameter.data = parameter.data.float()

        sizes = {name: tokens * width for name, (tokens, width) in layout.items() if name in BLOCKS}
        width, word_vector_std = self.word_vectors.shape[1], float(self.word_vectors.std())
        self.down = nn.ParameterDict({name: torch.zeros(size, ADAPTER_RANK) for name, size in sizes.items()})
        self.up = nn.Parameter(torch.randn(len(sizes), ADAPTER_RANK, width) * word_vector_std / ADAPTER_RANK**0.5)
        self.position_embeddings = nn.Parameter(torch.randn(len(sizes), width) * word_vector_std / 2)

    def encode(self, features: FeatureMatrix) -> Tensor:
        """(videos, blocks, RANK): the first half of each projector."""
        encodings = [
            features.get_block(name).flatten(1) @ down * _compute_projector_gain(down)
            for name, down in self.down.items()
        ]
        return torch.stack(encodings, dim=1)

    def _align_projectors(self, features: FeatureMatrix, groups: list[Pairs]) -> None:
        """Start each at its part of a linear fit. From noise, a few thousand pairs teach the model nothing."""
        linear = LightComparator(features.layout).to(features.values.device)
        linear.fit(features, groups, 1, lambda rounds: rounds)
        with torch.no_grad():
            direction = linear.direction / linear.encode(features).std()
            for name, down in self.down.items():
                down.normal_(std=0.1 / len(down) ** 0.5)
                down[:, 0] = direction[get_block_columns(features.layout, name)]
                down /= _compute_projector_gain(down)

    def _compute_level_log_probabilities(self, a: Tensor, b: Tensor) -> Tensor:
        embed = self.model.get_input_embeddings()
        first, second, question = (
            embed(torch.tensor(ids, device=a.device)).expand(len(a), -1, -1) for ids in self._prompt
        )
        tokens_a, tokens_b = (
            torch.einsum("vtr,trw->vtw", encodings, self.up) + self.position_embeddings for encodings in (a, b)
        )
        sequence = torch.cat([first, tokens_b, second, tokens_a, question], dim=1).to(first.dtype)
        last = self.model(inputs_embeds=sequence, use_cache=False).last_hidden_state[:, -1]
        return (last.float() @ self.word_vectors.T).log_softmax(dim=-1)  # type: ignore[no-any-return]

    def forward(self, a: Tensor, b: Tensor) -> Tensor:
        """Log probabilities (pairs, 5) of A relative to B. It is asked both ways round, so that they mirror."""
        parts = zip(a.split(4 * BATCH_SIZE), b.split(4 * BATCH_SIZE), strict=True)
        return torch.cat(
            [
                (
                    (self._compute_level_log_probabilities(x, y) + self._compute_level_log_probabilities(y, x).flip(-1))
                    / 2
                ).log_softmax(-1)
                for x, y in parts
            ]
        )

    def fit(
        self,
        features: FeatureMatrix,
        groups: list[Pairs],
        step_fraction: float,
        track: Callable[[range], Iterable[int]],
    ) -> None:
        """Trains the projectors and LoRA. Each group of pairs counts the same."""
        if not any(down.any() for down in self.down.values()):
            self._align_projectors(features, groups)
        adapters = [parameter for parameter in self.model.parameters() if parameter.requires_grad]
        # Keyed by learning rate.
        parts = {2e-3: adapters, 5e-3: [self.up, self.position_embeddings], 2e-4: list(self.down.values())}
        optimizer = torch.optim.AdamW([{"params": part} for part in parts.values()])
        steps = max(round(TRAINING_STEPS * step_fraction), 10)
        rates = [rate * min(step_fraction * 1.4, 1) for rate in parts]  # a short later stage must not undo the first
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, rates, total_steps=steps, pct_start=0.15)
        for _ in track(range(steps)):
            sampled_pairs = [pairs[torch.randint(len(pairs), (BATCH_SIZE // len(groups),))] for pairs in groups]
            batch = sum(sampled_pairs[1:], sampled_pairs[0])
            batch = batch[::2] + batch[1::2].swap_sides()  # distortion pairs list the better video first
            log_probabilities = self._compute_level_log_probabilities(
                self.encode(features[batch.a]), self.encode(features[batch.b])
            )
            optimizer.zero_grad()
            nn.functional.nll_loss(log_probabilities, batch.level.to(log_probabilities.device)).backward()
            nn.utils.clip_grad_norm_([parameter for part in parts.values() for parameter in part], 1)
            optimizer.step()
            schedule.step()
