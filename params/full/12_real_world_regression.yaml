profile: full
models:
  - {model: HuggingFaceTB/SmolLM2-135M-Instruct}
  - {model: HuggingFaceTB/SmolLM2-360M-Instruct, cache_gb: 10}
suite: regression42
tables: null
episodes: 50
tasks: 5
trials: 5
seed: 0
