import pytest
import torch

from lib.llm.tiles import TiledLinear, tile_weights


@pytest.mark.skipif(not torch.cpu.get_capabilities().get("avx2"), reason="needs oneDNN's x86 kernels")
@pytest.mark.parametrize("tokens", [0, 1, 8, 200])
@torch.inference_mode()
def test_tiled_layers_equal_those_of_torch(tokens):
    torch.manual_seed(0)
    inner = torch.nn.Sequential(torch.nn.Tanh(), torch.nn.Linear(70, 5, bias=False))
    network, inputs = torch.nn.Sequential(torch.nn.Linear(33, 70), inner), torch.randn(1, tokens, 33)
    expected = network(inputs)
    tile_weights(network)
    assert type(network[0]) is type(inner[1]) is TiledLinear
    torch.testing.assert_close(network(inputs), expected)
