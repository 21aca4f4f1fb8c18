profile: quick
models:
  - {model: HuggingFaceTB/SmolLM2-135M-Instruct}
subjects: STEM
questions: 2
shots: [0, 1, 2]
earlier_subjects: 2
examples: 2
embedding_model: sentence-transformers/all-MiniLM-L6-v2
seed: 0
