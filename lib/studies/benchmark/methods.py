"""The names that the `method` column of the scores may hold."""

REFERENCE = "Context Blends"

# What a contestant enters with.
MODES = ZERO_SHOT, META_INFORMED, NAMES_HIDDEN = "Zero-Shot", "Meta-Informed", "Names-Hidden"
FIXED_LIST, PROPOSER = "Fixed-List", "Proposer"
ENTERED = (META_INFORMED, ZERO_SHOT, NAMES_HIDDEN, FIXED_LIST, PROPOSER)  # the first that it has is its lead

# A language model's controls.
CONTEXT_RANDOM, WRONG_METADATA = "Context-Random", "Wrong-Metadata"
SWAPPED = {ZERO_SHOT: "Swapped-Zero-Shot", META_INFORMED: "Swapped-Meta-Informed"}
SHUFFLES = ("Shuffle 1", "Shuffle 2")

# The baselines that all contestants share.
LONGER = ("Random-Hyperopt", "MaxUCB-Hyperopt")  # the searches of the paper's Figure 4
SEARCHES = (*LONGER, "LGBM-Hyperopt")
PORTFOLIOS = PAPER_PORTFOLIO, TUNED_PORTFOLIO = "Portfolio-paper", "Portfolio-tuned"

PAPER_METHODS = (META_INFORMED, ZERO_SHOT, CONTEXT_RANDOM, *SEARCHES)
