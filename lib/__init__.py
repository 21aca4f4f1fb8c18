"""metablend: ensembles for tables, proposed from metadata alone."""

from importlib import import_module

# Each is imported at its first use, so that the command and the studies load only what they need.
_HOMES = {
    "MetaBlendClassifier": "lib.estimators",
    "MetaBlendRegressor": "lib.estimators",
    "load": "lib.estimators",
    "Config": "lib.ensemble.space",
    "read_table": "lib.tables.reading",
    "InputError": "lib.tables.errors",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*globals(), *_HOMES]
