"""An estimator's keywords as the trainers' options, and as a model file keeps them."""

from __future__ import annotations

import ast
import contextlib
import functools
import os
from collections.abc import Iterable, Mapping, Set
from typing import Any, NamedTuple

import numpy as np

from . import _native
from .errors import invalid


class Option(NamedTuple):
    """As a trainer declares it. `value_name` is what --help shows after the name, and says what type the value has."""

    name: str
    value_name: str
    is_list: bool

    @property
    def keyword(self) -> str:
        return self.name.replace("-", "_")

    @property
    def is_flag(self) -> bool:
        return not self.value_name

    @property
    def takes_number(self) -> bool:
        return self.value_name in ("N", "X", "N|auto", "X|auto", "FILE|FRACTION", "SECONDS")

    @property
    def names_columns(self) -> bool:
        return self.value_name in ("NAME", "NAMES")

    @property
    def is_about_the_run(self) -> bool:
        """Such as a checkpoint or a memory limit, which do not shape the model."""
        return self.value_name in ("FILE", "FOLDER", "SIZE")

    @property
    def choices(self) -> list[str]:
        """The words that stand for themselves, which are those in lower case."""
        return [word for word in self.value_name.split("|") if word.islower()]


@functools.cache
def options_of(trainer: str) -> dict[str, Option]:
    return {name: Option(name, value_name, is_list) for name, value_name, _, is_list, _ in _native.options_of(trainer)}


def as_number_if_one(text: str) -> int | float | str:
    for number_type in (int, float):
        with contextlib.suppress(ValueError):
            return number_type(text)
    return text


def as_words(value: Any, option: Option) -> list[str]:
    """A keyword's value as the command line would give it: one word for each time that the flag is passed."""
    if value is None:
        return []
    if isinstance(value, str):
        return [str(value)]
    if isinstance(value, Mapping):
        return [f"{key}:{one}" for key, one in value.items()]
    if isinstance(value, Set):
        value = sorted(value, key=repr)  # a set's own order differs from process to process
    if option.value_name == "NAME" and isinstance(value, list | tuple | Set) and len(value) > 1:
        raise invalid(
            f"{option.keyword} takes one name, not {value!r}. For a key of several columns, join them into one"
        )
    if isinstance(value, Iterable):
        # A tuple is a pair such as ("size", "city"), except in a list of names, where it is one column's name.
        takes_pairs = not option.names_columns
        return [":".join(map(str, one)) if takes_pairs and isinstance(one, tuple) else str(one) for one in value]
    if option.is_flag:
        return ["true" if value else "false"]
    return [str(value)]


def _plain(value: Any) -> Any:
    """With Python's own types in place of NumPy's and pandas'."""
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, Mapping):
        return {_plain(key): _plain(one) for key, one in value.items()}
    if isinstance(value, tuple):
        return tuple(map(_plain, value))
    if isinstance(value, Set):
        return sorted(map(_plain, value), key=repr)  # a set's own order differs from run to run
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        return list(map(_plain, value))
    return value


def literal_of(value: Any) -> str:
    return repr(_plain(value))


def _is_rows_or_path(keyword: str, value: Any) -> bool:
    if keyword != "validate" or value is None:
        return isinstance(value, os.PathLike)
    return not np.isscalar(value) or isinstance(as_number_if_one(str(value)), str)


def keywords_to_keep(trainer: str, given: dict[str, Any], defaults: dict[str, Any]) -> list[tuple[str, str]]:
    """Those that are not at their defaults, as literals. A model holds no data or paths, and nothing about the run."""
    left_out = {"threads", *(option.keyword for option in options_of(trainer).values() if option.is_about_the_run)}
    kept = []
    for keyword, value in given.items():
        if keyword in left_out or callable(value) or _is_rows_or_path(keyword, value):
            continue
        literal = literal_of(value)
        if literal != repr(defaults.get(keyword)):
            kept.append((keyword, literal))
    return kept


def recorded_keywords(model: Any) -> dict[str, Any]:
    """From the options that every model records, as the command line spells them."""
    options = options_of(model.kind)
    keywords: dict[str, Any] = {}
    for name, text in model.options:
        option = options.get(name)
        if option is None:  # from a later release
            continue
        if option.is_flag:
            keywords[option.keyword] = True
        else:
            keywords[option.keyword] = as_number_if_one(text) if option.takes_number else text
    return keywords


def kept_keywords(model: Any) -> dict[str, Any]:
    """As the estimator that trained the model had them. A value that has no literal comes from the record."""
    recorded = recorded_keywords(model)
    keywords = {}
    for keyword, literal in model.source.keywords:
        try:
            keywords[keyword] = ast.literal_eval(literal)
        except (ValueError, SyntaxError, TypeError):
            keywords[keyword] = recorded.get(keyword)
    return keywords
