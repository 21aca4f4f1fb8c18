# The authors' sizes. Their GPT-3 and MPT-30B are no longer served. These are open models of their appendix.
profile: paper
models:
  - {backend: vllm, model: meta-llama/Llama-2-70b-hf, tensor_parallel: 4}
  - {backend: vllm, model: tiiuae/falcon-40b, tensor_parallel: 2}
subjects: all
questions: null
shots: [0, 1, 2]
earlier_subjects: 2
examples: 3
embedding_model: sentence-transformers/all-MiniLM-L6-v2
seed: 0
