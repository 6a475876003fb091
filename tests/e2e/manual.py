"""Reads the commands on a page of the manual, and holds what they print against what the page shows."""

import re
from dataclasses import dataclass

COMMAND = r" *(gdb --args )?(nndyno [a-z]|\./dev run |for .*; do$|done$|mkdir )"
# In a guide, each block is a step that the next ones need.
SCRIPTS = {"python": "python3 - <<'END'\n{}END", "toml": "cat >nndyno.toml <<'END'\n{}END"}

# What differs between two runs, or between a real model and its stand-in.
VARYING = {
    r"on local \(.*\),": "on local,",
    r"\b[0-9a-f]{12}\b": "COMMIT",
    r"[-+±~]?(?<![\w.])\d+([.,]\d+)*(%|x\b| (ns|µs|ms|s|B|kB|MB|GB)\b)?": "N",
}


@dataclass
class Step:
    command: str
    shown: str = ""
    status: int | None = None


def steps_in_session(block):
    """A block of `$ ` prompts, each followed by its output."""
    steps = []
    for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block.replace("\\\n", ""), re.MULTILINE):
        if command == "echo $?":
            steps[-1].status = int(shown)
        else:
            steps.append(Step(command, shown))
    return steps


def steps_on(page):
    """From the blocks, and from the table cells that hold a command and nothing else."""
    for language, block, line in re.findall(r"^```(\w*)\n((?s:.*?))^```|^(\|.*)", page.read_text(), re.MULTILINE):
        if block.startswith("$ "):
            yield from steps_in_session(block)
        elif language in SCRIPTS and page.parent.name == "guides":
            yield Step(SCRIPTS[language].format(block))
        elif block:
            yield from (Step(each.strip()) for each in block.splitlines() if re.match(COMMAND, each))
        elif page.name not in ("switching.md", "figures.md"):
            yield from map(Step, re.findall(r"\| `(nndyno [^`]+)`(?:, and later `[^`]+`)? \|", line))


def form_of(output):
    """Its sentences and its tables' headings, less what varies. Rows and indented code depend on the model."""
    form, in_table = [], False
    for line in re.sub(r"\n  (?! )(?!.*  )", " ", output).splitlines():
        is_row = "  " in line.strip()
        if line and not line.startswith("    ") and not (is_row and in_table):
            for pattern, mask in VARYING.items():
                line = re.sub(pattern, mask, line)
            form.append(re.sub(r"  +", "  ", line.strip()))
        in_table = is_row
    return form


def missing_from(printed, shown):
    """The first line of the shown form that the printed one lacks. A page may leave lines out, but not reorder them."""
    left = iter(form_of(printed))
    for line in form_of(shown):
        if line != "..." and not any(
            each.startswith(line[:-3]) if line.endswith("...") else each == line for each in left
        ):
            return line
    return None
