"""One forward pass of a transformers model over pieces of many sequences, laid end to end.

transformers' caches hold a padded copy of the prefix for each row of a batch, and the padding changes
the rounding. So we use its hook for attention instead: each piece attends to its own tokens, in shapes
that its neighbours and the cache do not affect.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

ATTENTION = "metablend"
BLOCK = 128  # a prompt token sees keys up to the end of its block, masked, wherever its piece ends
ROWS = 4  # matrix products round differently when they have fewer rows than this
PASS_TOKENS = 512


@dataclass(frozen=True)
class Piece:
    """The next tokens of one sequence."""

    tokens: Sequence[int]
    slots: np.ndarray  # of the whole sequence, these tokens last
    outputs: int = 0  # how many of the last tokens need logits
    is_prompt: bool = False

    @property
    def start(self) -> int:
        return len(self.slots) - len(self.tokens)


def prompt_pieces(tokens: Sequence[int], slots: np.ndarray, start: int) -> Iterator[Piece]:
    """`tokens[start:]`, cut at the ends of blocks. The last piece asks for logits."""
    while start < len(tokens):
        end = min(_round_up(start + 1, BLOCK), len(tokens))
        yield Piece(tokens[start:end], slots[:end], outputs=int(end == len(tokens)), is_prompt=True)
        start = end


def shared_length(first: Sequence[int] | np.ndarray, second: Sequence[int] | np.ndarray) -> int:
    length = min(len(first), len(second))
    differences = np.flatnonzero(np.not_equal(first[:length], second[:length]))
    return int(differences[0]) if len(differences) else length


class Network:
    """A model, and the keys and values of `capacity` tokens."""

    def __init__(self, model: Any, cache_bytes: float) -> None:
        config = model.config.get_text_config()
        kinds = set(getattr(config, "layer_types", None) or ()) - {"full_attention", "sliding_attention"}
        if kinds or not model.is_backend_compatible() or hasattr(config, "kv_lora_rank"):
            raise ValueError(_unsupported(config))
        model.set_attn_implementation(ATTENTION)
        heads = getattr(config, "num_key_value_heads", None) or config.num_attention_heads
        width = getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads
        layers = config.num_hidden_layers
        self.model = model
        self.capacity = int(cache_bytes / (layers * 2 * heads * width * model.dtype.itemsize))
        self.cache = torch.empty(
            layers, self.capacity, 2, heads, width, dtype=model.dtype, device=model.device
        )
        # One layer of one sequence at a time. On a CPU, attention is faster in float32 than in bfloat16.
        length = _round_up(min(self.capacity, config.max_position_embeddings), BLOCK)
        dtype = torch.float32 if model.device.type == "cpu" else model.dtype
        self.in_view = torch.zeros(2, 1, heads, length, width, dtype=dtype, device=model.device)

    def run(self, pieces: Sequence[Piece]) -> list[np.ndarray]:
        """Each piece's logits. A piece may build on those before it."""
        logits: list[np.ndarray] = []
        group: list[Piece] = []
        for piece in pieces:
            if group and sum(len(each.tokens) for each in (*group, piece)) > PASS_TOKENS:
                logits += self._forward(group)
                group = []
            group.append(piece)
        return logits + (self._forward(group) if group else [])

    @torch.inference_mode()
    def _forward(self, pieces: list[Piece]) -> list[np.ndarray]:
        tokens: list[int] = []
        positions: list[int] = []
        wanted: list[int] = []
        for piece in pieces:
            tokens += piece.tokens
            positions += range(piece.start, len(piece.slots))
            wanted += range(len(tokens) - piece.outputs, len(tokens))
        logits = self.model(
            input_ids=self._padded(tokens)[None],
            position_ids=self._padded(positions)[None],
            logits_to_keep=self._padded(wanted),
            use_cache=False,
            layout=Layout(self, pieces),
        ).logits[0]
        return np.split(logits.float().cpu().numpy(), np.cumsum([piece.outputs for piece in pieces]))[:-1]

    def _padded(self, values: list[int]) -> torch.Tensor:
        return torch.tensor(values + [0] * (-len(values) % ROWS), dtype=torch.long, device=self.model.device)


class Layout:
    """Where the pieces of one pass lie. Every layer's attention uses it."""

    def __init__(self, network: Network, pieces: list[Piece]) -> None:
        self.cache, self.in_view, self.pieces = network.cache, network.in_view, pieces
        device = self.cache.device
        written = np.concatenate([piece.slots[piece.start :] for piece in pieces])
        self.written = torch.as_tensor(written, device=device)
        # A prefix that a piece shares with the one before it is in view already.
        before = [np.empty(0), *(piece.slots for piece in pieces)]
        kept = [shared_length(slots, piece.slots) for slots, piece in zip(before, pieces, strict=False)]
        self.fetched = [
            torch.as_tensor(p.slots[n:], device=device) for p, n in zip(pieces, kept, strict=True)
        ]
        self._masks: dict[int | None, list[tuple[torch.Tensor, torch.Tensor]]] = {}

    def attend(self, layer: int, query: Any, key: Any, value: Any, scale: float, window: int | None) -> Any:
        """Arguments are (heads, tokens, width), and the result is (tokens, heads, width)."""
        cache, (heads, length, width) = self.cache[layer], query.shape
        cache[self.written] = torch.stack((key, value)).permute(2, 0, 1, 3)[: len(self.written)]
        # Heads that share keys become further rows of one head, so that no key is repeated.
        group = heads // len(key)
        queries = query.unflatten(0, (-1, group)).transpose(1, 2).flatten(1, 2)[None].to(self.in_view.dtype)
        if window not in self._masks:
            self._masks[window] = list(self._rows_and_masks(group, window))
        results = []
        for piece, fetched, (rows, mask) in zip(self.pieces, self.fetched, self._masks[window], strict=True):
            end = len(piece.slots)
            self.in_view[:, 0, :, end - len(fetched) : end] = cache.index_select(0, fetched).permute(
                1, 2, 0, 3
            )
            keys, values = self.in_view[:, :, :, : mask.shape[1]]
            result = scaled_dot_product_attention(
                queries.index_select(2, rows), keys, values, mask, scale=scale
            )
            results.append(result[0, :, : len(piece.tokens) * group])
        results.append(queries[0, :, len(self.written) * group :])  # the padding, which nothing reads
        merged = torch.cat(results, dim=1).to(query.dtype).unflatten(1, (length, group))
        return merged.transpose(0, 1).reshape(length, heads, width)

    def _rows_and_masks(self, group: int, window: int | None) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
        first, device = 0, self.cache.device
        for piece in self.pieces:
            count, end = len(piece.tokens) * group, len(piece.slots)
            height, seen = (
                (_round_up(count, ROWS), _round_up(end, BLOCK)) if piece.is_prompt else (count, end)
            )
            rows = torch.arange(height, device=device).clamp(max=count - 1)
            positions, keys = (piece.start + rows // group)[:, None], torch.arange(seen, device=device)
            hidden = keys > positions if window is None else (keys > positions) | (keys <= positions - window)
            yield first + rows, self.in_view.new_zeros(height, seen).masked_fill_(hidden, -torch.inf)
            first += count


def _attention(module: Any, query: Any, key: Any, value: Any, mask: None, **given: Any) -> tuple[Any, None]:
    if given.get("softcap") or given.get("s_aux") is not None or "layout" not in given:
        raise ValueError(_unsupported(module.config))
    settings = given.get("scaling"), given.get("sliding_window")
    return given["layout"].attend(module.layer_idx, query[0], key[0], value[0], *settings)[None], None


def _unsupported(config: Any) -> str:
    return (
        f"The local backend runs models with plain attention, and {config.model_type} has another kind. "
        "Serve it, and use the server or vllm backend."
    )


def _round_up(number: int, step: int) -> int:
    return number + -number % step


AttentionInterface.register(ATTENTION, _attention)
