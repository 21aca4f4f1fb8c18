"""The experiments of both papers, and what their notebooks share."""
