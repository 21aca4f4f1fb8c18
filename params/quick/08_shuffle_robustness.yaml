profile: quick
tasks: [Computers, SaratogaHouses, credit_data, Chile]
seeds: 1
