# `make efforts`. The first group of names means what it does in notebook 03.
suite: open
max_rows: 8000
holdout_share: 0.01 # nothing here looks at held-out rows
max_holdout_rows: 2
folds: 2
repeats: 1
split_seed: 0
cost_limit: 1000.0
deadline: 600.0
blend_steps: 25
describe_with: lib.tables.metadata:describe

# Of the open suite. diamonds and Caravan must stay out, since TabArena has them. harder.toml adds its own.
tasks: [OJ, HMDA, BEPS, SaratogaHouses, cells, Chile, ames, email,
  Computers, movies, credit_data, lending_club, nassCDS, hpc_data, hotel_rates, check_times]
scored_rows: 900 # a table's second fold is run only if its first has fewer
candidates: {catboost: 6, lgbm: 16, xgboost: 2, skmlp: 6, linear: 3, kernel: 10, forest: 4} # drawn at random
written: # further candidates, as rows of a reply, for the corners that so few draws miss
  - [lgbm, generated, gbdt_0, 0.25, "true", 0.06, 63, 5, 1500, 16, 30, 1, 0.7]
  - [lgbm, generated, gbdt_0, 0.4, "true", 0.1, 63, 5, 1500, 40, 30, 10, 0.7]
  - [lgbm, generated, gbdt_0, 0.4, "true", 0.06, 63, 5, 1500, 8, 30, 1, 0.7]
  - [lgbm, generated_wide, gbdt_0, 0.25, "true", 0.06, 63, 5, 1500, 16, 30, 1, 0.7]
  - [lgbm, compact, gbdt_0, 0.4, "false", 0.06, 255, 5, 1500, 40, 30, 1, 0.7]
  - [realmlp, compact, 0.1, 0.3, 64-64, 0.012, 6, standard, 200, 0.1]
  - [realmlp, compact, 0, 1, 64-64, 0.012, 6, quantile, 400, 0.1]
  - [realmlp, compact, 0.1, 0.3, 128-128-128, 0.012, 6, standard, 400, 0.1]
  - [realmlp, compact, 0.25, 0.1, 64-64, 0.005, 6, quantile, 400, 0.3]
  - [realmlp, generated, 0.1, 0.1, 64-64, 0.012, 6, quantile, 200, 0.1]
  - [linear, compact, 0, 2, standard]
  - [kernel, compact, 600, laplace, diagonal, 1, 2, quantile, 2]
  - [forest, compact, 0.6, 2, 40]
length: 24
price: 0.002 # the share by which the loss must fall to be worth twice the CPU time
