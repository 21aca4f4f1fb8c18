profile: full
seed: 0
grid: [0.0001, 0.001, 0.01, 0.1, 1.0, 10.0, 100.0, 1000.0]
example_dimension: 100
example_counts: [260, 40]
example_penalty: 1.0
example_repeats: 4000
dimensions: [2, 10, 50, 100, 200]
balances: [[150, 150], [225, 75], [260, 40]]
repeats: 500
small_sizes: [10, 20, 50, 200]
small_tasks: 200
population: 100000
