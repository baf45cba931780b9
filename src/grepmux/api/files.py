"""What a path says about its file: the language and the part it plays."""

import re
from enum import IntEnum
from functools import lru_cache

from grepmux.api.errors import BadInput, did_you_mean

# A language is its endings and whole file names. An ending may belong to several; the first is its main one.
_LANGUAGES = {
    "python": ".py .pyi .pyw",
    "javascript": ".js .jsx .mjs .cjs",
    "typescript": ".ts .tsx .mts .cts",
    "tsx": ".tsx",
    "go": ".go",
    "rust": ".rs",
    "java": ".java",
    "c": ".c .h",
    "cpp": ".cpp .cc .cxx .c++ .hpp .hh .hxx .h .h++ .inl .ipp .tpp .cppm .ixx .ino",
    "cuda": ".cu .cuh",
    "csharp": ".cs .csx",
    "php": ".php .phtml",
    "ruby": ".rb .rake .gemspec .ru rakefile gemfile",
    "swift": ".swift",
    "kotlin": ".kt .kts",
    "bash": ".sh .bash .zsh .ksh .bashrc .zshrc .profile .bash_profile",
    "scala": ".scala .sc .sbt",
    "lua": ".lua",
    "elixir": ".ex .exs",
    "erlang": ".erl .hrl",
    "haskell": ".hs .lhs",
    "ocaml": ".ml .mli",
    "clojure": ".clj .cljs .cljc",
    "dart": ".dart",
    "zig": ".zig",
    "perl": ".pl .pm",
    "r": ".r",
    "julia": ".jl",
    "objc": ".m .mm .h",
    "groovy": ".groovy .gradle",
    "powershell": ".ps1 .psm1",
    "sql": ".sql .psql .pgsql .ddl",
    "html": ".html .htm",
    "css": ".css .scss .sass .less",
    "vue": ".vue",
    "svelte": ".svelte",
    "astro": ".astro",
    "jupyter": ".ipynb",
    "json": ".json .jsonc .jsonl",
    "yaml": ".yaml .yml",
    "toml": ".toml",
    "xml": ".xml .xsd .xsl",
    "markdown": ".md .markdown .mdx .mdown .mkdn",
    "rst": ".rst",
    "text": ".txt",
    "protobuf": ".proto",
    "graphql": ".graphql .graphqls .gql",
    "terraform": ".tf .tfvars .hcl .tofu",
    "nix": ".nix",
    "make": ".mk makefile gnumakefile",
    "cmake": ".cmake cmakelists.txt",
    "docker": ".dockerfile dockerfile containerfile",
    "asciidoc": ".adoc .asciidoc",
    "asm": ".asm .s",
    "bazel": ".bazel .bzl",
    "coffeescript": ".coffee",
    "crystal": ".cr",
    "cython": ".pyx .pxd .pxi",
    "elisp": ".el",
    "elm": ".elm",
    "fish": ".fish",
    "fortran": ".f .f77 .f90 .f95 .f03",
    "fsharp": ".fs .fsi .fsx",
    "gdscript": ".gd",
    "lisp": ".lisp .lsp .scm .rkt",
    "matlab": ".m",
    "nim": ".nim .nims",
    "pascal": ".pas .dpr",
    "qml": ".qml",
    "solidity": ".sol",
    "tcl": ".tcl",
    "tex": ".tex .sty .bib",
    "thrift": ".thrift",
    "vb": ".vb",
    "verilog": ".v .vh .sv .svh",
    "vhdl": ".vhd .vhdl",
    "vim": ".vim",
}
# Most of ripgrep's `--type` names are a language's name or one of its endings. These are the others.
_ALIASES = {
    "golang": "go",
    "c#": "csharp",
    "c_sharp": "csharp",
    "f#": "fsharp",
    "shell": "bash",
    "objective-c": "objc",
    "objectivec": "objc",
    "objcpp": "objc",
    "notebook": "jupyter",
    "racket": "lisp",
    "ps": "powershell",
    "vimscript": "vim",
    "latex": "tex",
    "makefile": "make",
}
_ENDINGS = {name: frozenset(endings.split()) for name, endings in _LANGUAGES.items()}
_MAIN_LANGUAGE = {ending: name for name, endings in reversed(_ENDINGS.items()) for ending in endings}


def _ending(path: str) -> str:
    name = path.rpartition("/")[2].lower()
    return name if name in _MAIN_LANGUAGE else "." + name.rpartition(".")[2] if "." in name else ""


def language_of(path: str) -> str | None:
    """The main language of a file, by its name."""
    return _MAIN_LANGUAGE.get(_ending(path))


def language_named(word: str) -> str:
    """The canonical name for what a user typed: a name, an alias or an ending."""
    folded = word.strip().lower()
    found = folded if folded in _ENDINGS else _ALIASES.get(folded) or _MAIN_LANGUAGE.get("." + folded.lstrip("*."))
    if found is None:
        raise BadInput(f"Unknown language '{word}'. {did_you_mean(word, _ENDINGS)} Or filter with path: '*.ext'.")
    return found


def in_language(path: str, language: str) -> bool:
    """Whether the filter `language` (a canonical name) keeps this file."""
    return _ending(path) in _ENDINGS[language]


def endings_of(language: str) -> frozenset[str]:
    """The lower-case endings (with their dot) and whole file names of a canonical language."""
    return _ENDINGS[language]


class Category(IntEnum):
    """The part that a file plays, in the order in which replies show them."""

    SOURCE = 0
    TEST = 1
    DOCS = 2
    GENERATED = 3
    """Also what is vendored or installed."""


_INSTALLED = re.compile(
    r"(?:^|/)(?:node_modules|bower_components|jspm_packages|\.yarn|\.pnpm-store|site-packages|dist-packages|__pypackages__"
    r"|\.venv[^/]*|\.tox|\.nox|\.eggs|\.pixi|\.conda|\.terraform|\.dart_tool|\.pub-cache|Pods|Carthage/Checkouts"
    r"|\.build/checkouts|vendor/bundle|\.cargo/registry|pkg/mod/[^/]+\.[^/]+"
    # Python's own `venv` module is a project's code, so below the top the bare name is not enough.
    r"|venv[^/]*/(?:bin|lib|lib64|Lib|Scripts|include|share))(?:/|$)|^venv(?:/|$)"
)
_FOLDERS = {
    Category.GENERATED: "vendor vendored _vendor third_party dist generated __generated__ __snapshots__ "
    ".ipynb_checkpoints .next .nuxt .svelte-kit",
    Category.TEST: "test tests __tests__ spec specs testdata fixtures e2e __mocks__ unittests",
    Category.DOCS: "doc docs docs_src documentation example examples samples",
}
_FOLDER_CATEGORY = {name: category for category, names in _FOLDERS.items() for name in names.split()}
_GENERATED_NAME = r"[.-](?:min\.(?:js|css)|map|lock|lock\.(?:json|yaml)|pb\.\w+|generated\.\w+|snap)$|_pb2\w*\.pyi?$"
_TEST_NAME = r"^(?:tests?[_.-]|conftest\.py)|[_.-](?:tests?|spec|unittest)\.\w+$|[a-z0-9](?:Tests?|Spec)\.\w+$"
_DOCS_NAME = r"(?i:\.(?:md|mdx|markdown|rst|adoc)$|^(?:readme|changelog|changes|license|notice|authors)(?:\.txt)?$)"
_NAME_CATEGORY = re.compile(
    f"(?P<GENERATED>{_GENERATED_NAME}|^go\\.sum$)|(?P<TEST>{_TEST_NAME})|(?P<DOCS>{_DOCS_NAME})"
)


@lru_cache(maxsize=1 << 17)
def category_of(path: str) -> Category:
    """Source, test, docs or generated, by the conventions that most projects share."""
    folder, _, name = path.rpartition("/")
    by_folder = _folder_category(folder)
    found = _NAME_CATEGORY.search(name)
    return max(by_folder, Category[found.lastgroup]) if found and found.lastgroup else by_folder


def is_installed(path: str) -> bool:
    """Whether a file lies in a dependency that a package manager put there, such as `.venv` or `node_modules`."""
    return _is_installed_folder(path.rpartition("/")[0])


@lru_cache(maxsize=1 << 14)
def _is_installed_folder(folder: str) -> bool:
    return _INSTALLED.search(folder) is not None


@lru_cache(maxsize=1 << 14)
def _folder_category(folder: str) -> Category:
    if _is_installed_folder(folder):
        return Category.GENERATED
    parts = folder.lower().split("/")
    by_suffix = Category.TEST if any(part.endswith((".tests", ".test")) for part in parts) else Category.SOURCE
    return max(by_suffix, *(_FOLDER_CATEGORY.get(part, Category.SOURCE) for part in parts))
