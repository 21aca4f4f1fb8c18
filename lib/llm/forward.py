"""Run a transformers model on the next tokens of several sequences, each with a cache of its own.

Floating-point rounding depends on tensor shapes, and one changed token changes the rest of a reply. So we
pad to fixed shapes, and a reply depends neither on the batch nor on how much of its prompt was cached.
"""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import pad, scaled_dot_product_attention
from transformers import AttentionInterface, DynamicCache, DynamicLayer, StaticCache

from lib.llm.prefixes import BLOCK, Context, room_for

# A forward pass is padded to one of these lengths: always the same, unless all give identical logits.
SIZES, PROMPT_SIZE, REPLY_SIZE = (8, 16, 32, 48, 64, 128), (128,), (32,)
# On a GPU, kernel launches dominate and attention's rounding does not depend on shape, so a prompt is
# split only where a forward pass ends.
GPU_PROMPT_SIZE = (512,)
# Every attention kernel but cuDNN's, which builds a new execution plan for each length.
KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


@dataclass(frozen=True)
class Piece:
    """Tokens to write into a context's cache from position `start`, overwriting what is there."""

    context: Context
    start: int
    tokens: Sequence[int]
    outputs: int = 1  # how many of the last tokens need logits
    is_option: bool = False  # only scored: the reply does not go on from it

    @property
    def end(self) -> int:
        return self.start + len(self.tokens)

    @property
    def is_prompt(self) -> bool:
        return self.start < len(self.context.prompt)

    def cut(self, every: int, origin: int) -> Iterator["Piece"]:
        """Cut at each multiple of `every` positions from `origin`."""
        inner = range(self.start + every - (self.start - origin) % every, self.end, every)
        for start, end in pairwise([self.start, *inner, self.end]):
            outputs = min(end - start, max(0, self.outputs - (self.end - end)))
            yield Piece(self.context, start, self.tokens[start - self.start : end - self.start], outputs)


def can_pack(model: Any) -> bool:
    """Whether tokens interact only through full attention, so that several sequences can share a pass."""
    config = model.config.get_text_config()
    rope = (getattr(config, "rope_parameters", None) or {}).get("rope_type")
    return (
        model.is_backend_compatible()
        and model.config._attn_implementation == "sdpa"
        and all(type(layer) is DynamicLayer for layer in DynamicCache(config=config).layers)
        and not hasattr(config, "kv_lora_rank")
        and rope not in {"dynamic", "longrope"}  # these follow the longest sequence in a pass
    )


class Packed:
    """Packs pieces into one sequence, so that a single forward pass serves them all."""

    def __init__(self, model: Any) -> None:
        AttentionInterface.register("own_cache", _attend_to_own_cache)
        model.set_attn_implementation("own_cache")
        self.model = model
        config = model.config.get_text_config()

        width = getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads
        self.token_bytes = 2 * config.num_hidden_layers * _key_heads(config) * width * model.dtype.itemsize
        # On a GPU, padding costs little.
        self._any_size = model.device.type == "cpu" and self._round_alike()

    def run(self, pieces: Sequence[Piece]) -> list[np.ndarray]:
        """Each piece's logits. All are of prompts or none is, and a piece may build on those before it."""
        sizes = SIZES if self._any_size else PROMPT_SIZE if pieces[0].is_prompt else REPLY_SIZE
        outputs, longest = SIZES if self._any_size else REPLY_SIZE, BLOCK
        if pieces[0].is_prompt and self.model.device.type == "cuda":
            sizes, longest = GPU_PROMPT_SIZE, GPU_PROMPT_SIZE[0]
        passes: list[list[Piece]] = [[]]
        for piece in pieces:
            for part in piece.cut(longest, 0 if piece.is_prompt else piece.start):
                joined = [*passes[-1], part]
                if sum(len(each.tokens) for each in joined) > sizes[-1] or len(joined) > outputs[-1]:
                    passes.append([])
                passes[-1].append(part)
        logits = np.concatenate([self._forward(parts, sizes, outputs) for parts in passes])
        return np.split(logits, np.cumsum([piece.outputs for piece in pieces])[:-1])

    def _round_alike(self) -> bool:
        """Whether this machine's kernels give the very same logits in a pass of any size."""
        tokens = list(range(SIZES[0]))
        piece = Piece(Context(np.array(tokens), BLOCK), 0, tokens, outputs=len(tokens))
        logits = (self._forward([piece], [size], [size]) for size in SIZES)
        return all(np.array_equal(*pair) for pair in pairwise(logits))

    @torch.inference_mode()
    @sdpa_kernel(KERNELS)
    def _forward(self, pieces: list[Piece], sizes: Sequence[int], outputs: Sequence[int]) -> np.ndarray:
        tokens: list[int] = []
        positions: list[int] = []
        wanted: list[int] = []
        for piece in pieces:
            tokens += piece.tokens
            positions += range(piece.start, piece.end)
            wanted += range(len(tokens) - piece.outputs, len(tokens))
            if piece.context.cache is None:
                piece.context.cache = StaticCache(self.model.config, piece.context.room)
        logits = self.model(
            input_ids=self._padded(tokens, sizes)[None],
            position_ids=self._padded(positions, sizes)[None],
            logits_to_keep=self._padded(wanted, [0, *outputs]),
            use_cache=False,
            pieces=[(piece, self._mask(piece)) for piece in pieces],
        ).logits
        for piece in pieces:
            piece.context.source = None
        return logits[0, : len(wanted)].float().cpu().numpy()

    def _padded(self, values: list[int], sizes: Sequence[int]) -> torch.Tensor:
        size = next(size for size in sizes if size >= len(values))
        return torch.tensor(values + [0] * (size - len(values)), dtype=torch.long, device=self.model.device)

    def _mask(self, piece: Piece) -> torch.Tensor:
        """The causal mask of a reply's tokens, or of the whole blocks in which a prompt's tokens lie."""
        first = piece.start - piece.start % BLOCK if piece.is_prompt else piece.start
        end = room_for(piece.end) if piece.is_prompt else piece.end
        config = self.model.config.get_text_config()
        group = config.num_attention_heads // _key_heads(config)
        hidden = torch.full((end - first, end), -torch.inf, dtype=self.model.dtype, device=self.model.device)
        return hidden.triu(first + 1).repeat(group, 1)


def _attend_to_own_cache(
    module: Any, query: Any, key: Any, value: Any, _: None, *, pieces: list[Any], **given: Any
) -> tuple[torch.Tensor, None]:
    """transformers' attention hook. Tensors come as (1, heads, tokens, width)."""
    result, at = torch.zeros_like(query), 0
    for piece, mask in pieces:
        own, context = slice(at, at + len(piece.tokens)), piece.context
        layer = context.cache.layers[module.layer_idx]
        if context.source and not layer.is_initialized:  # not sooner: the source may be in this same pass
            known = context.source.cache.layers[module.layer_idx]
            layer.update(known.keys[:, :, : context.shared], known.values[:, :, : context.shared])
        layer.cumulative_length.fill_(piece.start)
        keys, values = layer.update(key[:, :, own], value[:, :, own])
        end = mask.shape[1]
        before = piece.start % BLOCK if piece.is_prompt else 0
        queries = pad(query[:, :, own], (0, 0, before, end - piece.end))
        # Heads that share keys become further rows of one head, so that the keys are read once.
        rows = queries.reshape(1, key.shape[1], -1, query.shape[3])
        rows = scaled_dot_product_attention(
            rows, keys[:, :, :end], values[:, :, :end], mask, scale=given.get("scaling")
        )
        result[:, :, own] = rows.reshape(queries.shape).narrow(2, before, len(piece.tokens))
        at = own.stop
    return result.transpose(1, 2).contiguous(), None


def _key_heads(config: Any) -> int:
    return getattr(config, "num_key_value_heads", None) or config.num_attention_heads


class Solo:
    """Any other causal model, just as transformers runs it. Its contexts must have no source."""

    def __init__(self, model: Any) -> None:
        self.model = model

    def run(self, pieces: Sequence[Piece]) -> list[np.ndarray]:
        return [self._forward(piece) for piece in pieces]

    @torch.inference_mode()
    def _forward(self, piece: Piece) -> np.ndarray:
        cache, logits = deepcopy(piece.context.cache) if piece.is_option else piece.context.cache, []
        # Some recurrent models can go on from a cache only by single tokens.
        for tokens in [piece.tokens] if piece.is_prompt else [[token] for token in piece.tokens]:
            inputs = torch.tensor([tokens], device=self.model.device)
            output = self.model(input_ids=inputs, cache=cache, use_cache=True, logits_to_keep=1)
            cache = output.cache
            logits.append(output.logits[0, -1])
        if not piece.is_option:
            piece.context.cache = cache
        return torch.stack(logits[-piece.outputs :]).float().cpu().numpy()
