"""Say which sources to compile as one, since headers are most of a file's compile time.

Usage: unity_groups.py SOURCE...   Prints a group's name for each, as a CMake list.

A folder's sources share a group, unless two use one private name. A small folder joins the one above it.
"""

import os
import re
import sys
from collections import Counter
from pathlib import Path

SMALL_FOLDER_BYTES = 60_000
ANONYMOUS_NAMESPACE = re.compile(r"^namespace \{$(.*?)^\}  // namespace$", re.MULTILINE | re.DOTALL)
# clang-format begins each declaration, and nothing within one, in the first column.
DECLARED_NAME = re.compile(
    r"^(?:(?:class|struct|enum class|enum|using) (\w+)\b(?!::)|[A-Za-z\[}][^=(;{\n]*?(\w+) ?[(={;])",
    re.MULTILINE,
)
NO_NEW_NAME = re.compile(r"using (namespace|\S+::)|namespace |} catch |[A-Z_]+\(")


def private_names(text: str) -> set[str]:
    blocks = ANONYMOUS_NAMESPACE.findall(text)
    lines = [line for block in blocks for line in block.splitlines() if not NO_NEW_NAME.match(line)]
    return {type_name or other for type_name, other in DECLARED_NAME.findall("\n".join(lines))}


def groups_of(sources: list[Path]) -> list[str]:
    texts = [source.read_text() for source in sources]
    sizes: Counter[Path] = Counter()
    for source, text in zip(sources, texts, strict=True):
        sizes[source.parent] += len(text)
    top = Path(os.path.commonpath([source.parent for source in sources]))

    taken: dict[str, set[str]] = {}
    groups = []
    for source, text in zip(sources, texts, strict=True):
        folder = source.parent
        while folder != top and sizes[folder] < SMALL_FOLDER_BYTES:
            folder = folder.parent
        names = private_names(text)
        group = folder.name
        while names & taken.setdefault(group, set()):
            group += "_more"
        taken[group] |= names
        groups.append(group)
    return groups


if __name__ == "__main__":
    print(";".join(groups_of([Path(name) for name in sys.argv[1:]])), end="")
