"""Writes two modules of the Python package beside its extension: raw_ops.py and _options.py.

generate_python.py EXTENSION DEFINITIONS...
"""

from __future__ import annotations

import importlib.util
import keyword
import sys
import textwrap
from pathlib import Path

from generate_ops import Op, read_family

HEADER = '"""{}"""\n\n# Generated.\nfrom __future__ import annotations\n\n{}\n'
ATTRIBUTE_TYPES = {"string": "str | bytes", "int": "int", "float": "float", "bool": "bool"}
OPTION_TYPES = {"": "bool", "N": "int", "X": "float", "N|auto": "int | str", "X|auto": "float | str"}


def identifier(name: str) -> str:
    return f"{name}_" if keyword.iskeyword(name) else name


def op_function(op: Op) -> str:
    def typed(is_list: bool, one: str, many: str = "Sequence") -> str:
        return f"{many}[{one}]" if is_list else one

    inferred = {name for argument in op.inputs for name in (argument.count, argument.type)}
    parameters = [f"{identifier(one.name)}: {typed(op.is_list(one), 'TensorLike')}" for one in op.inputs]
    for attr in op.attrs.values():
        kind = typed(attr.item != attr.kind, ATTRIBUTE_TYPES.get(attr.item, "Any"))
        is_required = attr.default is None and attr.name not in inferred
        parameters.append(f"{identifier(attr.name)}: {kind}" + ("" if is_required else " | None = None"))
    outputs = [(identifier(one.name), typed(op.is_list(one), "Array", "list")) for one in op.outputs]
    inputs = ", ".join(identifier(one.name) for one in op.inputs)
    attributes = ", ".join(f"{name!r}: {identifier(name)}" for name in op.attrs)
    call, result, text = f"run({op.name!r}, [{inputs}], {{{attributes}}})", f"{op.name}Result", ""
    if len(outputs) > 1:
        text = f"\n\nclass {result}(NamedTuple):\n" + "".join(f"    {name}: {kind}\n" for name, kind in outputs)
        body = f"return {result}(*{call})"
    else:
        result, body = (outputs[0][1], f"return {call}[0]") if outputs else ("None", call)
    defaults = ", ".join(f"{attr.name}={attr.default}" for attr in op.attrs.values() if attr.default is not None)
    doc = op.doc + (f"\n\nDefaults: {defaults}" if defaults else "")
    signature = ", ".join(["*", *parameters, "name: str | None = None"])
    return f"{text}\n\ndef {op.name}({signature}) -> {result}:\n    {doc!r}\n    {body}\n"


def options_class(name: str, options: list[tuple[str, str, str, bool, str]]) -> str:
    parameters, names, doc = [], [], "The options are those of the command line.\n\nParameters\n----------\n"
    for option, value_name, explanation, is_list, default in [
        *options,
        ("threads", "N", "How many threads to use; 0 for all cores", False, "0"),
    ]:
        kind = OPTION_TYPES.get(value_name, "str" if default else "str | float | None")
        if is_list:
            kind = "str | Iterable[str | int] | Mapping[Any, Any] | None"
        value = (
            "False"
            if kind == "bool"
            else "None"
            if not default
            else default
            if value_name in ("N", "X")
            else repr(default)
        )
        names.append(option.replace("-", "_"))
        parameters.append(f"{names[-1]}: {kind} = {value}")
        doc += f"{names[-1]} : default {value}\n{textwrap.indent(textwrap.fill(explanation, 90), '    ')}\n"
    body = "".join(f"        self.{option} = {option}\n" for option in names)
    return (
        f"\n\nclass {name}:\n    _option_names: tuple[str, ...] = {tuple(names)!r}\n\n"
        f"    def __init__(self, *, {', '.join(parameters)}) -> None:\n        {doc!r}\n{body}"
    )


def main() -> None:
    extension = Path(sys.argv[1])
    specification = importlib.util.spec_from_file_location("_native", extension)
    assert specification is not None and specification.loader is not None
    native = importlib.util.module_from_spec(specification)
    specification.loader.exec_module(native)
    imports = "from collections.abc import Iterable, Mapping, Sequence\nfrom typing import Any, NamedTuple"
    classes = [
        options_class(f"{kind.title()}Options", native.options_of(kind)) for kind in ("linear", "trees", "embeddings")
    ]
    extension.with_name("_options.py").write_text(
        HEADER.format("The trainers' options.", imports) + "".join(classes), "utf-8"
    )
    imports += "\n\nfrom ._eager import Array, TensorLike, run\nfrom ._eager import reset_state as reset_state"
    functions = [op_function(op) for name in sorted(sys.argv[2:]) for op in read_family(Path(name)).ops]
    extension.with_name("raw_ops.py").write_text(
        HEADER.format("TensorFlow's ops on NumPy arrays, with tf.raw_ops' keywords.", imports) + "".join(functions),
        "utf-8",
    )


if __name__ == "__main__":
    main()
