profile: full
efforts: {fast: null, good: 3200, best: 1800}
threads: 1
