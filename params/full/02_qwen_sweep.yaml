profile: full
seed: 0
llms:
  - {model: HuggingFaceTB/SmolLM2-135M-Instruct, dtype: float32}
  - {model: HuggingFaceTB/SmolLM2-360M-Instruct, cache_gb: 10, dtype: float32}
  - {model: HuggingFaceTB/SmolLM2-1.7B-Instruct, cache_gb: 4, dtype: bfloat16}
chat: false
ks: [0, 1, 2, 5, 10, 15, 20, 50, 100]
temperatures: [0.0, 0.2, 0.4, 0.6, 0.8]
support_sets: 20
targets_per_set: 15
max_tokens: 8
max_draws: 5
grid: [0.0001, 0.001, 0.01, 0.1, 1.0, 10.0, 100.0, 1000.0]
dimension: 2
