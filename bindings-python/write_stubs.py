"""Writes the vocabulary's part of `veyyon/_native.pyi` from its Rust definitions. `--check` only compares."""

import re
import subprocess
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path

HERE = Path(__file__).parent
STUB = HERE / "veyyon/_native.pyi"
MARK = "# write_stubs.py writes everything below.\n"
DOC = r"((?:[ ]*///.*\n)*)"
ITEM = DOC + r"((?:[ ]*#\[.*\n)*)([ ]*)pub (?:struct|enum) (\w+) \{\n((?s:.*?))\n\3\}"
NOT_CLASSES = {"Input", "ToolSchema"}
DEFAULTS = {"Usage": {"cache_read", "cache_write"}}
FROM_SPELLING = "def __new__(cls, value: str) -> Self: ..."
PARSE = '''\
@staticmethod
def parse(format: UsageFormat | str, raw: object) -> Usage:
    """Reads a provider's usage report, or a whole response, as a dict or as the SDK's object."""'''


def python_type(rust: str) -> str:
    if wrapped := re.fullmatch(r"(Option|Vec)<(.*)>", rust):
        inner = python_type(wrapped[2])
        return f"{inner} | None" if wrapped[1] == "Option" else f"list[{inner}]"
    return {"String": "str", "u32": "int", "u64": "int"}.get(rust, rust)


def docstring(comment: str) -> list[str]:
    text = " ".join(line.strip().removeprefix("/// ") for line in comment.splitlines())
    return textwrap.wrap(f'"""{text}"""', 100) if text else []


def block(head: str, lines: list[str]) -> list[str]:
    return [head, *textwrap.indent("\n".join(lines), "    ").split("\n")]


def record(name: str, base: str, doc: str, body: str, words: set[str]) -> list[str]:
    found = re.findall(DOC + r"[ ]*(?:pub )?(\w+): ([\w<>]+)", body)
    fields = [(comment, field, python_type(kind)) for comment, field, kind in found]
    lines = [*docstring(doc), f"__match_args__ = {tuple(field for _, field, _ in fields)!r}"]
    parameters = ["cls"]
    for comment, field, kind in fields:
        optional = name == "ContextSlots" or field in DEFAULTS.get(name, ())
        accepted = re.sub(r"^\w+", lambda it: it[0] + " | str" * (it[0] in words), kind)
        parameters.append(f"{field}: {accepted}{' = 0' * optional}")
        lines += ["@property", f"def {field}(self) -> {kind}:"]
        lines += ["    " + line for line in docstring(comment) or ["..."]]
    lines.append(f"def __new__({', '.join(parameters)}) -> Self: ...")
    return ["@final", *block(f"class {name}{base}:", lines + [PARSE] * (name == "Usage"))]


def classes() -> Iterator[list[str]]:
    files = sorted((HERE.parent / "core/src/vocabulary").glob("*.rs"))
    items = [item for file in files for item in re.findall(ITEM, file.read_text(encoding="utf-8"))]
    words = {name for _, _, indent, name, body in items if indent and ' = "' in body}
    for doc, attributes, _, name, body in items:
        if name in NOT_CLASSES:
            continue
        if name in words:
            spellings = re.findall(r'^ *\w+ = "(.*)",', body, re.MULTILINE)
            members = [f'{re.sub("[-. ]", "_", word).upper()} = "{word}"' for word in spellings]
            yield block(f"class {name}(str, Enum):", [*docstring(doc), *members, FROM_SPELLING])
        elif "record!" in attributes:
            yield record(name, "", doc, body, words)
        elif "tagged!" in attributes:
            lines = docstring(doc)
            for comment, variant, fields in re.findall(DOC + r"[ ]*(\w+) \{([^}]*)\}", body):
                lines += record(variant, f"({name})", comment, fields, words)
            yield ["@disjoint_base", *block(f"class {name}:", lines)]


def main() -> None:
    old = STUB.read_text(encoding="utf-8")
    new = old[: old.index(MARK)] + MARK + "\n" + "\n".join(line for lines in classes() for line in lines)
    ruff = [sys.executable, "-m", "ruff", "format", "--stdin-filename", str(STUB)]
    new = subprocess.run(ruff, input=new, stdout=subprocess.PIPE, encoding="utf-8", check=True).stdout
    if "--check" not in sys.argv:
        STUB.write_text(new, encoding="utf-8")
    elif new != old:
        sys.exit(f"{STUB.name} is out of date: run bindings-python/write_stubs.py")


if __name__ == "__main__":
    main()
