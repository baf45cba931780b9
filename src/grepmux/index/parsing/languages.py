"""The languages that ship with grepmux. Importing this loads no grammar."""

from dataclasses import replace
from pathlib import Path

from grepmux.api import Language

_QUERIES = Path(__file__).with_name("queries")

CPP_ONLY = (
    r"(?m)^[ \t]*(?:template\s*<|(?:inline )?namespace(?: [\w:]+)?\s*\{|class \w[\w ]*\s*[:{;]|using \w"
    r"|struct \w+ *(?:final *)?: *[A-Za-z]|enum class \w|Q_(?:OBJECT|GADGET)\b"
    r"|(?:public|private|protected):|#\s*include <[a-z_]+>)|\bstd::\w|\bconstexpr\b|^\w[\w *&]*\w::~?\w+\("
)
# The grammar takes `@OptIn(X::class) actual class A {}` for an expression, and reports no error.
_KOTLIN_ANNOTATION = r"(?<=\n)@[\w.]+\((?:[^()]|\([^()]*\)){0,2000}+\)(?=[ \t]*\r?\n)"
_OBJC_ONLY = r"(?m)^[ \t]*(?:@(?:interface|implementation|protocol|class|import)\b|#import\b|typedef NS_)"
# MATLAB's files end in `.m` too.
_NOT_MATLAB = _OBJC_ONLY + r"|^[ \t]*(?:#\s*(?:include|define|if)|//|/\*)"
# Qt's translations end in `.ts` too, and each would take the grammar seconds.
_NOT_XML = r"\A(?!\s*<(?:\?xml|!DOCTYPE)\b)"


def _language(name: str, extensions: str, queries: str = "", grammar: str = "") -> Language:
    stems = (queries or name).split()
    bindings = (_QUERIES / "bindings" / f"{stem}.scm" for stem in stems)
    return Language(
        name,
        tuple(extensions.split()),
        f"tree_sitter_{grammar or name + ':language'}",
        tuple(_QUERIES / f"{stem}.scm" for stem in stems),
        tuple(path for path in bindings if path.exists()),
    )


def _scanned(name: str, extensions: str) -> Language:
    return Language(name, tuple(extensions.split()), f"{__package__}.scanners.{name}:scan", (), is_scanned=True)


def _script(language: Language, interpreters: str, file_names: str = "") -> Language:
    shebang = rf"\A#!.*\b(?:{interpreters})\b"
    return replace(language, claims=(("", shebang),), file_names=tuple(file_names.split()))


BUILT_IN: tuple[Language, ...] = (
    _script(_language("python", ".py .pyi .pyw"), r"python[\d.]*", "SConstruct SConscript"),
    _script(_language("javascript", ".js .jsx .mjs .cjs", "javascript ecmascript jsx"), "node"),
    replace(
        _language("typescript", ".ts .mts .cts", "typescript ecmascript", "typescript:language_typescript"),
        claims=((".ts", _NOT_XML),),
    ),
    _language("tsx", ".tsx", "typescript ecmascript jsx", "typescript:language_tsx"),
    _language("go", ".go"),
    _language("rust", ".rs"),
    _language("java", ".java"),
    replace(_language("c", ".c .h"), preprocessor="c"),
    replace(
        _language("cpp", ".cc .cpp .cxx .c++ .hh .hpp .hxx .h++ .inl .ipp .tpp .cppm .ixx .ino .cu .cuh", "cpp c"),
        claims=((".h", CPP_ONLY),),
        preprocessor="c",
    ),
    replace(_language("csharp", ".cs .csx", grammar="c_sharp:language"), preprocessor="conditionals"),
    _script(_language("php", ".php .phtml", grammar="php:language_php"), "php"),
    _script(_language("ruby", ".rb .rake .gemspec .ru"), "ruby", "Rakefile Gemfile"),
    _language("swift", ".swift"),
    replace(_language("kotlin", ".kt .kts"), preprocessor="kotlin", hidden_decorators=_KOTLIN_ANNOTATION),
    _script(_language("bash", ".sh .bash"), "(?:ba|da|k)?sh", ".bashrc .bash_profile .profile"),
    _language("scala", ".scala .sc .sbt"),
    _script(_language("lua", ".lua"), r"lua(?:jit|[\d.]*)"),
    _language("elixir", ".ex .exs"),
    replace(
        _language("objc", ".m .mm", "objc c"), claims=((".h", _OBJC_ONLY), (".m", _NOT_MATLAB)), preprocessor="objc"
    ),
    _language("zig", ".zig"),
    _scanned("dart", ".dart"),
    _scanned("sql", ".sql .psql .pgsql .ddl"),
    _scanned("protobuf", ".proto"),
    _scanned("graphql", ".graphql .graphqls .gql"),
    _scanned("terraform", ".tf .tofu .hcl"),
)
