# The authors' sizes. Their GPT-3 and MPT-30B are no longer served. These are open models of their appendix.
profile: paper
models:
  - {backend: vllm, model: meta-llama/Llama-2-7b-hf, tensor_parallel: 1}
  - {backend: vllm, model: meta-llama/Llama-2-13b-hf, tensor_parallel: 1}
  - {backend: vllm, model: meta-llama/Llama-2-70b-hf, tensor_parallel: 4}
  - {backend: vllm, model: tiiuae/falcon-40b, tensor_parallel: 2}
families: [linear, quadratic]
episodes: 100
tasks: 5
trials: 5
probe_episodes: 100
probe_points: 21
sample_baselines: true
seed: 0
