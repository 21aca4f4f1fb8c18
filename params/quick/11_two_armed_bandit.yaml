profile: quick
models:
  - {model: HuggingFaceTB/SmolLM2-135M-Instruct}
episodes: 6
tasks: 3
trials: 10
probe_episodes: 3
probe_samples: 2
seed: 0
