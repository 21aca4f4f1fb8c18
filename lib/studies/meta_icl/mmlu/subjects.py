"""MMLU's subjects by category (Hendrycks et al. 2021), and how alike their names are."""

from collections.abc import Sequence

import numpy as np

from lib.llm.checkpoint import Checkpoint

STEM = "STEM"
# Anatomy is in STEM, as Coda-Forno et al. have it. MMLU's authors file it under "other".
CATEGORIES = {
    STEM: """abstract_algebra anatomy astronomy college_biology college_chemistry college_computer_science
        college_mathematics college_physics computer_security conceptual_physics electrical_engineering
        elementary_mathematics high_school_biology high_school_chemistry high_school_computer_science
        high_school_mathematics high_school_physics high_school_statistics machine_learning""",
    "humanities": """formal_logic high_school_european_history high_school_us_history
        high_school_world_history international_law jurisprudence logical_fallacies moral_disputes
        moral_scenarios philosophy prehistory professional_law world_religions""",
    "social sciences": """econometrics high_school_geography high_school_government_and_politics
        high_school_macroeconomics high_school_microeconomics high_school_psychology human_sexuality
        professional_psychology public_relations security_studies sociology us_foreign_policy""",
    "other": """business_ethics clinical_knowledge college_medicine global_facts human_aging management
        marketing medical_genetics miscellaneous nutrition professional_accounting professional_medicine
        virology""",
}
CATEGORY_OF = {subject: category for category, subjects in CATEGORIES.items() for subject in subjects.split()}


def display_name(subject: str) -> str:
    return subject.replace("_", " ")


def embed(subjects: Sequence[str], model: str) -> dict[str, np.ndarray]:
    """A unit vector for each name: the mean over its tokens, as sentence-transformers' models pool them."""
    import torch
    import transformers

    transformers.logging.disable_progress_bar()
    checkpoint = Checkpoint(model)
    network = checkpoint.load(transformers.AutoModel)
    tokens = checkpoint.tokenizer(list(map(display_name, subjects)), padding=True, return_tensors="pt")
    with torch.inference_mode():
        sums = (network(**tokens).last_hidden_state * tokens["attention_mask"][..., None]).sum(dim=1)
    return dict(zip(subjects, torch.nn.functional.normalize(sums.float()).numpy(), strict=True))
