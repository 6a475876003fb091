"""Write the Python package's functions from the program's flags, and its result types from the JSON Schema.

Usage: python_package.py LIST_FLAGS FOLDER   LIST_FLAGS is the program that list_flags.cpp builds.
"""

import builtins
import json
import subprocess
import sys
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

SCHEMA = Path(__file__).parents[2] / "docs/result.schema.json"
WIDTH = 120

# The types in python/nndyno/options.py, by what the help calls a flag's value. Any other word stands for text.
OPTION_TYPES = {
    "Switch": [""],
    "SwitchOrPath": ["[FILE]", "[DIR]"],
    "Path": ["FILE", "DIR", "PATH"],
    "Paths": ["[NAME=]PATH"],
    "Count": ["N", "HZ"],
    "Number": ["NUMBER", "DEGREES"],
    "Items": ["N,N...", "N[,N,N]", "KEY,KEY...", "LIST"],
    "Share": ["SHARE"],
    "Time": ["TIME"],
    "CountOrTime": ["N|TIME"],
    "Bytes": ["SIZE"],
    "Sides": ["W[xH]"],
    "Shapes": ["[NAME=]SHAPE"],
    "Pairs": ["[NAME=]VALUES", "NAME=SIZE", "KEY=VALUE", "KEY=A,B..."],
}
JSON_TYPES = {"boolean": "bool", "integer": "int", "number": "float", "string": "str"}


@dataclass
class Parameter:
    name: str
    declaration: str
    help: str


@dataclass
class Command:
    name: str
    summary: str
    parameters: list[Parameter] = field(default_factory=list)


def parameters_of(flag: str, value: str, repeats: bool, text: str) -> Iterator[Parameter]:
    if not flag.startswith("-"):
        name = flag.lower().removesuffix("s") + "s"
        kind = "options.FilePath | Run" if flag == "RESULT" else "options.FilePath"
        yield Parameter(name, f"*{name}: {kind} | Sequence[{kind}]", text)
        return
    name = flag.split(",")[-1].removeprefix("--").replace("-", "_")
    kind = next((kind for kind, values in OPTION_TYPES.items() if value in values), "Texts" if repeats else "Text")
    yield Parameter(name, f"{name}: options.{kind} = {False if kind.startswith('Switch') else None}", text)
    if name == "input":
        yield Parameter(
            "inputs", "inputs: options.Samples | None = None", "samples in memory: arrays by name, or texts"
        )


def read_commands(list_flags: str) -> list[Command]:
    commands = []
    for line in subprocess.check_output([list_flags], text=True).splitlines():
        kind, *cells = line.split("\t")
        if kind == "command":
            commands.append(Command(cells[0], cells[1]))
        else:
            commands[-1].parameters += parameters_of(cells[0], cells[1], cells[2] == "1", cells[3])
    return commands


def wrapped(text: str, indent: int, hanging: int = 0) -> list[str]:
    first, rest = " " * indent, " " * (indent + hanging)
    text = text.replace("\\", "\\\\")
    return textwrap.wrap(text, WIDTH - 3, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False)


def function_of(command: Command) -> list[str]:
    progress = Parameter("progress", "progress: bool = True", "show the program's progress on stderr")
    parameters = sorted([*command.parameters, progress], key=lambda each: not each.declaration.startswith("*"))
    declarations = [each.declaration for each in parameters]
    if not declarations[0].startswith("*"):
        declarations.insert(0, "*")
    gives_result = any(each.name == "json" for each in parameters)
    return [
        f"def {command.name}(",
        *(f"    {declaration}," for declaration in declarations),
        f") -> {'Run' if gives_result else 'str'}:",
        f'    """{command.summary}.',
        "",
        "    Args:",
        *(line for each in parameters for line in wrapped(f"{each.name}: {each.help}", 8, 4)),
        '    """',
        f"    return {'measure' if gives_result else 'perform'}({command.name}, locals())",
    ]


def commands_module(commands: list[Command]) -> str:
    head = [
        '"""One function for each command. `./dev schema` writes this file from the program\'s flags."""',
        "",
        "from __future__ import annotations",
        "",
        "from collections.abc import Sequence",
        "",
        "from nndyno import options",
        "from nndyno.calling import measure, perform",
        "from nndyno.run import Run",
        "",
        "__all__ = [",
        *(f'    "{command.name}",' for command in commands),
        "]",
    ]
    return module_of([head, *map(function_of, commands)])


def class_name(name: str) -> str:
    plain = name.title().replace("_", "")
    return f"{plain}Record" if hasattr(builtins, plain) else plain


def type_of(schema: dict[str, Any], required: bool = True) -> str:
    """A list or a map that is absent is empty, and anything else is None."""
    if "oneOf" in schema:
        return type_of(schema["oneOf"][-1], required=False)
    kind = schema.get("type", "")
    kind = kind if isinstance(kind, str) else kind[0]
    if "$ref" in schema:
        plain = class_name(schema["$ref"].split("/")[-1])
    elif "enum" in schema:
        plain = "str"
    elif kind == "array":
        return f"list[{type_of(schema['items'])}]"
    elif kind == "object":
        return f"dict[str, {type_of(schema['additionalProperties'])}]"
    else:
        plain = JSON_TYPES[kind]
    return plain if required else f"{plain} | None"


def class_of(name: str, schema: dict[str, Any]) -> list[str]:
    lines = ["@dataclass(init=False, repr=False, eq=False)", f"class {class_name(name)}(Record):"]
    about = schema.get("description", f"The `{name}` of docs/result.schema.json.")
    lines += [*wrapped(f'"""{about}', 4), '    """'] if len(about) > WIDTH - 10 else [f'    """{about}"""']
    lines.append("")
    for key, member in schema["properties"].items():
        choices = f"One of {', '.join(member['enum'])}." if "enum" in member else ""
        lines += [f"    # {line}" for line in textwrap.wrap(f"{member.get('description', '')} {choices}".strip(), 114)]
        lines.append(f"    {key}: {type_of(member, key in schema.get('required', ()))}")
    return lines


def results_module(schema: dict[str, Any]) -> str:
    head = [
        '"""The parts of a result document. `./dev schema` writes this file from docs/result.schema.json."""',
        "",
        "from __future__ import annotations",
        "",
        "from nndyno.record import Record, dataclass",
    ]
    return module_of([head, *(class_of(*each) for each in {"document": schema, **schema["$defs"]}.items())])


def module_of(parts: list[list[str]]) -> str:
    return "\n\n\n".join("\n".join(lines) for lines in parts) + "\n"


if __name__ == "__main__":
    folder = Path(sys.argv[2])
    (folder / "commands.py").write_text(commands_module(read_commands(sys.argv[1])), encoding="utf-8")
    (folder / "results.py").write_text(results_module(json.loads(SCHEMA.read_bytes())), encoding="utf-8")
