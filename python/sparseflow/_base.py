"""What all estimators share. They follow scikit-learn's protocol without needing it."""

from __future__ import annotations

import contextlib
import importlib
import operator
import os
import warnings
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from . import _native
from ._inputs import PathLike
from .errors import SparseflowWarning, invalid

Self = TypeVar("Self", bound="Estimator")


def scikit_learn_class(name: str, otherwise: type[Any]) -> Any:
    """Its exception or warning of this name, where it is installed."""
    try:
        return getattr(importlib.import_module("sklearn.exceptions"), name)
    except ImportError:
        return otherwise


def _words(value: Any) -> list[str]:
    """An option's value as the command line would give it."""
    if value is None:
        return []
    if isinstance(value, Mapping):
        return [f"{key}:{one}" for key, one in value.items()]
    if isinstance(value, Iterable) and not isinstance(value, str):
        return [":".join(map(str, one)) if isinstance(one, tuple) else str(one) for one in value]
    return [str(value).lower() if str(value) in ("True", "False") and not isinstance(value, str) else str(value)]


class Estimator:
    _option_names: tuple[str, ...]
    threads: int

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._option_names}

    def set_params(self: Self, **options: Any) -> Self:
        for name, value in options.items():
            if name not in self._option_names:
                raise invalid(f"{type(self).__name__} has no option {name!r}. It has: {', '.join(self._option_names)}")
            setattr(self, name, value)
        return self

    def save(self, path: PathLike) -> None:
        """Writes the command line's model file, whole or not at all."""
        self._fitted().save(os.fspath(path))

    def export(self, path: PathLike, format: str) -> None:
        """Writes the model for another tool: "liblinear", "xgboost", "word2vec" or "saved-model"."""
        self._fitted().export(format, os.fspath(path))

    def _given_options(self, **changes: Any) -> list[tuple[str, str]]:
        options = {**self.get_params(), **changes, "threads": None}
        return [(name.replace("_", "-"), word) for name, value in options.items() for word in _words(value)]

    def _thread_count(self) -> int:
        return max(operator.index(self.threads or 0), 0)

    def _adopt(self, model: Any, notes: Iterable[str] = (), cautions: Iterable[str] = ()) -> None:
        self._model = model
        self.outcome_: dict[str, float] = model.outcome
        self.notes_ = list(notes)
        for caution in cautions:
            warnings.warn(caution, SparseflowWarning, stacklevel=3)

    @classmethod
    def _around(cls: type[Self], model: Any) -> Self:
        estimator = cls()
        is_number = {
            name: value_name[:2] in ("N", "X", "N|", "X|") or name == "validate"
            for name, value_name, *_ in _native.options_of(model.kind)
        }
        for name, text in model.options:
            value: Any = True if name.startswith("no-") else text
            for number in (float, int) if is_number[name] else ():
                with contextlib.suppress(ValueError):
                    value = number(text)
            setattr(estimator, name.replace("-", "_"), value)
        estimator._adopt(model)
        return estimator

    def _fitted(self) -> Any:
        if "_model" not in self.__dict__:
            raise scikit_learn_class("NotFittedError", AttributeError)(
                f"this {type(self).__name__} is not fitted yet: call fit"
            )
        return self._model

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in self.__dict__

    def __getstate__(self) -> dict[str, Any]:
        return {name: value.to_bytes() if name == "_model" else value for name, value in self.__dict__.items()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(type(self)().__dict__ | state)  # options that a pickle lacks get their defaults
        if "_model" in state:
            self._model = _native.model_from_bytes(state["_model"])

    def __repr__(self) -> str:
        usual = type(self)().get_params()
        changed = [f"{name}={value!r}" for name, value in self.get_params().items() if repr(value) != repr(usual[name])]
        return f"{type(self).__name__}({', '.join(changed)})"
