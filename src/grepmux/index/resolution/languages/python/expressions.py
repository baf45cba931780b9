"""What Python's names and expressions stand for."""

from collections.abc import Sequence
from dataclasses import replace

from tree_sitter import Node

from grepmux.api import Category, category_of
from grepmux.index.resolution import inference
from grepmux.index.resolution.languages.python.annotations import PythonAnnotations
from grepmux.index.resolution.languages.python.declarations import PARAMETER_LISTS
from grepmux.index.resolution.languages.python.flow import is_true_at, reaching
from grepmux.index.resolution.languages.python.modules import find_module
from grepmux.index.resolution.layout import folders_above, joined
from grepmux.index.resolution.model import (
    ANYTHING,
    PLAIN,
    UNKNOWN,
    Declaration,
    Entity,
    Foreign,
    Form,
    Instance,
    Kind,
    Meaning,
    Values,
    container,
    either,
    is_known,
)
from grepmux.index.resolution.nodes import ancestors, child, enclosing, first, holds, last, parts, type_of
from grepmux.index.resolution.source_file import words, yielding

_LITERALS = words("string concatenated_string integer float true false not_operator comparison_operator")
_SEQUENCES = words("list set list_comprehension set_comprehension generator_expression")
_SAME_ELEMENTS = words("list set frozenset sorted reversed iter aiter deque")
_TAKE_AN_ATTRIBUTE = ("getattr", "hasattr", "setattr", "delattr", "patch.object")
_BETWEEN_TYPES = words("type type_parameter list tuple binary_operator")
_BY_SHAPE = words(
    "Iterable Iterator Generator AsyncIterable AsyncIterator Sized Container Collection Hashable Awaitable PathLike"
)
"""Any class with the right methods is an instance of these, so the test tells nothing of its other methods."""
_TAKE_A_DEFAULT = words("get pop setdefault next")
_STAND_INS = ("Mock", "Proxy", "LazyObject")
"""Foreign classes whose objects pass for those of any other."""


class PythonFile(PythonAnnotations):
    FAMILY = "python"
    IS_DYNAMIC = True
    CALLS = words("call decorator")
    CONSTRUCTORS = words("__init__ __new__ __post_init__")
    FINAL_TYPES = words("str bytes int float bool list dict set frozenset tuple Path")
    ROOT_TYPES = words("BaseException Exception Enum IntEnum NamedTuple Iterable Iterator AsyncIterable AsyncIterator")
    CONTAINER_METHODS = yielding(
        itself="copy",
        first="send asend __next__ __anext__",
        last="get pop popleft setdefault",
        all_first="keys",
        all_last="values",
        pairs="items",
    )

    def meaning(self, name: Node) -> Meaning:
        parent, text = name.parent, self.text(name)
        assert parent
        if parent.type == "attribute" and child(parent, "attribute") == name:
            return inference.member_meaning(self.value(child(parent, "object")), text)
        if parent.type == "member_type" and first(parent) != name:
            return inference.member_meaning(self.value(first(first(parent))), text)
        if parent.type in ("keyword_argument", "keyword_pattern") and first(parent) == name:
            return self._keyword(text, parent)
        if found := self.declared(name):
            return Meaning(self._fixtures(name, found.scope) or found.imported)
        if parent.type == "dotted_name":
            return self._in_dotted_name(name, parent)
        return Meaning(self.lookup(text, name))

    def _keyword(self, text: str, argument: Node) -> Meaning:
        call = argument.parent and argument.parent.parent
        callee = self.value(child(call, "function"))
        named: list[Entity] = [
            parameter
            for function in inference.signatures(callee, 0)
            for parameter in function.file.declared_in(function.node, text)
            if type_of(parameter.node.parent) in PARAMETER_LISTS
        ]
        if not named and callee and all(isinstance(value, Instance) and value.is_static for value in callee):
            # A dataclass or a model takes its fields as keywords.
            named = list(inference.member_meaning(callee, text).entities)
            named = [one for one in named if not (isinstance(one, Declaration) and one.kind is Kind.FUNCTION)]
        return Meaning(named or [UNKNOWN], Form.KEY)

    def _in_dotted_name(self, name: Node, dotted: Node) -> Meaning:
        names = [self.text(part) for part in parts(dotted) if part.start_byte <= name.start_byte]
        statement = enclosing(name, ("import_statement", "import_from_statement", "future_import_statement"))
        if statement is None:
            return self.dotted(names, name)
        if source := child(statement, "module_name"):
            if not holds(source, name):
                return Meaning(self.imported_by(statement, names[-1]))
            names[0] = self.text(first(source, "import_prefix")) + names[0]
        return Meaning(find_module(self.project, self.path, ".".join(names)))

    def meaning_in_string(self, string: Node, start: int, end: int) -> Meaning | None:
        statement = enclosing(string, ("type", "assignment", "augmented_assignment", "call", "block"))
        callee, arguments = self.text(child(statement, "function")), parts(child(statement, "arguments"))
        if callee.endswith(_TAKE_AN_ATTRIBUTE) and arguments[1:2] == [string]:
            found = inference.member_meaning(self.value(arguments[0]), self.code[start:end].decode("utf-8", "replace"))
            return replace(found, is_guess=True)
        is_listed = self.text(child(statement, "left") or child(child(statement, "function"), "object")) == "__all__"
        if not is_listed and not self._is_quoted_type(string, statement):
            return None
        written = self.code[string.start_byte : end].decode("utf-8", "replace")
        for mark in "\"'[,| ":
            written = written.rpartition(mark)[2]
        return self.dotted(written.split("."), string)

    def _is_quoted_type(self, string: Node, statement: Node | None) -> bool:
        brackets = next((around for around in ancestors(string) if around.type not in _BETWEEN_TYPES), None)
        if brackets and brackets.type in ("subscript", "generic_type"):
            generic = self.text(first(brackets)).rpartition(".")[2]
            if generic == "Literal":
                return False
            is_type = (
                generic in self.FINAL_TYPES or generic == "type" or (generic[:1].isupper() and not generic.isupper())
            )
            return is_type or type_of(statement) == "type"
        if type_of(statement) == "call" and brackets:
            is_bound = self.text(child(brackets, "name")) == "bound"
            return is_bound or (self.text(child(statement, "function")).endswith("cast") and first(brackets) == string)
        return type_of(statement) == "type" or self.text(child(statement, "type")).endswith("TypeAlias")

    def _value(self, node: Node) -> Values:
        kind = node.type
        if kind == "identifier":
            return self._narrowed(node) or self._named(node)
        if kind == "attribute":
            receiver, name = self.value(child(node, "object")), self.text(child(node, "attribute"))
            if name == "__dict__":
                return container("dict", PLAIN, ANYTHING)
            if name == "__class__":
                return self.classes_of(receiver)
            return self._narrowed(node) or inference.member_values(receiver, name)
        if kind == "call":
            return self._call(node)
        if kind in _LITERALS:
            return PLAIN
        if kind == "none":
            return ()
        if kind in ("parenthesized_expression", "assignment", "named_expression"):
            return self.value(last(node))
        if kind == "yield":
            # What a generator is sent is its second type argument.
            return inference.type_argument(self.type(child(self.scope_around(node), "return_type")), 1)
        if kind == "await":
            return inference.unwrapped(self.value(last(node)), ("Awaitable", "Future", "Task"))
        if kind in ("conditional_expression", "boolean_operator"):
            return either(map(self.value, (parts(node)[0], parts(node)[-1])))
        if kind in ("tuple", "expression_list") and not parts(node, "list_splat"):
            return container("tuple", *map(self.value, parts(node)[:20]))
        if kind in _SEQUENCES:
            items = [child(node, "body")] if child(node, "body") else parts(node)[:20]
            return container("list", either((*map(self.value, items), self.later_elements(node))) or ANYTHING)
        if kind in ("dictionary", "dictionary_comprehension"):
            # What is stored later may be of any type.
            return container("dict", ANYTHING, ANYTHING)
        if kind == "subscript":
            return self._subscript(node)
        if kind == "binary_operator":
            return PLAIN if self.value(child(node, "left")) == PLAIN == self.value(child(node, "right")) else ANYTHING
        return self.function(node) if kind == "lambda" else ANYTHING

    def _named(self, name: Node) -> Values:
        entities = self.lookup(self.text(name), name)
        own = [one for one in entities if isinstance(one, Declaration) and one.file is self]
        if len(own) < 2 or len(own) < len(entities):
            return inference.values_of(entities)
        values = inference.values_of(reaching(own, name, self.scope_around(name)))
        typed = [one for one in own if one.is_typed]
        return values if is_known(values) or not typed else inference.values_of(typed)

    def _narrowed(self, node: Node) -> Values:
        """The type that an `isinstance` around this use asks for."""
        if b"isinstance(" not in self.code:
            return ()
        test = b"isinstance(" + self.code[node.start_byte : node.end_byte] + b","
        scope = self.scope_around(node)
        at = self.code.rfind(test, scope.start_byte, node.start_byte)
        call = self.node_at(at, at + len(test)) if at >= 0 else None
        if call is None or call.type != "call" or holds(call, node) or self.is_reassigned(node, at):
            return ()
        proven = self.type(last(child(call, "arguments"))) if is_true_at(call, node) else ()
        return () if any(isinstance(one, Foreign) and one.name in _BY_SHAPE for one in proven) else proven

    def _call(self, node: Node) -> Values:
        function, holder = child(node, "function"), child(node, "arguments")
        arguments = [holder] if holder and holder.type == "generator_expression" else parts(holder)
        if self.text(function) == "super":
            owner = enclosing(node, ("class_definition",))
            return self.super(self.class_at(owner) if owner else None)
        positional = [argument for argument in arguments if argument.type != "keyword_argument"]
        return inference.call(self.value(function), positional, self)

    def foreign_result(self, callee: Foreign, arguments: Sequence[Node], types: tuple[Values, ...]) -> Values:
        name = callee.name
        if name in _TAKE_A_DEFAULT and len(arguments) == 2:
            return either((self.foreign_result(callee, arguments[:1], types), self.value(arguments[1])))
        if callee.is_imported and arguments:
            if name == "cast":
                return self.type(arguments[0])
            if name in ("copy", "deepcopy", "replace", "closing", "aclosing") and not callee.is_plain:
                return self.value(arguments[0])
            if name == "type" and len(arguments) == 1:
                return self.classes_of(self.value(arguments[0]))
            if name in _SAME_ELEMENTS or name in ("tuple", "next", "enumerate"):
                elements = self.elements(self.value(arguments[0]))
                elements = container("tuple", PLAIN, elements) if name == "enumerate" else elements
                return elements if name == "next" else container("list", elements)
        if callee.is_imported and not callee.is_plain:
            is_class = name[:1].isupper() and not name.endswith(_STAND_INS)
            if is_class or name in self.FINAL_TYPES or name in ("defaultdict", "deque"):
                return (Foreign(name, is_exact=True),)
        return super().foreign_result(callee, arguments, types)

    def _subscript(self, node: Node) -> Values:
        whole, index = self.value(child(node, "value")), child(node, "subscript")
        if type_of(index) == "slice":
            is_tuple = any(isinstance(value, Foreign) and value.name == "tuple" for value in whole)
            return container("list", self.elements(whole)) if is_tuple else whole
        alternatives = []
        for value in inference.concrete(whole) or ANYTHING:
            if isinstance(value, Instance):
                alternatives.append((value,) if value.is_static else self._special((value,), "__getitem__"))
            elif isinstance(value, Foreign) and value.name == "tuple":
                alternatives.append(
                    inference.item((value,), int(text) if (text := self.text(index)).isdecimal() else None)
                )
            else:
                alternatives.append(inference.type_argument((value,), -1))
        return either(alternatives)

    def _special(self, values: Values, *methods: str) -> Values:
        """The result of the first of these methods that an object has."""
        found = (inference.call(inference.member_values(values, method), (), self) for method in methods)
        return next((result for result in found if result != ANYTHING), ANYTHING)

    def elements(self, values: Values) -> Values:
        return either(
            inference.item(self._special((value,), "__iter__", "__aiter__"), None)
            if isinstance(value, Instance)
            else inference.item((value,), None)
            for value in inference.concrete(values) or ANYTHING
        )

    def entered(self, values: Values) -> Values:
        return either(
            self._special((value,), "__enter__", "__aenter__")
            if isinstance(value, Instance)
            else inference.type_argument((value,), 0)
            for value in inference.concrete(values) or ANYTHING
        )

    def unannotated(self, name: Node, function: Node) -> Values:
        results = (fixture.file.result(fixture.node) for fixture in self._fixtures(name, function))
        return either(inference.unwrapped(result, ("Iterator", "Generator")) for result in results) or ANYTHING

    def _fixtures(self, name: Node, function: Node | None) -> list[Declaration]:
        """pytest passes a test or a fixture the fixtures that its parameters name."""
        if function is None or not holds(child(function, "parameters"), name):
            return []
        is_test = self.text(child(function, "name")).startswith("test") and category_of(self.path) is Category.TEST
        if not is_test and "fixture" not in self.decorators(function):
            return []
        word = self.text(name)
        shared = (joined(folder, "conftest.py") for folder in folders_above(self.path))
        for file in (self, *self.project.files(filter(self.project.layout.__contains__, shared), word)):
            if isinstance(file, PythonFile):
                found = [one for one in file.declarations(word) if "fixture" in file.decorators(one.node)]
                if found := [one for one in found if one.node != function]:
                    return found
        return []
