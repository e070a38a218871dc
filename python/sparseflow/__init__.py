"""Linear models, boosted trees and embeddings from raw data, and TensorFlow's sparse-learning ops."""

from __future__ import annotations

import importlib
import os
from typing import TYPE_CHECKING, Any

from . import _native, errors
from .errors import Error, SparseflowWarning

if TYPE_CHECKING:
    from . import raw_ops, saved_model  # type: ignore[attr-defined, unused-ignore]  # raw_ops is generated
    from ._inputs import PathLike
    from .embeddings import Embeddings
    from .estimators import LinearClassifier, LinearRegressor, TreesClassifier, TreesRegressor
    from .rankers import LinearRanker, TreesRanker
    from .recommender import Recommender

__version__: str = _native.version
__all__ = [
    "Embeddings",
    "Error",
    "LinearClassifier",
    "LinearRanker",
    "LinearRegressor",
    "Recommender",
    "SparseflowWarning",
    "TreesClassifier",
    "TreesRanker",
    "TreesRegressor",
    "errors",
    "load",
    "raw_ops",
    "saved_model",
]

# These are imported on first use, since a program that runs a SavedModel needs no estimator, nor the reverse.
_SUBMODULES = ("embeddings", "estimators", "rankers", "raw_ops", "recommender", "saved_model")
_MODULE_OF_ESTIMATOR = {
    "LinearClassifier": "estimators",
    "LinearRegressor": "estimators",
    "TreesClassifier": "estimators",
    "TreesRegressor": "estimators",
    "LinearRanker": "rankers",
    "TreesRanker": "rankers",
    "Embeddings": "embeddings",
    "Recommender": "recommender",
}


def load(
    path: PathLike,
) -> (
    LinearClassifier
    | LinearRegressor
    | TreesClassifier
    | TreesRegressor
    | LinearRanker
    | TreesRanker
    | Embeddings
    | Recommender
):
    """Opens a model file, from Python or from the command line, as a fitted estimator."""
    model = _native.load_model(os.fspath(path))
    for name in _MODULE_OF_ESTIMATOR:
        estimator_class = __getattr__(name)
        if estimator_class._can_hold(model):
            return estimator_class._from_model(model)  # type: ignore[no-any-return]
    raise errors.from_status("UNIMPLEMENTED", f"{path} holds {model.kind}, for which Python has no estimator")


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return importlib.import_module(f".{name}", __name__)
    if name in _MODULE_OF_ESTIMATOR:
        return getattr(__getattr__(_MODULE_OF_ESTIMATOR[name]), name)
    raise AttributeError(f"module 'sparseflow' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__, *_SUBMODULES})
