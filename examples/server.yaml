# A model behind any OpenAI-compatible server. docs/llm.md has the other back ends and the hosted services.
name: my-model
llm:
  backend: server
  base_url: http://127.0.0.1:8000/v1
  model: Qwen/Qwen2.5-7B-Instruct
seeds: 1
