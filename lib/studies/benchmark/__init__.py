"""The benchmark on real tables: the paper's section 5."""
