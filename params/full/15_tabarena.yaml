profile: full
efforts: [fast, good, best]
most_rows: null
# The large model of docs/results.md. Its replies are model-written, one prompt to a conversation.
llm: {backend: batch, model: Claude, folder: contestants/Claude-TabArena}
tables_at_once: 2
