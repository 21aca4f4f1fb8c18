profile: full
models:
  - {model: HuggingFaceTB/SmolLM2-135M-Instruct, cache_gb: 10, dtype: float32}
  - {model: HuggingFaceTB/SmolLM2-360M-Instruct, cache_gb: 4, dtype: bfloat16}
subjects: STEM
questions: 500
shots: [0, 1, 2]
earlier_subjects: 2
examples: 3
embedding_model: sentence-transformers/all-MiniLM-L6-v2
seed: 0
