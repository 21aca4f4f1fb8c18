"""metablend: ensembles for tables, proposed from metadata alone."""
