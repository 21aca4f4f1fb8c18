profile: full
trials: 100
batch: 5
field_size: 500
authors_folder: null
