profile: paper
trials: 500
batch: 5
field_size: 500
authors_folder: null
