profile: full
models:
  - {model: HuggingFaceTB/SmolLM2-135M-Instruct, dtype: float32}
  - {model: HuggingFaceTB/SmolLM2-360M-Instruct, cache_gb: 4, dtype: bfloat16}
families: [linear, quadratic]
episodes: 50
tasks: 5
trials: 5
probe_episodes: 10
probe_points: 21
sample_baselines: false
seed: 0
