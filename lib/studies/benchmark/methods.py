"""The names that the `method` column of the scores may hold."""

REFERENCE = "Context Blends"

# What a contestant enters with.
MODES = ZERO_SHOT, META_INFORMED, NAMES_HIDDEN = "Zero-Shot", "Meta-Informed", "Names-Hidden"
FIXED_LIST, PROPOSER = "Fixed-List", "Proposer"
ENTERED = (
    META_INFORMED,
    ZERO_SHOT,
    NAMES_HIDDEN,
    FIXED_LIST,
    PROPOSER,
)  # the first that it has is its main one

# A language model's controls.
CONTEXT_RANDOM, WRONG_METADATA = "Context-Random", "Wrong-Metadata"
SWAPPED = {ZERO_SHOT: "Swapped-Zero-Shot", META_INFORMED: "Swapped-Meta-Informed"}
SHUFFLES = ("Shuffle 1", "Shuffle 2")

# The baselines that all contestants share.
LONGER = ("Random-Hyperopt", "MaxUCB-Hyperopt")  # the searches of the paper's Figure 4
SEARCHES = (*LONGER, "LGBM-Hyperopt")
PORTFOLIOS = PAPER_PORTFOLIO, TUNED_PORTFOLIO = "Portfolio-paper", "Portfolio-tuned"
DEFAULTS = "Defaults"

PAPER_METHODS = (META_INFORMED, ZERO_SHOT, CONTEXT_RANDOM, *SEARCHES)

# How a figure names each method. `who` is the contestant.
IN_WORDS = {
    REFERENCE: "Long search of {rounds:.0f} trials",
    META_INFORMED: "{who}, with examples",
    ZERO_SHOT: "{who}, without examples",
    NAMES_HIDDEN: "{who}, with task names hidden",
    FIXED_LIST: "{who}, a fixed list",
    PROPOSER: "{who}, {rounds:.0f} trials",
    CONTEXT_RANDOM: "Random draws from {whose} examples",
    WRONG_METADATA: "{who}, told of another table",
    SWAPPED[ZERO_SHOT]: "{who}, reply for another table",
    SWAPPED[META_INFORMED]: "{who}, reply for another table, leaky",
    "Random-Hyperopt": "Search of {rounds:.0f} trials, any family",
    "MaxUCB-Hyperopt": "Search of {rounds:.0f} trials, family by bandit",
    "LGBM-Hyperopt": "Search of {rounds:.0f} trials, LightGBM only",
    PAPER_PORTFOLIO: "Learned list, same grid",
    TUNED_PORTFOLIO: "Learned list, wider space",
    DEFAULTS: "Library defaults, blended",
    "Nearest-Task": "Models of the most similar task",
}


def label(method: str, rounds: float, contestant: str = "") -> str:
    """Such as "Claude, with examples (Meta-Informed)". A shared baseline has no contestant."""
    if method not in IN_WORDS:
        return f"{contestant}, {method}".removeprefix(", ")
    whose = f"{contestant}'s" if contestant else "the"
    return f"{IN_WORDS[method].format(rounds=rounds, who=contestant or 'Itself', whose=whose)} ({method})"


def short_name(model: str) -> str:
    return model.split("/")[-1]
