"""Learn a fixed list of configurations from past tasks, and enter it in the benchmark."""
