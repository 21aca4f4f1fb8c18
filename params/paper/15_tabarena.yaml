profile: paper
efforts: {fast: null, good: null, best: null}
threads: 2
