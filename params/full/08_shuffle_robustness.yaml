profile: full
tasks: null
seeds: 1
