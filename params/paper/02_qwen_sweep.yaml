profile: paper
seed: 0
llms:
  # tensor_parallel is the number of GPUs that a model is split over. These suit cards of 80 GB.
  - {backend: vllm, model: Qwen/Qwen2.5-7B-Instruct, tensor_parallel: 1, context_tokens: 8192}
  - {backend: vllm, model: Qwen/Qwen2.5-14B-Instruct, tensor_parallel: 1, context_tokens: 8192}
  - {backend: vllm, model: Qwen/Qwen2.5-32B-Instruct, tensor_parallel: 2, context_tokens: 8192}
  - {backend: vllm, model: Qwen/Qwen2.5-72B-Instruct, tensor_parallel: 4, context_tokens: 8192}
chat: true
ks: [0, 1, 2, 5, 10, 15, 20, 50, 100]
temperatures: [0.0, 0.2, 0.4, 0.6, 0.8]
support_sets: 50
targets_per_set: 20
max_tokens: 8
max_draws: 20
grid: [0.0001, 0.001, 0.01, 0.1, 1.0, 10.0, 100.0, 1000.0]
dimension: 2
