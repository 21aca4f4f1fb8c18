"""A kernel machine on a reduced set of centres (Nyström), in a metric that it learns.

The metric is the mean outer product of a smaller machine's gradients (Radhakrishnan et al. 2024).
Each centre is the mean of several rows, so the model holds none of them.
"""

from dataclasses import dataclass, replace

import numpy as np

from lib.ensemble import packing
from lib.ensemble.families import ridge
from lib.ensemble.families.base import Parameters, Refused, Rows, Shape, Training
from lib.ensemble.families.mlp_inputs import Inputs
from lib.ensemble.families.ridge import Ridge

VERSION = 1
HYPERPARAMETERS = ["centres", "kernel", "metric", "passes", "patience", "scaling", "width"]
REFUSALS: tuple[str, ...] = ("LinAlgError",)
MODULE = "scipy.optimize"
DISTRIBUTIONS: tuple[str, ...] = ("scipy",)
SECONDS_PER_OPERATION: tuple[float, ...] = (3e-08, 3e-11)
ROWS_A_CENTRE = 3
MOST_COLUMNS, MOST_CELLS, ROWS_AT_ONCE = 300, 60_000_000, 1000
METRIC_ROWS, METRIC_CENTRES, METRIC_PENALTY = 5000, 300, 0.1
# Of a distance, in widths.
KERNELS = {
    "laplace": lambda distance: np.exp(-distance),
    "matern": lambda distance: (1 + 2 * distance) * np.exp(-2 * distance),
}


def effective(values: Parameters) -> Parameters:
    defaults = {"centres": 500, "kernel": "laplace", "metric": "diagonal", "passes": 1, "patience": 2}
    return defaults | {"scaling": "standard", "width": 2} | values


def operations(parameters: Parameters, shape: Shape) -> list[float]:
    centres = min(parameters["centres"], shape.rows // 2)
    cells = min(shape.rows * centres, MOST_CELLS)
    return [cells * shape.trees_per_round, cells * centres]


@dataclass(frozen=True)
class Machine:
    columns: np.ndarray
    inputs: Inputs
    metric: np.ndarray  # a scale for each input, or a matrix
    centres: np.ndarray
    kernel: str
    ridge: Ridge

    def predict(self, features: np.ndarray) -> np.ndarray:
        points = _moved(self.inputs(features[:, self.columns]), self.metric)
        return self.ridge(_similarities(points, self.centres, self.kernel))

    def dump(self) -> bytes:
        return packing.dump(self)


def fit(parameters: Parameters, training: Training) -> Machine:
    from scipy.linalg import solve_triangular

    assert training.validation
    if len(training.rows.target) < 4 * ROWS_A_CENTRE:
        raise Refused("there are too few rows to make centres of")
    columns, kernel = ridge.narrowed(training, MOST_COLUMNS), parameters["kernel"]
    inputs = Inputs.of(training.rows.features[:, columns], parameters["scaling"], None)
    rows = training.rows.take(ridge.sampled(training, MOST_CELLS // parameters["centres"]))
    points, targets = inputs(rows.features[:, columns]), ridge.as_columns(rows.target, training.n_classes)
    metric = _of_unit_spread(points, np.ones(points.shape[1], np.float32))
    for _ in range(parameters["passes"]):
        metric = _learned(points[:METRIC_ROWS], targets[:METRIC_ROWS], metric, parameters["metric"] == "full")
    metric = metric / np.float32(parameters["width"])
    centres = _centres(points := _moved(points, metric), parameters["centres"])
    # In this basis the kernel's norm is the plain one, so a ridge's penalty is the machine's.
    among = _similarities(centres, centres, kernel) + 1e-4 * np.eye(len(centres))
    basis = solve_triangular(np.linalg.cholesky(among), np.eye(len(centres)), lower=True).T.astype(np.float32)
    left_out = _moved(inputs(training.validation.features[:, columns]), metric)
    features, left_out = (_similarities(each, centres, kernel, basis) for each in (points, left_out))
    found = ridge.fit_ridge(
        Rows(features, rows.target, rows.weights), left_out, training, parameters["patience"]
    )
    return Machine(
        columns, inputs, metric, centres, kernel, replace(found, slopes=basis.astype(float) @ found.slopes)
    )


def load(saved: bytes) -> Machine:
    fields = packing.load(saved)
    return Machine(**fields | {"inputs": Inputs(**fields["inputs"]), "ridge": Ridge(**fields["ridge"])})


def _moved(points: np.ndarray, metric: np.ndarray) -> np.ndarray:
    return points * metric if metric.ndim == 1 else points @ metric


def _of_unit_spread(points: np.ndarray, metric: np.ndarray) -> np.ndarray:
    """Scaled so that two rows are about 1 apart."""
    return (metric / (np.sqrt(2 * _moved(points, metric).var(axis=0).sum()) + 1e-9)).astype(np.float32)


def _distances(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Softened near 0, where float32's rounding would otherwise be magnified."""
    squares = points @ (-2 * centres.T)
    squares += (points**2).sum(axis=1)[:, None] + np.float32(1e-4)
    squares += (centres**2).sum(axis=1)
    return np.sqrt(np.abs(squares, out=squares), out=squares)


def _similarities(
    points: np.ndarray, centres: np.ndarray, kernel: str, basis: np.ndarray | None = None
) -> np.ndarray:
    found = np.empty((len(points), len(centres)), np.float32)
    for start in range(0, len(points), ROWS_AT_ONCE):
        part = KERNELS[kernel](_distances(points[start : start + ROWS_AT_ONCE], centres))
        found[start : start + ROWS_AT_ONCE] = part if basis is None else part @ basis
    return found


def _centres(points: np.ndarray, most: int) -> np.ndarray:
    """The means of the first points, each with its nearest."""
    count = min(most, len(points) // 2)
    distances, nearest = _distances(points[:count], pool := points[: 8 * count]), []
    for _ in range(ROWS_A_CENTRE):
        nearest.append(distances.argmin(axis=1))
        distances[np.arange(count), nearest[-1]] = np.inf
    return pool[np.unique(np.sort(nearest, axis=0), axis=1)].mean(axis=0)


def _learned(points: np.ndarray, targets: np.ndarray, metric: np.ndarray, full: bool) -> np.ndarray:
    """A metric that stretches the directions in which a small Laplace machine changes most."""
    centres = _centres(moved := _moved(points, metric), METRIC_CENTRES)
    similar = np.exp(-(distances := _distances(moved, centres))).astype(float)
    penalty = METRIC_PENALTY * (_similarities(centres, centres, "laplace") + 1e-3 * np.eye(len(centres)))
    slopes = np.linalg.solve(similar.T @ similar + penalty, similar.T @ (targets - targets.mean(axis=0)))
    pull, near = (similar[:1000] / distances[:1000]).astype(np.float32), moved[:1000]
    outer = np.zeros((points.shape[1],) * 2)
    for each in slopes.T.astype(np.float32):
        gradients = _moved(pull @ (each[:, None] * centres) - near * (pull @ each)[:, None], metric.T)
        outer += gradients.T @ gradients
    if not full:
        return _of_unit_spread(points, np.sqrt(np.diag(outer)))
    spectrum, axes = np.linalg.eigh(outer)
    return _of_unit_spread(points, axes * np.sqrt(spectrum.clip(0)))
