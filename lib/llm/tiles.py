"""Lay a model's weights out for the CPU's matrix kernels once, and not anew in every pass."""

from typing import Any

import torch

USUAL_TOKENS = 128  # a hint for the layout; a pass may have any number
# These only call their linear layers. Some others read a layer's weight, which tiling takes away.
ARCHITECTURES = {"llama", "qwen2", "qwen3"}


class TiledLinear(torch.nn.Module):
    """A linear layer on the two oneDNN operators that `torch.compile` uses for frozen weights."""

    def __init__(self, layer: torch.nn.Linear) -> None:
        super().__init__()
        self._tiles = torch.ops.mkldnn._reorder_linear_weight(layer.weight.detach(), USUAL_TOKENS)
        self._bias = layer.bias

    def forward(self, inputs: torch.Tensor) -> Any:
        return torch.ops.mkldnn._linear_pointwise(inputs, self._tiles, self._bias, "none", [], "")


def gains_from_tiles(model: Any) -> bool:
    """With AVX2 alone, the usual kernels are as fast."""
    needed = {torch.float32: "avx512_f", torch.bfloat16: "avx512_bf16"}.get(model.dtype)
    return (
        model.config.model_type in ARCHITECTURES
        and model.device.type == "cpu"
        and torch.backends.mkldnn.is_available()
        and bool(needed and torch.cpu.get_capabilities().get(needed))
    )


def tile_weights(module: torch.nn.Module) -> None:
    """Layer by layer, so that the weights are never held twice."""
    for name in [name for name, _ in module.named_children()]:
        child = getattr(module, name)
        if type(child) is torch.nn.Linear:
            setattr(module, name, TiledLinear(child))
        else:
            tile_weights(child)
