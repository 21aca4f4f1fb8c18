profile: paper
alpha: 0.5
rounds: [5, 10, 20, 50]
efficiency_tasks: [abalone, blueberry, covertype, heat_flux_fi, horses, media]
wrong_metadata_seeds: 8
