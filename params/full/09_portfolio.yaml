profile: full
members: 10
