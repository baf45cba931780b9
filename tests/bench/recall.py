"""Compares the definitions found in real projects with those of Universal Ctags.

    python -m tests.bench.recall go=~/src/gin rust=~/src/axum [--misses] [--extras]

A tag is found when a definition has its name on its line. Tags that are no definitions here are not counted: local
variables, parameters, labels, imports, package clauses and anonymous things.
"""

import argparse
import json
import re
import subprocess
import tempfile
import time
from collections import Counter
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

import tree_sitter

from grepmux.api import Language, ParsedFile, decode
from grepmux.index.parsing.languages import BUILT_IN
from grepmux.index.parsing.parser import Parser


class Baseline(NamedTuple):
    """A language of Ctags, and which of its kinds are compared."""

    language: str
    code: str
    """Functions, types and modules."""
    data: str = ""
    """Constants, variables, fields and macros."""
    mistaken: str = "(?!)"
    """A regex for `kind:line` where Ctags reports what is no definition."""
    regex: str = ""
    """For a language that Ctags lacks: a line that declares something, with the name as its last group."""
    attributes: str = "(?!)"
    """A regex for attribute macros, which Ctags gives as the name of what they stand by."""


C_CODE, C_DATA = "function class struct union enum typedef namespace", "macro enumerator member variable"
MACRO_CALLS = r"function:\s*[A-Z][A-Z0-9_]+\("
# Ctags gives no scope to what stands in a callback, and takes imports and object literals for definitions.
SCRIPT_MISTAKES = r"(constant|variable):(\s|.*\brequire\()|class:(?!.*\bclass\b)|alias:(?!.*\btype \S+.*[=<])"
TYPESCRIPT = Baseline(
    "TypeScript",
    "function class interface enum method namespace alias generator",
    "constant variable property enumerator",
    SCRIPT_MISTAKES,
)
BASELINES = {
    "python": Baseline("Python", "class function member", "variable"),
    "javascript": Baseline(
        "JavaScript", "function class method generator getter setter", "constant variable field", SCRIPT_MISTAKES
    ),
    "typescript": TYPESCRIPT,
    "tsx": TYPESCRIPT,
    "go": Baseline("Go", "func type struct interface methodSpec talias", "const var member"),
    "rust": Baseline("Rust", "function method struct interface enum typedef module macro", "variable field enumerator"),
    "java": Baseline("Java", "class interface enum method annotation", "field enumConstant"),
    "c": Baseline("C", C_CODE, C_DATA, MACRO_CALLS),
    "cpp": Baseline("C++", C_CODE, C_DATA, MACRO_CALLS),
    "csharp": Baseline("C#", "class interface struct enum method typedef", "field property event enumerator"),
    "php": Baseline("PHP", "class interface trait function", "define variable"),
    "ruby": Baseline("Ruby", "class module method singletonMethod alias", "constant accessor"),
    "kotlin": Baseline(
        "Kotlin",
        "class interface object method typealias",
        "constant variable",
        r"method:(?!.*\bfun\b)|object:.*companion object [{:]",
    ),
    "bash": Baseline("Sh", "function alias"),
    "lua": Baseline("Lua", "function", mistaken=r"function:(?!.*\bfunction\b)"),
    "elixir": Baseline("Elixir", "function macro module protocol callback delegate guard type"),
    "swift": Baseline("Swift", "keyword", regex="(func|class|struct|enum|protocol|actor|typealias)"),
    "scala": Baseline("Scala", "keyword", regex="(def|class|trait|object|enum|type)"),
    "cuda": Baseline("CUDA", C_CODE, mistaken=MACRO_CALLS),
    # A category adds to a class and defines none, as in Swift. Ctags names a block type after a parameter.
    "objc": Baseline(
        "ObjectiveC",
        "interface implementation protocol method class function typedef struct enum",
        "property field macro",
        r"(interface|implementation):@\w+ \w+ ?\(|typedef:(.*\(\^|\};)",
        attributes=r"(NS|CF|API)_[A-Z_]+$|(i|tv|mac|watch)os$",
    ),
    "zig": Baseline("Zig", "keyword", regex="(fn)"),
    "dart": Baseline(
        "Dart",
        "keyword",
        regex="(class|mixin|enum|void|get|Future<[a-zA-Z]*>)",
        mistaken=r"keyword:.* (Function[(<]|operator )",
    ),
    # Ctags names a domain after its schema.
    "sql": Baseline(
        "SQL",
        "function procedure package table view trigger index domain",
        "field",
        r"field:.*\(LIKE |domain:.* DOMAIN \w+\.",
    ),
    "protobuf": Baseline("Protobuf", "message enum service rpc", "field enumerator"),
    "graphql": Baseline("GraphQL", "keyword", regex="(type|interface|enum|input|union|query|mutation|fragment)"),
    "terraform": Baseline("Terraform", "keyword", regex='(resource|data|variable|output|module)( "[^"]*")?'),
}
EMBEDDED = {"vue": "javascript", "svelte": "javascript", "astro": "typescript", "ipynb": "python"}
"""Ctags reads none of these, so it is given their code alone, line for line."""
ANONYMOUS = re.compile(r"__anon|[aA]nonymous(Function|Class|Object)|<lambda>|anonFunc|_$")
CODE_SCOPES = {"function", "func", "method", "member", "generator", "singletonMethod"}


class Tag(NamedTuple):
    name: str
    line: int
    kind: str
    is_code: bool


def ctags(baseline: Baseline, files: list[Path]) -> dict[str, set[Tag]]:
    options = [f"--language-force={baseline.language}"]
    if baseline.regex:
        name, group = '"?([A-Za-z_][A-Za-z0-9_]*)"?', baseline.regex.count("(") + 2
        line = rf"^[ \t]*([@a-z][][A-Za-z()]* +)*{baseline.regex} +{name} *([][(<:={{]|extends|implements|on |$)"
        rule = f"--regex-{baseline.language}=/{line}/\\{group}/k,keyword/"
        options = [f"--langdef={baseline.language}", rule, *options]
    command = ["ctags", "--options=NONE", *options, "--output-format=json", "--fields=+nKZ", "--sort=no", "-L", "-"]
    listed = subprocess.run(command, input="\n".join(map(str, files)), capture_output=True, text=True, check=True)
    tags: dict[str, set[Tag]] = {}
    for tag in map(json.loads, listed.stdout.splitlines()):
        is_code = tag.get("kind") in baseline.code.split()
        is_data = tag.get("kind") in baseline.data.split() and tag.get("scopeKind") not in CODE_SCOPES
        if (is_code or is_data) and not ANONYMOUS.match(tag["name"]) and not re.match(baseline.attributes, tag["name"]):
            tags.setdefault(tag["path"], set()).add(Tag(tag["name"], tag["line"], tag["kind"], is_code))
    return tags


def code_alone(ending: str, text: str) -> str:
    """A second, plain reading of such files, for projects that put tags and source strings on lines of their own."""
    lines, is_inside, is_code_cell = [], False, False
    for number, line in enumerate(text.split("\n")):
        if ending == "ipynb":
            is_code_cell = '"code"' in line if line.startswith('   "cell_type"') else is_code_cell
            opens, closes = is_code_cell and line == '   "source": [', line.startswith("   ]")
        else:
            opens = re.match(r"\s*<script\b[^>]*(?<!/)>\s*$", line) or (line == "---" and not number)
            closes = line.strip() in ("</script>", "---")
        code = line if is_inside and not closes else ""
        lines.append(json.loads(code.rstrip(",")).rstrip("\n") if code and ending == "ipynb" else code)
        is_inside = not closes if is_inside else bool(opens)
    return "\n".join(lines)


def embedded_tags(ending: str, files: list[Path], texts: list[str]) -> dict[str, set[Tag]]:
    with tempfile.TemporaryDirectory() as folder:
        copies = [Path(folder, str(number)) for number in range(len(files))]
        for copy, text in zip(copies, texts, strict=True):
            # Ctags passes over an object that has no name, which is all of a Vue component.
            copy.write_text(code_alone(ending, text).replace("export default {", "var _ = {"), "utf-8")
        tags = ctags(BASELINES[EMBEDDED[ending]], copies)
    return {str(path): tags.get(str(copy), set()) for path, copy in zip(files, copies, strict=True)}


def comparable(name: str) -> str:
    """`operator ==` and `operator==` are one name, and so are `M.f` and `f`, `size=` and `size`, `a:b:` and `a`."""
    name = name.replace(" ", "").strip("`'\"")
    if name.endswith(":"):
        return name.partition(":")[0]
    return (
        name.removeprefix("operator")
        if re.match(r"operator(?!\.)", name)
        else re.split(r"[.:]", name)[-1].strip("=~?!{[]'")
    )


def timed_parses(language: Language, files: list[Path], texts: list[str]) -> tuple[list[ParsedFile], str, float]:
    """The parses, their CPU time over that of bare tree-sitter, and the seconds that loading the language took."""
    module, _, function = language.grammar.partition(":")
    bare = None
    if not language.is_scanned:
        bare = tree_sitter.Parser(tree_sitter.Language(getattr(import_module(module), function)()))
    parser, parses, ours, theirs = Parser(BUILT_IN), [], 0.0, 0.0
    started = time.process_time()
    parser.parse("empty" + language.extensions[0], "")
    loading = time.process_time() - started
    # The two take turns, so that a busy machine slows both alike.
    for path, text in zip(files, texts, strict=True):
        started = time.process_time()
        if bare:
            bare.parse(text.encode())
        between = time.process_time()
        parses.append(parser.parse(path.name, text))
        ours, theirs = ours + time.process_time() - between, theirs + between - started
    for problem in parser.problems:
        print(problem)
    return parses, f"{ours / theirs:.1f}" if bare else "", loading


def compare(name: str, folder: Path, *, misses: bool, extras: bool) -> str:
    """One row of the table."""
    written_in = EMBEDDED.get(name, name)
    language = next(language for language in BUILT_IN if language.name == written_in.replace("cuda", "cpp"))
    endings = (".cu", ".cuh") if name == "cuda" else (*language.extensions, *[".h"] * (name in ("cpp", "objc")))
    endings = (f".{name}",) if name in EMBEDDED else endings
    files = sorted(path for path in folder.rglob("*") if path.name.endswith(endings) and path.is_file())
    texts = [decode(path.read_bytes()) for path in files]
    parses, ratio, loading = timed_parses(language, files, texts)
    tags = embedded_tags(name, files, texts) if name in EMBEDDED else ctags(BASELINES[name], files)
    total, found = Counter[bool](), Counter[bool]()
    for path, text, parsed in zip(files, texts, parses, strict=True):
        ours = {(comparable(definition.name), definition.line): definition.kind for definition in parsed.definitions}
        lines = text.split("\n")
        if name == "objc":
            # Ctags gives a method the line on which its header ends.
            methods = [found for found in parsed.definitions if found.kind == "method"]
            ours |= {(found.name, at): "method" for found in methods for at in range(found.line, found.last_line + 1)}
        for tag in sorted(theirs := tags.get(str(path), set()), key=lambda tag: tag.line):
            if re.match(BASELINES[written_in].mistaken, f"{tag.kind}:{lines[tag.line - 1]}"):
                continue
            total[tag.is_code] += 1
            if (comparable(tag.name), tag.line) in ours:
                found[tag.is_code] += 1
            elif misses:
                where = f"{path.relative_to(folder)}:{tag.line}"
                print(f"miss {tag.kind} {tag.name} {where}: {lines[tag.line - 1].strip()[:100]}")
        own = {(comparable(definition.name), definition.line) for definition in parsed.definitions}
        for word, line in sorted(own - {(comparable(tag.name), tag.line) for tag in theirs}) if extras else ():
            print(f"extra {ours[word, line]} {word} {path.relative_to(folder)}:{line}: {lines[line - 1].strip()[:100]}")
    shares = (
        f"{1000 * found[code] // total[code] / 10}% of {total[code]:,}" if total[code] else "" for code in (True, False)
    )
    cells = name, folder.name, len(files), *shares, "" if name in EMBEDDED else ratio, f"{loading * 1000:.0f}"
    return "| " + " | ".join(map(str, cells)) + " |"


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    arguments.add_argument("projects", nargs="+", metavar="LANGUAGE=FOLDER")
    arguments.add_argument("--misses", action="store_true", help="list the tags that were not found")
    arguments.add_argument("--extras", action="store_true", help="list the definitions that Ctags lacks")
    chosen = arguments.parse_args()
    print("| Language | Project | Files | Functions and types | Data | CPU over a bare parse | Load, ms |")
    print("|---" * 7 + "|")
    for project in chosen.projects:
        name, _, folder = project.partition("=")
        print(compare(name, Path(folder).expanduser(), misses=chosen.misses, extras=chosen.extras), flush=True)


if __name__ == "__main__":
    main()
