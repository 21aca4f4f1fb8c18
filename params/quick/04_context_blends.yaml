profile: quick
trials: 50
batch: 5
field_size: 200
authors_folder: null
