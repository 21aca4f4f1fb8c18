profile: full
