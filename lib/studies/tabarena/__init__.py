"""Notebook 15: `metablend fit` on TabArena's published split, rated among the published methods."""
