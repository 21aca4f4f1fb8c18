# Written for GNU make 3.81, which macOS ships.
PROFILE ?= quick
DATA_DIR ?= data
CACHE_DIR ?= .cache
OUTPUT_DIR ?= outputs/$(PROFILE)
PYTHON ?= python3
export DATA_DIR CACHE_DIR OUTPUT_DIR

ifeq ($(wildcard params/$(PROFILE)/14_figures.yaml),)
$(error There is no profile "$(PROFILE)". Use quick, full or paper, or add a folder to params/)
endif

# The environment of environment.yml when it is active, and otherwise .venv.
ENV := $(if $(filter metablend,$(notdir $(CONDA_PREFIX))),$(CONDA_PREFIX),.venv)
READY := $(ENV)/.metablend-ready
RUN := PATH="$(abspath $(ENV))/bin:$$PATH"
# What is stale is decided by the record beside the tables, and not by the times of files.
UPDATE := $(RUN) python -m lib.studies.make --profile="$(PROFILE)"
NOTEBOOKS := $(basename $(notdir $(sort $(wildcard params/$(PROFILE)/[0-9]*.yaml))))
BENCHMARK := $(filter 03_% 04_% 05_% 06_% 07_% 08_% 09_%,$(NOTEBOOKS))

.PHONY: help all setup benchmark figures results lab lint test test-fast bench clean-cache $(NOTEBOOKS)
.NOTPARALLEL: # each notebook already uses every core

help: ## Show this list
	@grep -hE '^[a-z-]+:.*## ' $(MAKEFILE_LIST) | sed 's/:.*## /|/' | awk -F'|' '{printf "  %-15s %s\n", $$1, $$2}'
	@echo; echo "Each notebook is a target too:"; for name in $(NOTEBOOKS); do echo "  $$name"; done
	@echo; echo "Settings: PROFILE=quick|full|paper DATA_DIR= CACHE_DIR= OUTPUT_DIR= WORKERS= SCHEDULER="

all: $(READY) ## Run every experiment that is stale, and draw the figures
	@$(UPDATE)

benchmark: $(READY) ## Run only the benchmark on tables, which needs no GPU
	@$(UPDATE) $(BENCHMARK)

$(NOTEBOOKS): $(READY)
	@$(UPDATE) $@

setup: $(READY) ## Install the pinned versions (every other target does so when needed)

figures: $(READY) ## Redraw the figures from the tables that exist, and run nothing else
	@$(RUN) python -m lib.studies.execute 14_figures params/$(PROFILE)/14_figures.yaml

results: ## Redraw outputs/full, and put its verdicts into docs/results.md
	@$(MAKE) --no-print-directory figures PROFILE=full OUTPUT_DIR=outputs/full
	@$(RUN) python -m lib.studies.claims.page

lab: $(READY) ## Open the notebooks in JupyterLab
	$(RUN) OUTPUT_DIR= jupyter lab --FileContentsManager.preferred_dir=notebooks

lint: $(READY)
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy
	$(RUN) lint-imports

test: lint ## Check style, types and imports, and run every test
	$(RUN) OUTPUT_DIR= pytest

test-fast: lint ## The same, without real models, notebooks and clusters
	$(RUN) OUTPUT_DIR= pytest -m "not slow"

BENCH ?= $(basename $(notdir $(wildcard benchmarks/bench_*.py)))
bench: $(READY) ## Measure the speed targets (BENCH=bench_blending picks one)
	@status=0; for name in $(BENCH); do $(RUN) python -m benchmarks.$$name || status=1; done; exit $$status

clean-cache: ## Remove the stored fits. Replies stay: they may have been paid for
	rm -rf "$(CACHE_DIR)/fits" "$(CACHE_DIR)/models" "$(CACHE_DIR)/suggestions"

$(READY): pyproject.toml constraints.txt scripts/install.py
	$(PYTHON) scripts/install.py "$(ENV)"

include $(wildcard make/*.mk)
