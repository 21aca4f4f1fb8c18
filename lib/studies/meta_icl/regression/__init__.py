"""Regression on real tables, with and without other tables in the prompt (appendix A.4)."""
