"""The methods that pick configurations: a language model, searches and baselines."""
