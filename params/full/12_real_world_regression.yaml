profile: full
models:
  - {model: HuggingFaceTB/SmolLM2-135M-Instruct, dtype: float32}
  - {model: HuggingFaceTB/SmolLM2-360M-Instruct, cache_gb: 4, dtype: bfloat16}
suite: regression42
tables: null
episodes: 50
tasks: 5
trials: 5
seed: 0
