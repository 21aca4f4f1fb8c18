profile: full
models:
  - {model: HuggingFaceTB/SmolLM2-135M-Instruct}
  - {model: HuggingFaceTB/SmolLM2-360M-Instruct, cache_gb: 10}
episodes: 50
tasks: 5
trials: 10
probe_episodes: 20
probe_samples: 5
seed: 0
