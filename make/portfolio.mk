.PHONY: portfolio efforts

portfolio: $(READY) ## Rebuild the benchmark's tuned portfolio (resumes; never part of `all`)
	$(RUN) OUTPUT_DIR=outputs/portfolio python -m lib.studies.portfolio.build params/portfolio.yaml

efforts: $(READY) ## Relearn the lists that `metablend fit` goes down (resumes; never part of `all`)
	$(RUN) OUTPUT_DIR=outputs/efforts python -m lib.studies.portfolio.efforts params/efforts.yaml
