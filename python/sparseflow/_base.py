"""What all estimators share. They follow scikit-learn's protocol without needing it."""

from __future__ import annotations

import importlib
import inspect
import operator
import os
import reprlib
from typing import Any, TypeVar

from . import _keywords, _messages, _native, _parts
from ._inputs import PathLike
from .errors import invalid

Self = TypeVar("Self", bound="Estimator")


def scikit_learn_class(name: str, otherwise: type[Any]) -> Any:
    """Its exception or warning of this name, where it is installed."""
    try:
        return getattr(importlib.import_module("sklearn.exceptions"), name)
    except ImportError:
        return otherwise


class Estimator:
    """A pickle holds an estimator's attributes by name, so those of every subclass must keep their names."""

    _trainer: str  # as in `sparseflow train NAME`
    _option_names: tuple[str, ...]
    threads: int

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._parameter_names()}

    def set_params(self: Self, **options: Any) -> Self:
        known = dict.fromkeys([*self._option_names, *self._parameter_names()])
        for name, value in options.items():
            if name not in known:
                raise invalid(f"{type(self).__name__} has no option {name!r}. It has: {', '.join(known)}")
            setattr(self, name, value)
        return self

    def save(self, path: PathLike) -> None:
        """Writes the command line's model file, whole or not at all."""
        self._fitted().save(os.fspath(path))

    def export(self, path: PathLike, format: str) -> None:
        """Writes the model for another tool: "liblinear", "xgboost", "word2vec", "saved-model" or "onnx"."""
        _messages.pass_on(self._fitted().export(format, os.fspath(path)))

    def _parameter_names(self) -> list[str]:
        """The constructor's, which `clone` passes to it. Those of a subclass need not be the options."""
        code = type(self).__init__.__code__
        named = code.co_varnames[1 : code.co_argcount + code.co_kwonlyargcount]
        passed_on = self._option_names if code.co_flags & inspect.CO_VARKEYWORDS else ()
        return [name for name in dict.fromkeys([*named, *passed_on]) if hasattr(self, name)]

    def _options(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._option_names}

    def _given_options(self, **overrides: Any) -> list[tuple[str, str]]:
        """Names and values as on the command line."""
        keywords = self._options() | overrides
        return [
            (option.name, word)
            for option in _keywords.options_of(self._trainer).values()
            for word in _keywords.as_words(keywords.get(option.keyword), option)
        ]

    def _thread_count(self) -> int:
        """0 means all cores, as do None and scikit-learn's -1."""
        return max(operator.index(self.threads or 0), 0)

    def _train(self, options: list[tuple[str, str]], paths: list[str], **data: Any) -> None:
        if data.get("ranks") is not None:
            _parts.agree_on_call(data["ranks"], options, data)
        model, notes, warnings = _native.train(self._trainer, options, self._thread_count(), paths, **data)
        self._set_model(model)
        self.notes_: list[str] = [_messages.with_keywords(note) for note in notes]
        _messages.pass_on([*filter(_messages.is_about_data, notes), *warnings])

    def _set_model(self, model: Any) -> None:
        self._model = model
        self.outcome_: dict[str, float] = model.outcome
        self.notes_ = []

    @classmethod
    def _can_hold(cls, model: Any) -> bool:
        return bool(model.kind == cls._trainer)

    @classmethod
    def _keywords_of(cls, model: Any) -> dict[str, Any]:
        return _keywords.recorded_keywords(model)

    @classmethod
    def _from_model(cls: type[Self], model: Any) -> Self:
        keywords = cls._keywords_of(model)
        # A later release may have more.
        estimator = cls().set_params(**{name: keywords[name] for name in cls._option_names if name in keywords})
        estimator._set_model(model)
        return estimator

    def _fitted(self) -> Any:
        if "_model" not in self.__dict__:
            error_class = scikit_learn_class("NotFittedError", AttributeError)
            raise error_class(f"this {type(self).__name__} is not fitted yet: call fit")
        return self._model

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in self.__dict__

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags

        return Tags(estimator_type=None, target_tags=TargetTags(required=False))

    def __getstate__(self) -> dict[str, Any]:
        state = dict(self.__dict__)
        if "_model" in state:
            state["_model"] = self._model.to_bytes()
        start = state.get("start_from")
        if isinstance(start, Estimator):
            # Otherwise a model that is updated daily would carry all its forebears.
            state["start_from"] = object.__new__(type(start))
            state["start_from"].__dict__.update(start.__dict__, start_from=None)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        defaults = type(self)().__dict__  # for options that are newer than the pickle
        self.__dict__.update(defaults | state)
        if "_model" in state:
            self._model = _native.model_from_bytes(state["_model"])

    @reprlib.recursive_repr()
    def __repr__(self) -> str:
        defaults = type(self)().get_params()
        given = self.get_params()
        changed = [f"{name}={value!r}" for name, value in given.items() if repr(value) != repr(defaults[name])]
        return f"{type(self).__name__}({', '.join(changed)})"
