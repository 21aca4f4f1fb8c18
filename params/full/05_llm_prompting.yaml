profile: full
llm:
  model: HuggingFaceTB/SmolLM2-360M-Instruct
  dtype: float32  # as the committed replies were drawn, so that any CPU finds them
  cache_gb: 10
tasks: null
modes: [Zero-Shot, Meta-Informed]
seeds: 3
supports: 4
metadata_format: markdown
templates: null
reasoning_characters: 0
temperature: 1.0
max_tokens: 1000
max_draws: 5
