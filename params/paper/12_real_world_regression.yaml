# The authors' sizes. Their GPT-3 is no longer served, and a chat model stands in for their GPT-4.
profile: paper
models:
  - {backend: vllm, model: meta-llama/Llama-2-70b-hf, tensor_parallel: 4}
  - {backend: vllm, model: tiiuae/falcon-40b, tensor_parallel: 2}
  - {backend: vllm, model: meta-llama/Llama-2-70b-chat-hf, tensor_parallel: 4, chat: true}
suite: regression42
tables: null
episodes: 2100  # 50 for each table
tasks: 5
trials: 5
seed: 0
