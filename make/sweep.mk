export SWEEP

.PHONY: ridge sweep

ridge: $(READY) ## Run only the ridge experiment, which needs no table and no API key
	@$(UPDATE) 01_ridge_theory 02_qwen_sweep

sweep: $(READY) ## Run notebooks over crossed values: SWEEP=params/sweeps/NAME.yaml
	@test -n "$$SWEEP" || { echo "Name a file with SWEEP=, such as $(firstword $(wildcard params/sweeps/*))." >&2; exit 1; }
	@$(RUN) python -m lib.studies.sweep "$$SWEEP" --profile $(PROFILE)
