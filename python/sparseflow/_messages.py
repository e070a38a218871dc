"""The library's notes, warnings and errors as Python gives them: with keywords where they name the command's flags."""

from __future__ import annotations

import functools
import re
import sys
import warnings
from collections.abc import Iterable
from types import FrameType

from . import _native
from ._keywords import Option, as_number_if_one, options_of
from .errors import Error, SparseflowWarning, from_status

# The user's own text, which may hold quotes itself.
_QUOTED = r'(?<!\w)"(?P<quoted>.*?)"(?=$|[\s.,;:)])'
_FLAG = r"(?<![^\s(])--(?P<flag>[a-z][a-z0-9-]*)"
# A value that is one word, without the punctuation after it. A decimal mark is a value too.
_WORD = r"[^\s]*[^\s.,;:)]|[.,]"
# After one of these words a flag is advice, and what follows is its value, unless that only continues the sentence.
_ADVICE_WORDS = ("pass", "or", "with", "try")
_JOINING_WORDS = ("and", "or", "with", "to", "instead", "for", "if")
# Before one of these words a flag is the subject of the sentence.
_VERBS = ("is", "was", "must", "needs", "names", "takes", "does", "cannot", "leaves")

# Notes that only restate a setting. They are no warnings, since nothing in the data could remove them.
_NOTES_ON_SETTINGS = (
    "classes are weighted",
    "rows are held out at random",
    "validation leaves out",
    "ended the search",
    "from the spread of the label",
    " in the checkpoint ",
    # Nearly any real set of queries has some such.
    "so they show no order",
    "the metrics leave out",
    "are one query, wherever they are",
)


def spelled(option: Option, value: str | None = None) -> str:
    """An option as the caller would pass it: `l2=`, `loss="poisson"`, `ignore=["id"]` or `no_header=True`."""
    if option.is_flag:
        return f"{option.keyword}=True"
    if value is None:
        return f"{option.keyword}="
    if option.takes_number and not isinstance(as_number_if_one(value), str):
        return f"{option.keyword}={value}"
    literal = '"' + value.replace("\\", "\\\\").replace('"', '\\"') + '"'
    return f"{option.keyword}=[{literal}]" if option.is_list else f"{option.keyword}={literal}"


@functools.cache
def _all_options() -> dict[str, Option]:
    """Of every trainer. One that several declare has the choices of them all."""
    options = {"threads": Option("threads", "N", is_list=False)}
    for trainer in _native.trainer_names():
        for name, option in options_of(trainer).items():
            if name in options and option.choices:
                options[name] = option._replace(value_name=f"{options[name].value_name}|{option.value_name}")
            else:
                options.setdefault(name, option)
    return options


def _value_at(message: str, flag: re.Match[str], option: Option) -> tuple[str | None, int]:
    """The value that a message gives a flag, if any, and where the two end."""
    no_value = (None, flag.end())
    start = flag.end() + 1
    separator = message[flag.end() : start]
    if option.is_flag or separator not in (" ", "="):
        return no_value
    quoted = re.compile(_QUOTED).match(message, start)
    if quoted:
        return quoted["quoted"], quoted.end()

    words_before = message[: flag.start()].lower().split()
    is_advice = bool(words_before) and words_before[-1] in _ADVICE_WORDS
    if is_advice and option.names_columns:
        # A column's name may hold anything, but the message has quoted it before.
        names = [match["quoted"] for match in re.finditer(_QUOTED, message[: flag.start()])]
        for name in sorted(names, key=len, reverse=True):
            if name and message.startswith(name, start):
                return name, start + len(name)

    word = re.compile(_WORD).match(message, start)
    if not word:
        return no_value
    if option.takes_number:
        is_value = word[0] == "auto" or not isinstance(as_number_if_one(word[0]), str)
    elif option.choices:
        is_value = word[0] in option.choices
    else:
        is_value = separator == "=" or (is_advice and word[0] not in _JOINING_WORDS)
    return (word[0], word.end()) if is_value else no_value


def with_keywords(message: str) -> str:
    """Respells each declared flag that is not within quotes."""
    if "--" not in message:
        return message
    quote_or_flag = re.compile(f"{_QUOTED}|{_FLAG}")
    pieces = []
    position = 0
    while match := quote_or_flag.search(message, position):
        option = _all_options().get(match["flag"])
        if option is None:
            pieces.append(message[position : match.end()])
            position = match.end()
            continue
        value, end = _value_at(message, match, option)
        next_word = message[end:].removeprefix(" ").partition(" ")[0]
        is_subject = value is None and next_word in _VERBS
        pieces += [message[position : match.start()], option.keyword if is_subject else spelled(option, value)]
        position = end
    return "".join(pieces) + message[position:]


def error_of(code: str, message: str) -> Error:
    """The extension module raises this."""
    return from_status(code, with_keywords(message))


def is_about_data(note: str) -> bool:
    own_words = re.sub(_QUOTED, "", note)
    return not any(phrase in own_words for phrase in _NOTES_ON_SETTINGS)


def warn(message: str, category: type[Warning] = SparseflowWarning) -> None:
    """At the line that called into this package."""
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame is not None and frame.f_globals.get("__package__") == __package__:
        frame = frame.f_back
        level += 1
    warnings.warn(message, category, stacklevel=level)


def pass_on(messages: Iterable[str]) -> None:
    """Warns of what the library said."""
    for message in messages:
        warn(with_keywords(message))
