# Prompts are written to chat_window/prompts. Save each reply under the same name in chat_window/replies.
name: my-chat-model
llm: {backend: batch, model: my-chat-model, folder: chat_window}
modes: [Zero-Shot]
seeds: 1
reasoning_characters: 1000
