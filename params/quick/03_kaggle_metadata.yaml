profile: quick
suite: open
tasks: [Computers, SaratogaHouses, NMES1988, credit_data, OJ, Chile]
max_rows: 500
holdout_share: 0.3
max_holdout_rows: 1000
folds: 3
repeats: 1
split_seed: 0
cost_limit: 1.0
deadline: 60.0
blend_steps: 25
describe_with: lib.tables.metadata:describe
tokenizer: HuggingFaceTB/SmolLM2-135M-Instruct
