# The authors' sizes. Their GPT-3 and MPT-30B are no longer served. These are open models of their appendix.
profile: paper
models:
  - {backend: vllm, model: meta-llama/Llama-2-70b-hf, tensor_parallel: 4}
  - {backend: vllm, model: tiiuae/falcon-40b, tensor_parallel: 2}
episodes: 500
tasks: 5
trials: 10
probe_episodes: 50
probe_samples: 5
seed: 0
