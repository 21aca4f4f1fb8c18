profile: quick
tasks: [Computers, Chile]
seeds: 1
