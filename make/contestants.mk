# The file's name reaches Python through the environment, so it stays text.
export CONTESTANT
CONTESTANTS := $(RUN) python -m lib.studies.contestants.commands --profile="$(PROFILE)" --contestant="$$CONTESTANT"

.PHONY: enter withdraw plan

enter: $(READY) ## Add a model, a list, replies or a proposer to the benchmark: CONTESTANT=mine.yaml
	@$(CONTESTANTS) enter

withdraw: $(READY) ## Remove that contestant's rows, and keep its replies
	@$(CONTESTANTS) withdraw

plan: $(READY) ## Say what is stale, the fits and tokens that it needs, and what is missing (CONTESTANT= for one)
	@$(CONTESTANTS) plan
