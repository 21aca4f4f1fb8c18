# The same models for every task. A hyperparameter that is not named keeps its library's default.
name: three-boosters
configs:
  - {family: lgbm, n_estimators: 300, learning_rate: 0.03}
  - {family: xgboost, n_estimators: 300, learning_rate: 0.03, max_depth: 4}
  - {family: catboost, n_estimators: 300, learning_rate: 0.05, max_depth: 4}
