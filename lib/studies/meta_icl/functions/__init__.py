"""Learning one-dimensional functions from a few examples (appendices A.1 and A.2)."""
