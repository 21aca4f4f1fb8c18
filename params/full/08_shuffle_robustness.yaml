profile: full
tasks: null
seeds: 3
