profile: paper
members: 10
