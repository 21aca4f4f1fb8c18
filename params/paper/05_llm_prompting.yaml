profile: paper
# DeepSeek no longer serves the paper's R1, so this model stands in. docs/llm.md says how to reach R1.
llm:
  model: "deepseek:deepseek-v4-pro"
  context_tokens: 128000
  timeout: 1800.0
  concurrency: 48
  token_budget: 30000000
tasks: null
modes: [Zero-Shot, Meta-Informed]
seeds: 8
supports: null
metadata_format: markdown
templates: null
reasoning_characters: 0
temperature: 1.0
max_tokens: 64000
max_draws: 5
