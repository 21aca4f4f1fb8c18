"""The experiments of Coda-Forno et al. 2023, "Meta-in-context learning in large language models"."""
