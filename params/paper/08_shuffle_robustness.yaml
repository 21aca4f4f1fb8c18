profile: paper
tasks: null
seeds: 8
