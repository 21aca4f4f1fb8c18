# vLLM pins its own torch, so it has its own environment. VLLM names yours: its folder, or its program.
VLLM_VERSION := 0.36.0
VLLM_READY := $(if $(VLLM),,.venv-vllm/.ready-$(VLLM_VERSION))
export VLLM

.PHONY: vllm test-server

vllm: $(VLLM_READY) ## Install vLLM in .venv-vllm (needs an NVIDIA GPU; VLLM= names your own instead)

.venv-vllm/.ready-$(VLLM_VERSION):
	@test -n "$(ANY_MACHINE)" || nvidia-smi -L 2>/dev/null | grep -q '^GPU' || { \
	echo "vLLM needs an NVIDIA GPU, and nvidia-smi shows none here. Nothing was downloaded."; \
	echo "To install on a cluster's login node, add ANY_MACHINE=1. Other routes are in docs/llm.md."; \
	exit 1; } >&2
	$(PYTHON) -m venv .venv-vllm
	.venv-vllm/bin/python -m pip install vllm==$(VLLM_VERSION)
	@touch $@

test-server: $(READY) ## Check a running server: SERVER_URL= SERVER_MODEL= (see docs/llm.md)
	@test -n "$$SERVER_URL" -a -n "$$SERVER_MODEL" || { echo "Give SERVER_URL and SERVER_MODEL." >&2; exit 1; }
	$(RUN) pytest -v -rs tests/llm/test_contract.py
