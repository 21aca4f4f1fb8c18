"""Level codes as they are, for a learner that handles categories itself."""

import numpy as np

from lib.ensemble.recipes import one_hot
from lib.ensemble.recipes.base import Encoded, TrainingRows
from lib.ensemble.recipes.one_hot import OneHot

VERSION = 1
load = one_hot.load


def fit(rows: TrainingRows) -> Encoded:
    encoder = OneHot.of(rows.table.values, np.zeros_like(rows.table.categorical))
    return Encoded(encoder, encoder(rows.table), np.flatnonzero(rows.table.categorical[encoder.numeric]))
