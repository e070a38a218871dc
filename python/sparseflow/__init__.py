"""Linear models, boosted trees and embeddings from raw data, and TensorFlow's sparse-learning ops."""

from __future__ import annotations

import importlib
import os
from types import ModuleType
from typing import TYPE_CHECKING

from . import _native, errors, saved_model
from ._inputs import PathLike
from .embeddings import Embeddings
from .errors import Error, SparseflowWarning
from .estimators import LinearClassifier, LinearRegressor, TreesClassifier, TreesRegressor

if TYPE_CHECKING:
    from . import raw_ops  # type: ignore[attr-defined, unused-ignore]  # it is generated at build time

__version__: str = _native.version
__all__ = [
    "Embeddings",
    "Error",
    "LinearClassifier",
    "LinearRegressor",
    "SparseflowWarning",
    "TreesClassifier",
    "TreesRegressor",
    "errors",
    "load",
    "raw_ops",
    "saved_model",
]


def load(path: PathLike) -> LinearClassifier | LinearRegressor | TreesClassifier | TreesRegressor | Embeddings:
    """Opens a model file, from Python or from the command line, as a fitted estimator."""
    model = _native.load_model(os.fspath(path))
    if model.kind == "embeddings":
        return Embeddings._around(model)
    if model.kind == "linear":
        return LinearClassifier._around(model) if model.classes else LinearRegressor._around(model)
    return TreesClassifier._around(model) if model.classes else TreesRegressor._around(model)


def __getattr__(name: str) -> ModuleType:
    if name == "raw_ops":  # on first use, since it takes longer to import than all the rest
        return importlib.import_module(".raw_ops", __name__)
    raise AttributeError(f"module 'sparseflow' has no attribute {name!r}")
