profile: quick
models:
  - {model: HuggingFaceTB/SmolLM2-135M-Instruct}
  - {model: HuggingFaceTB/SmolLM2-135M-Instruct, chat: true}
suite: open
tables: null
episodes: 3
tasks: 3
trials: 5
seed: 0
