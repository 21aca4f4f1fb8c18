profile: quick
efforts: {fast: 1000}
threads: 1
