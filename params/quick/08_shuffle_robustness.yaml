profile: quick
tasks: [Computers, credit_data, Chile]
seeds: 1
