"""Enter a language model, a list, a file of replies or a proposer in the benchmark."""
