"""scikit-learn estimators over the same path as the command. docs/your-table.md shows their use."""

import os
import time
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import joblib
import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_array, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

from lib.automl import proposals, wording
from lib.automl.model import Model
from lib.automl.model_file import load_model, save_model
from lib.automl.options import Options
from lib.automl.preparation import Prepared, prepare
from lib.automl.report import write_report
from lib.automl.table import Table
from lib.automl.training import train
from lib.ensemble.space import Config
from lib.tables.bulk import Dialect
from lib.tables.errors import InputError, printable
from lib.tables.limits import check_size
from lib.tables.reading import read_file
from lib.tables.target import TaskKind


class _MetaBlend(BaseEstimator):
    """A blend of boosted trees and networks, each bagged over folds.

    Parameters
    ----------
    metric : a name, or `function(y_true, predictions[, sample_weight])` with `higher_is_better`.
        By default rmse, auc for two classes, and nll for more.
    positive : the class that f1 scores. By default 1, True or "yes", or else the rarer of the two.
    folds : at most this many. Large tables run fewer.
    effort : "fast" takes seconds, "good" about a minute, and "best" minutes.
    time_limit : seconds for the whole of `fit`. Alone it is spent, and with an effort it is only a cap.
    llm : a language model to ask for configurations: a name, or settings as in docs/llm.md.
    zero_shot, max_tokens : show it no past tasks; the length of its reply.
    configs : further configurations: a reply's text, a Path that holds one, or a list of Config.
    use_portfolio : False fits only what `llm` and `configs` give.
    cache : a folder for finished fits, from which an interrupted `fit` goes on.
    n_jobs : threads. None and -1 use every core.
    scheduler : the address of a Dask cluster to train on. The model is the same.
    verbose : show progress, notes and the leaderboard.
    """

    _task: TaskKind

    def __init__(
        self,
        *,
        metric: str | Callable[..., float] | None = None,
        higher_is_better: bool | None = None,
        positive: Any = None,
        folds: int = 5,
        effort: str | None = None,
        time_limit: float | None = None,
        llm: str | Mapping[str, Any] | None = None,
        zero_shot: bool = False,
        max_tokens: int = 2000,
        configs: str | Path | Sequence[Config] | None = None,
        use_portfolio: bool = True,
        cache: str | Path | None = None,
        n_jobs: int | None = None,
        scheduler: str | None = None,
        random_state: int | np.random.RandomState | None = 0,
        verbose: bool = False,
    ) -> None:
        self.metric = metric
        self.higher_is_better = higher_is_better
        self.positive = positive
        self.folds = folds
        self.effort = effort
        self.time_limit = time_limit
        self.llm = llm
        self.zero_shot = zero_shot
        self.max_tokens = max_tokens
        self.configs = configs
        self.use_portfolio = use_portfolio
        self.cache = cache
        self.n_jobs = n_jobs
        self.scheduler = scheduler
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        times: Any = None,
        fold_ids: Any = None,
    ) -> Self:
        """No group spans two folds. With `times`, a fold is scored only on rows later than its training.

        `fold_ids` gives each row's fold, for folds of your own.
        """
        started, options = time.monotonic(), self._options()
        others = (_column(each) for each in (sample_weight, groups, times, fold_ids))
        prepared = prepare(Table(self._frame(X), self._target(y), *others), options)
        self._tell(wording.task_line(prepared))
        chosen = [proposals.from_portfolio(prepared)] if self.use_portfolio else []
        if self.configs is not None:
            chosen.append(proposals.from_user(self.configs))
        if self.llm is not None:
            chosen.append(self._ask(prepared, options))
        self._adopt(train(prepared, chosen, options, started, self.verbose), _has_names(X))
        self.notes_: list[str] = [*prepared.reading_notes, *self.notes_]
        self._tell(*self.notes_, self.reasoning_, wording.closing_text(self.model_))
        for warning in self.model_.summary.warnings:
            warnings.warn(warning, UserWarning, stacklevel=2)
        return self

    def predict(self, X: Any, **reading: Any) -> np.ndarray:
        """`X` may be a file's path, which is read as the command reads it, with `encoding`,
        `decimal` and `sheet`.
        """
        return self._apply(Model.predict, X, reading)

    def prompt(self, X: Any, y: Any) -> str:
        """The prompt for any chat window. Pass the reply as `configs`."""
        prepared = prepare(Table(self._frame(X), self._target(y)), self._options())
        return proposals.prompt(prepared, self.zero_shot)

    def recommend(self, X: Any, y: Any) -> proposals.Proposals:
        """The `configs` and `reasoning` of `llm`, or the portfolio without one. Nothing is fitted."""
        options = self._options()
        prepared = prepare(Table(self._frame(X), self._target(y)), options)
        return proposals.from_portfolio(prepared) if self.llm is None else self._ask(prepared, options)

    def save(self, path: str | Path) -> None:
        """Write the file that `load` and `metablend predict` read."""
        check_is_fitted(self)
        save_model(self.model_, path)

    def report(self, path: str | Path, X: Any = None, y: Any = None) -> None:
        """Write a web page. With rows that were not trained on, importance is measured on those."""
        check_is_fitted(self)
        write_report(self.model_, path, None if X is None else Table(self._like_training(X), self._target(y)))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        tags.non_deterministic = self.time_limit is not None
        return tags

    def _adopt(self, model: Model, has_names: bool) -> Self:
        self.model_, summary = model, model.summary
        self.n_features_in_ = len(model.columns)
        self.__dict__.pop("feature_names_in_", None)
        if has_names:
            self.feature_names_in_ = np.array(model.columns, object)
        if model.classes:
            self.classes_, self.threshold_ = model.labels, model.threshold
        self.validation_score_, self.notes_, self.reasoning_ = summary.score, summary.notes, summary.reasoning
        self.leaderboard_ = pd.DataFrame(summary.leaderboard)
        self.importances_ = pd.Series(
            dict(summary.importance["rises"] if summary.importance else ()), dtype=float
        )
        return self

    def _apply(self, method: Callable[..., np.ndarray], X: Any, reading: dict[str, Any]) -> np.ndarray:
        check_is_fitted(self)
        if isinstance(X, str | os.PathLike):
            file = read_file(Path(X), schema=self.model_.schema, **reading)
            frame, notes, dialect = file.frame, file.notes, file.dialect
        else:
            frame, notes, dialect = self._like_training(X), [], Dialect(decimal=reading.get("decimal") or "")
        result = method(self.model_, frame, self._threads(), notes, dialect)
        for note in notes:
            warnings.warn(note, UserWarning, stacklevel=3)
        return result

    def _options(self) -> Options:
        seed = self.random_state
        if seed is None or isinstance(seed, np.random.RandomState):
            seed = check_random_state(seed).randint(2**30)
        cache = None if self.cache is None else Path(self.cache)
        return Options(
            self._task,
            self.metric,
            self.higher_is_better,
            self.folds,
            self.time_limit,
            self._threads(),
            seed,
            cache,
            positive=self.positive,
            scheduler=self.scheduler,
            effort=self.effort,
        )

    def _threads(self) -> int | None:
        negative = isinstance(self.n_jobs, int) and self.n_jobs < 0
        return max(joblib.cpu_count() + 1 + self.n_jobs, 1) if negative else self.n_jobs

    def _ask(self, prepared: Prepared, options: Options) -> proposals.Proposals:
        spec = self.llm if isinstance(self.llm, Mapping) else {"model": self.llm}
        return proposals.from_llm(prepared, spec, self.zero_shot, self.max_tokens, options)

    def _tell(self, *texts: str) -> None:
        if self.verbose:
            print(printable("\n".join(filter(None, texts))), flush=True)

    def _frame(self, X: Any) -> pd.DataFrame:
        if isinstance(X, pd.DataFrame):
            return X
        if hasattr(X, "to_pandas"):  # Polars and Arrow
            return pd.DataFrame(X.to_pandas())
        if issparse(X) and X.ndim == 2:
            check_size(*X.shape)
            X = X.toarray()
        # NumPy would turn the numbers in a list of mixed rows into text.
        rows = np.array(X, object) if isinstance(X, list | tuple) else X
        return pd.DataFrame(
            check_array(rows, dtype=None, ensure_all_finite=False, estimator=self)
        ).infer_objects()

    def _like_training(self, X: Any) -> pd.DataFrame:
        """Columns are matched by name, or by position if either side has none.

        Numbers that label them count.
        """
        frame = self._frame(X)
        reordered = isinstance(X, pd.DataFrame) and sorted(map(str, X.columns)) == sorted(self.model_.columns)
        if reordered or (_has_names(X) and hasattr(self, "feature_names_in_")):
            return frame
        if frame.shape[1] != self.n_features_in_:
            raise InputError(
                f"X has {frame.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        return frame.set_axis(self.model_.columns, axis=1)

    def _target(self, y: Any) -> pd.Series:
        if y is None:
            raise InputError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        if isinstance(y, pd.DataFrame) and y.shape[1] == 1:
            return y.iloc[:, 0]
        return y if isinstance(y, pd.Series) else pd.Series(column_or_1d(y, warn=True))


class MetaBlendClassifier(ClassifierMixin, _MetaBlend):
    __doc__ = _MetaBlend.__doc__
    _task = "classification"

    def predict_proba(self, X: Any, **reading: Any) -> np.ndarray:
        """A column for each of `classes_`. `X` is as for `predict`."""
        return self._apply(Model.outputs, X, reading)

    def _target(self, y: Any) -> pd.Series:
        target = super()._target(y)
        if pd.api.types.is_float_dtype(target) and np.isfinite(values := target.to_numpy(float)).all():
            check_classification_targets(values)
        return target


class MetaBlendRegressor(RegressorMixin, _MetaBlend):
    __doc__ = _MetaBlend.__doc__
    _task = "regression"


def load(path: str | Path) -> MetaBlendClassifier | MetaBlendRegressor:
    """The fitted estimator in a file from `save` or `metablend fit`. Its parameters are the defaults."""
    model = load_model(path)
    has_names = model.columns != list(map(str, range(len(model.columns))))
    return (MetaBlendClassifier() if model.classes else MetaBlendRegressor())._adopt(model, has_names)


def _column(values: Any) -> Any:
    return values if values is None or isinstance(values, pd.Series | pd.Index) else np.asarray(values)


def _has_names(X: Any) -> bool:
    """An array has none, and nor has a frame whose columns are merely numbered in order."""
    names = X.column_names if isinstance(X, pa.Table) else getattr(X, "columns", ())
    return list(map(str, names)) != list(map(str, range(len(names))))
