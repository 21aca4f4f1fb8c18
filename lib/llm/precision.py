"""Which precision a local model runs in."""

from copy import deepcopy
from typing import Any

import torch


def default_dtype(device: torch.device) -> str:
    if device.type == "cuda":
        has_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        has_bfloat16 = device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16")
    return "bfloat16" if has_bfloat16 else "float32"


class Float32Output(torch.nn.Module):
    """A 16-bit model's last layer. In bfloat16, logits near 20 lie 0.125 apart, so close answers tie."""

    def __init__(self, layer: torch.nn.Module) -> None:
        super().__init__()
        self.layer = deepcopy(layer).float()  # a copy, since the embeddings may share its weight

    @property
    def weight(self) -> Any:
        """Some models, such as Mamba, read its dtype."""
        return self.layer.weight

    def forward(self, hidden: torch.Tensor) -> Any:
        return self.layer(hidden.float())
