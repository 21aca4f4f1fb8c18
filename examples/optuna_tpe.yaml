name: optuna-tpe
proposer: optuna_tpe.py:tpe
seeds: 1
