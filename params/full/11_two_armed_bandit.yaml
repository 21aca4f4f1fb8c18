profile: full
models:
  - {model: HuggingFaceTB/SmolLM2-135M-Instruct}
  - {model: HuggingFaceTB/SmolLM2-360M-Instruct}
episodes: 50
tasks: 5
trials: 10
probe_episodes: 20
probe_samples: 5
seed: 0
