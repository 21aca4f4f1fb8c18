"""Search spaces, the four model families, bagging and blending."""
