"""A frame becomes typed columns, metadata and scores."""
