profile: quick
alpha: 0.5
rounds: [5, 10, 20, 50]
efficiency_tasks: [OJ]
