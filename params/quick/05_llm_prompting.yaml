profile: quick
llm:
  model: HuggingFaceTB/SmolLM2-135M-Instruct
tasks: null
modes: [Zero-Shot, Meta-Informed]
seeds: 2
supports: 2
metadata_format: markdown
templates: null
reasoning_characters: 0
temperature: 1.0
max_tokens: 1000
max_draws: 5
