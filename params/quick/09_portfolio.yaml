profile: quick
members: 6
