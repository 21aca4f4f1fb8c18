profile: full
efforts: {fast: null}
threads: 1
