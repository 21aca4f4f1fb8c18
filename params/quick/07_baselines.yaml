profile: quick
alpha: 0.5
rounds: [5, 10, 20]
efficiency_tasks: [OJ]
wrong_metadata_seeds: 1
