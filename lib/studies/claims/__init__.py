"""The claims of both papers, each with our estimate and a verdict."""
