# Does metadata in Markdown cost any quality against JSON, and does the larger model propose better?
notebooks: [05_llm_prompting, 06_blending]
needs: [03_kaggle_metadata, 04_context_blends]
fixed:
  modes: [Zero-Shot]
  seeds: 1
cross:
  llm:
    - {model: HuggingFaceTB/SmolLM2-135M-Instruct}
    - {model: HuggingFaceTB/SmolLM2-360M-Instruct}
  metadata_format: [json, markdown]
collect: 06_blending/scores
paired:
  value: relative_loss
  compare: [metadata_format, llm]
  unit: task
  match: [seed]
  where: {method: Zero-Shot}
