profile: quick
efforts: [fast]
most_rows: 1000
llm: null
tables_at_once: 2
