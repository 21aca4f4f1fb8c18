# `make portfolio`. The first group of names means what it does in notebook 03.
suite: open
max_rows: 8000
holdout_share: 0.25
max_holdout_rows: 3000
folds: 2
repeats: 1
split_seed: 0
cost_limit: 1000.0
deadline: 600.0
blend_steps: 25
describe_with: lib.tables.metadata:describe

left_out: [leaf_id_flavia] # its 32 classes would cost as much as all the other tables together
candidates: {catboost: 20, lgbm: 44, xgboost: 16, skmlp: 20}
price: 0.005 # the share by which the loss must fall to be worth twice the CPU time
