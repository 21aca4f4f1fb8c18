"""Search spaces, feature recipes, model families, the trainer and blending."""
