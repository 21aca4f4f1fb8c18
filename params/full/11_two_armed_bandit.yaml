profile: full
models:
  - {model: HuggingFaceTB/SmolLM2-135M-Instruct, dtype: float32}
  - {model: HuggingFaceTB/SmolLM2-360M-Instruct, cache_gb: 4, dtype: bfloat16}
episodes: 50
tasks: 5
trials: 10
probe_episodes: 20
probe_samples: 5
seed: 0
