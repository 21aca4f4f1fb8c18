"""The ridge experiment: section 4 and appendix A of the model-selection paper."""

from lib.studies.ridge.theory import score_moments

__all__ = ["score_moments"]
