profile: paper
efforts: [fast, good, best]
most_rows: null
llm: null
tables_at_once: 8
