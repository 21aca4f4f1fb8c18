.PHONY: portfolio

portfolio: $(READY) ## Rebuild the shipped portfolio and support examples (resumes; never part of `all`)
	$(RUN) OUTPUT_DIR=outputs/portfolio python -m lib.studies.portfolio.build params/portfolio.yaml
