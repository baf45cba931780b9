"""What the names and expressions of JavaScript and TypeScript stand for."""

from collections.abc import Sequence
from dataclasses import replace

from tree_sitter import Node

from grepmux.index.resolution import inference
from grepmux.index.resolution.languages.ecmascript.annotations import EcmaScriptAnnotations
from grepmux.index.resolution.languages.ecmascript.declarations import CLASSES, FIELDS, FUNCTIONS, LAMBDAS, PARAMETERS
from grepmux.index.resolution.languages.ecmascript.exports import EXPORTS, IMPORT_PARTS
from grepmux.index.resolution.languages.ecmascript.flow import passed_checks
from grepmux.index.resolution.model import (
    ANYTHING,
    PLAIN,
    UNKNOWN,
    Declaration,
    Foreign,
    Form,
    Instance,
    Kind,
    Meaning,
    Module,
    Values,
    container,
    either,
    is_known,
)
from grepmux.index.resolution.nodes import child, enclosing, first, has_token, last, parts, type_of
from grepmux.index.resolution.source_file import words, yielding

_LITERALS = words("string template_string number true false regex unary_expression update_expression")
_TRANSPARENT = words("parenthesized_expression non_null_expression satisfies_expression instantiation_expression")
_QUALIFIED = words("member_expression nested_identifier nested_type_identifier")
_PROMISES = ("Promise", "PromiseLike")
_CALLED_WITH_ELEMENT = words("forEach map flatMap filter find findIndex findLast some every sort then")
_HAS_OWN_THIS = (FUNCTIONS - {"arrow_function"}) | FIELDS | {"class_static_block"}


class EcmaScriptFile(EcmaScriptAnnotations):
    FAMILY = "ecmascript"
    IS_DYNAMIC = True
    CALLS = words("call_expression new_expression decorator jsx_opening_element jsx_self_closing_element")
    CONSTRUCTORS = words("constructor")
    FINAL_TYPES = words("Array ReadonlyArray tuple Map ReadonlyMap Set ReadonlySet Promise Error Date RegExp")
    CONTAINER_METHODS = yielding(
        itself="slice filter concat sort reverse splice",
        last="get pop shift find findLast at",
        all_first="keys",
        all_last="values",
    )

    def meaning(self, name: Node) -> Meaning:
        parent, text = name.parent, self.text(name)
        assert parent
        kind = parent.type
        if kind in _QUALIFIED and first(parent) != name:
            return inference.member_meaning(self._qualifier(first(parent)), text)
        if kind in IMPORT_PARTS:
            return Meaning(self.imported_by(parent))
        if name.type == "shorthand_property_identifier_pattern" or (kind == "pair_pattern" and first(parent) == name):
            if (found := self.declared(name)) and found.kind is Kind.IMPORT:
                return Meaning(found.imported)
            pattern = parent if kind == "object_pattern" else parent.parent or parent
            return inference.member_meaning(self.pattern_value(pattern), text)
        if kind == "pair" and first(parent) == name and parent.parent:
            return self._key(name, parent.parent)
        if name.type == "shorthand_property_identifier":
            key = self._key(name, parent)
            return replace(key, entities=[*self.lookup(text, name, "value"), *key.entities])
        if found := self.declared(name):
            return Meaning(found.imported)
        if name.type in ("property_identifier", "statement_identifier"):
            return Meaning([UNKNOWN] if kind == "jsx_attribute" else (), Form.KEY)
        if kind.startswith("jsx_") and kind != "jsx_expression" and text.islower():
            return Meaning()
        role = (
            "type" if name.type == "type_identifier" else "" if kind in (*_QUALIFIED, "export_statement") else "value"
        )
        return Meaning(self.lookup(text, name, role))

    def _qualifier(self, node: Node | None) -> Values:
        if self.text(node) in EXPORTS:
            return (Module(self.path, self.exported),)
        return self.value(node)

    def _key(self, name: Node, literal: Node) -> Meaning:
        expected = inference.member_meaning(self._expected(literal), self.text(name))
        own = self.declared(name)
        return Meaning([*(own.imported if own else ()), *expected.entities], Form.KEY)

    def meaning_in_string(self, string: Node, start: int, end: int) -> Meaning | None:
        holder = string.parent
        if holder is None or child(holder, "source") == string or self.loaded_source(holder.parent):
            return Meaning()
        is_whole = string.end_byte - string.start_byte == end - start + 2
        if is_whole and holder.type == "subscript_expression" and child(holder, "index") == string:
            return inference.member_meaning(self.value(child(holder, "object")), self.text(string)[1:-1])
        return None

    def _value(self, node: Node) -> Values:
        kind = node.type
        if kind in ("identifier", "shorthand_property_identifier"):
            role = "" if type_of(node.parent) == "nested_type_identifier" else "value"
            return self._narrowed(node) or inference.values_of(self.lookup(self.text(node), node, role))
        if kind in _QUALIFIED:
            receiver, name = self._qualifier(first(node)), self.text(last(node))
            if name == "prototype":
                return inference.objects_of(receiver)
            return self._narrowed(node) or inference.member_values(receiver, name)
        if kind in ("call_expression", "new_expression"):
            if source := self.loaded_source(node):
                return inference.values_of(self.required(source))
            return self._call(node)
        if kind in ("this", "super"):
            return self._this(node)
        if kind in _TRANSPARENT:
            return self.value(first(node))
        if kind in ("as_expression", "type_assertion"):
            written = last(node) if kind == "as_expression" else first(first(node))
            # `as const` and `as any` say nothing of the object.
            values = self.type(written) if len(parts(node)) > 1 else ANYTHING
            return values if is_known(values) else self.value(first(node) if kind == "as_expression" else last(node))
        if kind in ("assignment_expression", "augmented_assignment_expression", "sequence_expression"):
            return self.value(last(node))
        if kind == "await_expression":
            return inference.unwrapped(self.value(last(node)), _PROMISES)
        if kind == "ternary_expression":
            return either(map(self.value, parts(node)[1:]))
        if kind == "binary_expression":
            operator = self.text(child(node, "operator"))
            chosen = parts(node) if operator in ("||", "??") else parts(node)[-1:] if operator == "&&" else None
            return either(map(self.value, chosen)) if chosen else PLAIN
        if kind == "subscript_expression":
            whole, index = self.value(child(node, "object")), self.text(child(node, "index"))
            return inference.item(whole, int(index)) if index.isdecimal() else inference.type_argument(whole, -1)
        if kind == "array":
            elements = either((*map(self.value, parts(node)[:20]), self.later_elements(node)))
            return container("Array", elements or ANYTHING)
        if kind == "object":
            return (Instance(self.type_with_body(node), is_exact=True),)
        if kind == "class":
            return self.type_with_body(child(node, "body") or node).values
        if kind in ("null", "undefined"):
            return ()
        return self.function(node) if kind in LAMBDAS else PLAIN if kind in _LITERALS else ANYTHING

    def _call(self, node: Node) -> Values:
        callee, holder = self.value(child(node, "function", "constructor")), child(node, "arguments")
        types = self.types(child(node, "type_arguments"))
        if node.type == "new_expression" and len(callee) == 1 and isinstance(made := callee[0], Foreign):
            is_named = made.is_imported and made.name != "Proxy"
            return (Foreign(made.name, types, is_exact=True, is_plain=made.is_plain),) if is_named else ANYTHING
        return inference.call(callee, parts(holder) if type_of(holder) == "arguments" else (), self, types)

    def foreign_result(self, callee: Foreign, arguments: Sequence[Node], types: tuple[Values, ...]) -> Values:
        owner = callee.owner.name if callee.owner else ""
        if (owner, callee.name) in (("Array", "from"), ("Object", "keys"), ("Array", "map"), ("Array", "flatMap")):
            elements = (
                inference.item(self.value(arguments[0]), None)
                if callee.name == "from" and len(arguments) == 1
                else ANYTHING
            )
            return container("Array", elements)
        if callee.name in ("filter", "find") and arguments and (guarded := self._guarded_type(arguments[0])):
            return container("Array", guarded) if callee.name == "filter" else guarded
        result = super().foreign_result(callee, arguments, types)
        return either((result, *map(self.value, arguments))) if callee.name == "concat" else result

    def _narrowed(self, node: Node) -> Values:
        """The type that an `instanceof` or a type guard around this use asks for."""
        written = self.code[node.start_byte : node.end_byte]
        if written + b" instanceof " not in self.code and b"(" + written + b")" not in self.code:
            return ()
        for check in passed_checks(node):
            if (proven := self._proven_by(check, self.text(node))) and not self.is_reassigned(node, check.end_byte):
                return proven
        return ()

    def _proven_by(self, check: Node, subject: str) -> Values:
        if self.text(child(check, "operator")) == "instanceof" and self.text(child(check, "left")) == subject:
            return inference.objects_of(self.value(child(check, "right")))
        if check.type != "call_expression" or self.text(child(check, "arguments")) != f"({subject})":
            return ()
        proven = self._guarded_type(child(check, "function"))
        # A guard of a wider kind, such as `isObject`, leaves the subject's own type in force.
        is_class = all(isinstance(one, Instance) and one.type.node.type in CLASSES for one in proven)
        return proven if is_class else ()

    def _guarded_type(self, function: Node | None) -> Values:
        """What a type guard asserts. Nothing, if the function is none."""
        asserted = [(one.file, _asserted(one.node)) for one in inference.signatures(self.value(function), 1)]
        return either(file.type(node) for file, node in asserted) if all(node for _, node in asserted) else ()

    def _this(self, node: Node) -> Values:
        function = enclosing(node, _HAS_OWN_THIS)
        if function is None or function.parent is None:
            return ANYTHING
        own = first(child(function, "parameters"))
        if type_of(child(own, "pattern")) == "this":
            return self.type(child(own, "type"))
        holder, name = function.parent, child(function, "name")
        owner: Declaration | None = None
        if holder.type == "class_body":
            owner = self.type_with_body(holder)
        elif holder.type == "assignment_expression" and (member := child(child(holder, "left"), "property")):
            owner = found.owner if (found := self.declared(member)) else None
        elif name and (found := self.declared(name)) and found.kind is Kind.TYPE:
            owner = found
        elif (literal := holder.parent if holder.type == "pair" else holder) and literal.type == "object":
            # Whoever takes the object may call its methods on another.
            return (Instance(self.type_with_body(literal)), UNKNOWN)
        return self.super(owner) if node.type == "super" else self.this(owner, is_static=has_token(function, "static"))

    def super(self, owner: Declaration | None) -> Values:
        return super().super(owner)[:1]

    def callback_argument(self, function: Node, position: int) -> Values:
        holder = function.parent
        if holder and holder.type == "arguments" and position == 0:
            callee = self.value(child(holder.parent, "function"))
            if elements := self.element_for_callback(callee, _CALLED_WITH_ELEMENT):
                return elements
        return self.callback_parameter(self._expected(function), position)

    def _expected(self, node: Node) -> Values:
        """The type that is written for the place where an expression stands."""
        return self.remembered("expected", node.id, lambda: self._find_expected(node), ANYTHING)

    def _find_expected(self, node: Node) -> Values:
        holder = node.parent
        assert holder
        kind = holder.type
        if kind == "arguments":
            call, arguments = holder.parent, parts(holder)
            callee = self.value(child(call, "function", "constructor"))
            types = self.types(child(call, "type_arguments"))
            return inference.argument_type(callee, arguments.index(node), len(arguments), types)
        if kind == "variable_declarator" or kind in FIELDS or kind in PARAMETERS:
            return self.type(child(holder, "type"))
        if kind == "return_statement" or (kind == "arrow_function" and child(holder, "body") == node):
            function = enclosing(node, FUNCTIONS)
            if function and not child(function, "return_type"):
                return inference.call(self._expected(function), (), self) if function.type in LAMBDAS else ANYTHING
            return inference.unwrapped(self.type(child(function, "return_type")), _PROMISES)
        if kind == "pair" and holder.parent:
            return inference.member_values(self._expected(holder.parent), self.text(child(holder, "key")))
        if kind == "object":
            return inference.member_values(self._expected(holder), self.text(child(node, "name")))
        if kind in ("as_expression", "satisfies_expression"):
            return self.type(last(holder))
        if kind == "array":
            return inference.item(self._expected(holder), None)
        if kind == "assignment_expression" and self.language != "javascript":
            return self.value(child(holder, "left"))
        is_passed_on = kind in ("parenthesized_expression", "ternary_expression", "binary_expression")
        return self._expected(holder) if is_passed_on else ANYTHING


def _asserted(function: Node) -> Node | None:
    """The `T` of a function whose result is written `x is T`."""
    result = child(function, "return_type")
    predicate = first(result) if type_of(result) == "type_predicate_annotation" else result
    return child(predicate, "type") if type_of(predicate) == "type_predicate" else None
