# None of these is part of `make all`. The filters reach Python through the environment, so they stay text.
export TASKS METHODS SEEDS ROUNDS LEDGER_DIR
KAGGLE := $(RUN) python -m lib.studies.kaggle.commands --profile="$(PROFILE)" --tasks="$$TASKS"
KAGGLE_FILTERS := --methods="$$METHODS" --seeds="$$SEEDS" --rounds="$$ROUNDS"

.PHONY: kaggle-data kaggle-files kaggle-submit

kaggle-data: $(READY) ## Download the competitions and their private leaderboards (TASKS=a,b picks some)
	@$(KAGGLE) data

kaggle-files: $(READY) ## Write the blends' submission files, and send nothing (TASKS= METHODS= SEEDS= ROUNDS=)
	@$(KAGGLE) $(KAGGLE_FILTERS) files

kaggle-submit: $(READY) ## Write them, ask, send them to Kaggle and collect p_rank (the same filters)
	@$(KAGGLE) $(KAGGLE_FILTERS) submit
