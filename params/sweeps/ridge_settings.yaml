# Do the baselines keep their order in more dimensions, and on the authors' shorter grid?
notebooks: [02_qwen_sweep]
fixed:
  llms: []
  ks: [10, 100]
  support_sets: 20
  targets_per_set: 50
cross:
  dimension: [2, 10]
  grid:
    - [0.0001, 0.001, 0.01, 0.1, 1.0, 10.0, 100.0, 1000.0]
    - [0.0001, 0.001, 0.01, 0.1, 1.0, 10.0, 100.0]
collect: 02_qwen_sweep/regrets
