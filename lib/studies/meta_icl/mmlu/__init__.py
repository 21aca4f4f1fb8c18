"""Multiple-choice questions of MMLU, with and without other subjects in the prompt (appendix A.5)."""
