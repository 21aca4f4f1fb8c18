"""Exploration in a series of two-armed bandits (appendices A.2 and A.3)."""
