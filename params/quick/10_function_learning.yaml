profile: quick
models:
  - {model: HuggingFaceTB/SmolLM2-135M-Instruct}
families: [linear, quadratic]
episodes: 4
tasks: 3
trials: 4
probe_episodes: 2
probe_points: 3
sample_baselines: false
seed: 0
