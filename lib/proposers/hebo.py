"""One call of HEBO, on a grid whose values it sees as ordered indices, as in the authors' tooling."""

import contextlib
import io
import random
import threading
import time
import warnings
from collections.abc import Mapping, Sequence
from functools import partial
from unittest.mock import patch

import numpy as np
import pandas as pd

from lib.store import Entry

VERSION = 1
Point = Mapping[str, int]
_global_generators = threading.Lock()  # HEBO draws from NumPy's and torch's


def suggest(sizes: Point, points: Sequence[Point], losses: Sequence[float], count: int, seed: int) -> Entry:
    """`count` new points, from a fresh optimiser that has seen the earlier ones."""
    import torch
    from hebo.acq_optimizers import evolution_optimizer
    from hebo.design_space.design_space import DesignSpace
    from hebo.optimizers.hebo import HEBO

    with _global_generators, warnings.catch_warnings(), contextlib.redirect_stdout(io.StringIO()):
        warnings.simplefilter("ignore")  # its Gaussian process reports every jitter
        started = time.thread_time()
        random.seed(seed)
        np.random.seed(seed)
        torch.manual_seed(seed)
        design = [{"name": name, "type": "int", "lb": 0, "ub": size - 1} for name, size in sizes.items()]
        optimiser = HEBO(DesignSpace().parse(design), scramble_seed=seed)
        if points:
            optimiser.observe(pd.DataFrame(points), np.array(losses).reshape(-1, 1))
        # HEBO passes pymoo no seed, and pymoo no longer draws from NumPy's global generator.
        with patch.object(evolution_optimizer, "minimize", partial(evolution_optimizer.minimize, seed=seed)):
            suggested = optimiser.suggest(count).astype(int).to_dict("records")
        return {"points": suggested, "seconds": time.thread_time() - started}
