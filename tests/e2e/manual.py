"""Reads the commands on a page of the manual, and holds what they print against what the page shows."""

import re
from dataclasses import dataclass

COMMAND = r" *(gdb --args )?(nndyno [a-z]|\./dev run |for .*; do$|done$|mkdir )"
# In a guide, each block is a step that the next ones need.
SCRIPTS = {"python": "python3 - <<'END'\n{}END", "toml": "cat >nndyno.toml <<'END'\n{}END"}

# What differs between two runs, or between a real model and its stand-in.
VARYING = {
    r"on local \(.*\),": "on local,",
    r".*\. --details shows more\.$": "WHAT WAS RUN",
    r"^\S+ (on \S+ takes)": r"MODEL \1",
    r"(times the first's) .*": r"\1",
    r"times in \S+": "times in UNIT",
    r"\b[0-9a-f]{12}\b": "COMMIT",
    r"^(faster|slower|same within \S+?|inconclusive|worse|no difference shown)(?=[: ])": "VERDICT",
    r"\S+ (is|measured) (\S+ times as) (fast|slow)": r"ONE is \2 fast",
    r"^(passed|failed)( provisionally)? (against \S+ \(COMMIT\))(?!: no model).*": r"VERDICT \3",
    r"^\S+ (wrote|parts from|chose) .*": "MODEL wrote",
    r"^\S+/(\S+: )": r"\1",
    r"^(producer|weights): .*": r"\1",
    r",threads=\d+": "",
    r"^(Ship|lowest \w+:|highest rate:) .*? on \S+": r"\1 WINNER",
    r"^(To apply it, where path is|Stopped after .*?:|Tried) .*": r"\1",
    r"[-+±~]?(?<![\w.])\d+([.,]\d+)*(%|x\b| (ns|µs|ms|s|B|kB|MB|GB)\b)?": "N",
    r"\b(N \w+)s\b": r"\1",
}
# These come and go with the times that were measured.
OCCASIONAL = (
    r"warning:|failed: .* is worse by|It is \S+ times|\[\d+\] |~ marks|Cannot be told|Not tried|.*: the search ended"
)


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
    """Its sentences and its columns' titles, less what varies. Rows and indented code depend on the model."""
    form, in_table = [], False
    for line in re.sub(r"\n  (?! )(?!.*  )", " ", output).splitlines():
        cells = re.split(r"  +", re.sub(r'".*"', "TEXT", line).strip())
        if line.startswith("    ") and not in_table or re.match(OCCASIONAL, line):
            continue
        if len(cells) > 1 and not in_table:
            # One by one, since a table with long names is split into several.
            form += [f"{cells[0]} | {re.sub(' (ms|µs)$', '', title)}" for title in cells[1:]]
        elif len(cells) == 1 and line:
            for pattern, mask in VARYING.items():
                line = re.sub(pattern, mask, line)
            form.append(line)
        in_table = len(cells) > 1
    return form


def missing_from(printed, shown):
    """The first part of the shown form that the printed one lacks. A page may cut lines out, but not reorder them."""
    left = iter(form_of(printed))
    return next((part for part in form_of(shown) if part != "..." and part not in left), None)
