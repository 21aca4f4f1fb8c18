"""scikit-learn estimators over the same path as the command. docs/reference.md lists their methods."""

import os
import time
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import joblib
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

from lib.automl import proposals, wording
from lib.automl.contributions import contributions
from lib.automl.description import description
from lib.automl.extras import with_extras
from lib.automl.frames import as_column, as_frame, has_names
from lib.automl.model import Model
from lib.automl.model_file import load_model, save_model
from lib.automl.options import Options
from lib.automl.preparation import Prepared, prepare
from lib.automl.report import write_report
from lib.automl.scoring import evaluation
from lib.automl.table import Table
from lib.automl.training import train
from lib.ensemble.space import Config
from lib.tables.bulk import Dialect
from lib.tables.errors import InputError, printable
from lib.tables.reading import read_file
from lib.tables.target import TaskKind
from lib.tables.typed import TypedTable


class _MetaBlend(BaseEstimator):
    """A blend of boosted trees and networks, each bagged over folds.

    Parameters
    ----------
    metric : a name, or `function(y_true, predictions[, sample_weight])` with `higher_is_better`.
        By default rmse, auc for two classes, and nll for more.
    positive : the class that f1 or average_precision scores. By default 1, True or "yes", or the rarer.
    folds : at most this many. Large tables run fewer.
    effort : "fast" takes seconds, "good" about a minute, and "best" minutes.
    time_limit : seconds for the whole of `fit`. Alone it is spent, and with an effort it is only a cap.
    llm : a language model to ask for configurations: a name, or settings as in docs/llm.md.
    zero_shot, max_tokens : show it no past tasks; the length of its reply.
    configs : further configurations: a reply's text, a Path that holds one, or a list of Config.
    extra_models : scikit-learn estimators or pipelines of your own, as further candidates for the blend.
    use_portfolio : False fits only what `llm`, `configs` and `extra_models` give.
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
        extra_models: Sequence[Any] | None = None,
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
        self.extra_models = extra_models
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
        others = (as_column(each) for each in (sample_weight, groups, times, fold_ids))
        prepared = prepare(Table(as_frame(X, self), self._target(y), *others), options)
        self._tell(wording.task_line(prepared))
        chosen = [proposals.from_portfolio(prepared)] if self.use_portfolio else []
        if self.configs is not None:
            chosen.append(proposals.from_user(self.configs))
        if self.llm is not None:
            chosen.append(self._ask(prepared, options))
        if self.extra_models is not None:
            prepared, extras = with_extras(prepared, self.extra_models, has_names(X))
            chosen += [extras] if extras.configs else []
        self._adopt(train(prepared, chosen, options, started, self.verbose), has_names(X))
        self.notes_: list[str] = [*prepared.reading_notes, *self.notes_]
        self._tell(*self.notes_, self.reasoning_, wording.closing_text(self.model_))
        _warn(self.model_.summary.warnings, 3)
        return self

    def predict(self, X: Any, **reading: Any) -> np.ndarray:
        """`X` may be a file's path. `reading` then takes the command's `encoding`, `decimal` and `sheet`."""
        table = self._read(X, reading)
        return self.model_.decided(self.model_.outputs_of(table, self._threads()))

    def explain(self, X: Any, **reading: Any) -> pd.DataFrame:
        """Each column's contribution to each row, and last the base. A row adds up to its prediction.

        For two classes that is the positive one's probability, and for more the predicted one's.
        """
        table, model = self._read(X, reading), self.model_
        base, found = contributions(model, table, self._threads())
        index = X.index if isinstance(X, pd.DataFrame) else None
        return pd.DataFrame(
            np.column_stack([found, base]), index, [*model.schema.names, f"{model.target}_base"]
        )

    def evaluate(self, X: Any, y: Any, sample_weight: Any = None, by: Any = None) -> pd.DataFrame:
        """A row for each metric, as `metablend score` gives. With `by`, a row for each of its values."""
        check_is_fitted(self)
        table = Table(self._like_training(X), self._target(y), as_column(sample_weight), as_column(by))
        found = evaluation(self.model_, table, self._threads())
        _warn(found["notes"], 3)
        if by is not None:
            return pd.DataFrame(found["by"]).set_index("value")
        return pd.DataFrame.from_dict(found["metrics"], orient="index").rename_axis("metric")

    def describe(self) -> dict[str, Any]:
        """What `metablend show --json` prints."""
        check_is_fitted(self)
        return description(self.model_)

    def prompt(self, X: Any, y: Any) -> str:
        """The prompt for any chat window. Pass the reply as `configs`."""
        prepared = prepare(Table(as_frame(X, self), self._target(y)), self._options())
        return proposals.prompt(prepared, self.zero_shot)

    def recommend(self, X: Any, y: Any) -> proposals.Proposals:
        """The `configs` and `reasoning` of `llm`, or the portfolio without one. Nothing is fitted."""
        options = self._options()
        prepared = prepare(Table(as_frame(X, self), self._target(y)), options)
        return proposals.from_portfolio(prepared) if self.llm is None else self._ask(prepared, options)

    def save(self, path: str | Path) -> None:
        """Write the file that `load` and `metablend predict` read."""
        check_is_fitted(self)
        save_model(self.model_, path)

    def report(self, path: str | Path, X: Any = None, y: Any = None) -> None:
        """Write a web page. Held-out `X` and `y` add a test score, and a more precise importance."""
        check_is_fitted(self)
        write_report(self.model_, path, None if X is None else Table(self._like_training(X), self._target(y)))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        tags.non_deterministic = self.time_limit is not None
        return tags

    def _adopt(self, model: Model, named: bool) -> Self:
        self.model_, summary = model, model.summary
        self.n_features_in_ = len(model.columns)
        self.__dict__.pop("feature_names_in_", None)
        if named:
            self.feature_names_in_ = np.array(model.columns, object)
        if model.classes:
            self.classes_, self.threshold_ = model.labels, model.threshold
        self.validation_score_, self.notes_, self.reasoning_ = summary.score, summary.notes, summary.reasoning
        self.leaderboard_ = pd.DataFrame(summary.leaderboard)
        self.importances_ = pd.Series(
            dict(summary.importance["rises"] if summary.importance else ()), dtype=float
        )
        return self

    def _read(self, X: Any, reading: dict[str, Any]) -> TypedTable:
        check_is_fitted(self)
        if isinstance(X, str | os.PathLike):
            file = read_file(Path(X), schema=self.model_.schema, **reading)
            frame, notes, dialect = file.frame, file.notes, file.dialect
        else:
            frame, notes, dialect = self._like_training(X), [], Dialect(decimal=reading.get("decimal") or "")
        table = self.model_.read(frame, notes, dialect)
        _warn(notes, 4)
        return table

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

    def _like_training(self, X: Any) -> pd.DataFrame:
        """Columns are matched by name, or by position if either side has none.

        Numbers that label them count.
        """
        frame = as_frame(X, self)
        reordered = isinstance(X, pd.DataFrame) and sorted(map(str, X.columns)) == sorted(self.model_.columns)
        if reordered or (has_names(X) and hasattr(self, "feature_names_in_")):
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
        y = y.to_pandas() if hasattr(y, "to_pandas") else y
        if isinstance(y, pd.DataFrame) and y.shape[1] == 1:
            return y.iloc[:, 0]
        return y if isinstance(y, pd.Series) else pd.Series(column_or_1d(y, warn=True))


class MetaBlendClassifier(ClassifierMixin, _MetaBlend):
    __doc__ = _MetaBlend.__doc__
    _task = "classification"

    def predict_proba(self, X: Any, **reading: Any) -> np.ndarray:
        """A column for each of `classes_`. `X` is as for `predict`."""
        table = self._read(X, reading)
        return self.model_.outputs_of(table, self._threads())

    def _target(self, y: Any) -> pd.Series:
        target = super()._target(y)
        if pd.api.types.is_float_dtype(target) and np.isfinite(values := target.to_numpy(float)).all():
            check_classification_targets(values)
        return target


class MetaBlendRegressor(RegressorMixin, _MetaBlend):
    __doc__ = _MetaBlend.__doc__
    _task = "regression"

    def predict_interval(self, X: Any, level: float = 0.9, **reading: Any) -> np.ndarray:
        """A low and a high end for each row, between which that share of targets should fall."""
        table = self._read(X, reading)
        return self.model_.interval_of(table, self.model_.outputs_of(table, self._threads()), level)


def load(path: str | Path) -> MetaBlendClassifier | MetaBlendRegressor:
    """The fitted estimator in a file from `save` or `metablend fit`. Its parameters are the defaults."""
    model = load_model(path)
    named = model.columns != list(map(str, range(len(model.columns))))
    return (MetaBlendClassifier() if model.classes else MetaBlendRegressor())._adopt(model, named)


def _warn(notes: list[str], stacklevel: int) -> None:
    for note in notes:
        warnings.warn(note, UserWarning, stacklevel=stacklevel)
