"""What Java's names and expressions stand for."""

from collections.abc import Sequence
from dataclasses import replace

from tree_sitter import Node

from grepmux.index.resolution import inference
from grepmux.index.resolution.languages.java import overloads
from grepmux.index.resolution.languages.java.declarations import BODIES, PLAIN_TYPES, JavaDeclarations
from grepmux.index.resolution.model import (
    ANYTHING,
    PLAIN,
    UNKNOWN,
    Declaration,
    Foreign,
    Form,
    Function,
    Instance,
    Kind,
    Meaning,
    Values,
    container,
    either,
)
from grepmux.index.resolution.nodes import ancestors, child, enclosing, first, last, parts, type_of
from grepmux.index.resolution.source_file import words, yielding

_OF_EVERY_OBJECT = words("toString equals hashCode clone finalize")
_CALLED_WITH_ELEMENT = words("forEach map flatMap filter anyMatch allMatch noneMatch removeIf ifPresent mapToInt peek")
_STRING: Values = (Foreign("String", is_exact=True, is_plain=True),)


class JavaFile(JavaDeclarations):
    FAMILY = "jvm"
    CALLS = words("method_invocation object_creation_expression method_reference")
    FINAL_TYPES = PLAIN_TYPES | words("array Class Optional")
    ROOT_TYPES = words("Iterable Iterator Cloneable Serializable Comparable Closeable AutoCloseable Runnable")
    CONTAINER_METHODS = yielding(
        itself="stream iterator filter sorted distinct limit skip findFirst findAny subList toList",
        last="get getFirst getLast getValue getOrDefault computeIfAbsent next poll peek pop take orElse orElseThrow",
        first="getKey",
        all_first="keySet",
        all_last="values",
        pairs="entrySet",
    )

    def meaning(self, name: Node) -> Meaning:
        parent, text = name.parent, self.text(name)
        assert parent
        kind, is_first = parent.type, first(parent) == name
        if kind == "method_invocation" and child(parent, "name") == name:
            return self._invoked(parent)
        if kind == "method_reference" and not is_first:
            return self._overloaded(inference.member_meaning(self._qualifier(first(parent)), text, "call"), None)
        if kind in ("field_access", "scoped_type_identifier") and not is_first:
            role = "value" if kind == "field_access" else "type"
            return self._with_constructors(name, inference.member_meaning(self._qualifier(first(parent)), text, role))
        if kind == "scoped_identifier" or kind in ("import_declaration", "package_declaration"):
            names = self.code[parent.start_byte : name.end_byte].decode("utf-8", "replace").split()[-1].split(".")
            if enclosing(name, ("import_declaration", "package_declaration")) or names[0].islower():
                return Meaning(self.dotted(names))
            if not is_first:
                return inference.member_meaning(self.value(first(parent)), text, "type")
        if found := self.declared(name):
            return Meaning([found])
        if kind in ("labeled_statement", "break_statement", "continue_statement"):
            return Meaning()
        if kind == "element_value_pair" and is_first:
            annotation = self.value(child(parent.parent and parent.parent.parent, "name"))
            return replace(inference.member_meaning(annotation, text, "call"), form=Form.MEMBER)
        if kind == "switch_label":
            subject = self.value(child(enclosing(name, ("switch_expression",)), "condition"))
            if not all(isinstance(one, Foreign) and one.is_plain for one in subject):
                constant = inference.member_meaning(subject, text, "value")
                known = [one for one in self.lookup(text, name, "value") if UNKNOWN in constant.entities]
                return replace(constant, entities=[*constant.entities, *known], is_guess=bool(known))
        is_type = name.type == "type_identifier" or (kind.endswith("annotation") and is_first)
        return self._with_constructors(name, Meaning(self.lookup(text, name, "type" if is_type else "value")))

    def _with_constructors(self, name: Node, meaning: Meaning) -> Meaning:
        """`new A()` is a use of the class and of one of its constructors."""
        around = next(
            (one for one in ancestors(name) if one.type not in ("generic_type", "scoped_type_identifier")), None
        )
        is_last = last(name.parent) == name or type_of(name.parent) != "scoped_type_identifier"
        if (
            not is_last
            or around is None
            or not (around.type == "object_creation_expression" or self.text(around).endswith("::new"))
        ):
            return meaning
        types = [one for one in meaning.entities if isinstance(one, Declaration) and one.kind is Kind.TYPE]
        found = [one for own in types for one in own.file.own_members(own, own.text) if one.kind is Kind.FUNCTION]
        if holder := child(around, "arguments"):
            found = overloads.chosen(found, parts(holder), self)
        return replace(meaning, entities=[*meaning.entities, *found], is_guess=len(found) > 1)

    def _invoked(self, call: Node) -> Meaning:
        def find() -> Meaning:
            text, arguments = self.text(child(call, "name")), parts(child(call, "arguments"))
            return self._overloaded(self._method(call, text, len(arguments)), arguments)

        return self.remembered("call", call.id, find, Meaning([UNKNOWN], Form.MEMBER, ANYTHING))

    def _method(self, call: Node, text: str, count: int) -> Meaning:
        if receiver := child(call, "object"):
            is_super = bool(parts(call, "super")) and receiver.type != "super"
            values = inference.objects_of(self.value(receiver)) if is_super else self._qualifier(receiver)
            return inference.member_meaning(values, text, "call", count)
        for body in (around for around in ancestors(call) if around.type in BODIES):
            found = inference.member_meaning(self.this(self.type_with_body(body)), text, "call", count)
            if any(isinstance(one, Declaration) for one in found.entities):
                return found
        imported = self.outside(text, call, "call")
        own = self.this(self.type_around(call)) if UNKNOWN in imported else ()
        return Meaning(imported, Form.MEMBER, own, arguments=count)

    def _overloaded(self, meaning: Meaning, arguments: Sequence[Node] | None) -> Meaning:
        methods = overloads.without_overridden([one for one in meaning.entities if isinstance(one, Declaration)])
        others = [one for one in meaning.entities if not isinstance(one, Declaration)]
        if arguments is not None:
            methods = overloads.chosen(methods, arguments, self)
        return replace(meaning, entities=[*methods, *others] or [UNKNOWN], is_guess=len(methods) > 1)

    def _qualifier(self, node: Node | None) -> Values:
        if node and node.type in ("type_identifier", "scoped_type_identifier"):
            return inference.values_of(self.meaning(last(node) or node).entities)
        return self.type(node) if type_of(node) in ("generic_type", "array_type") else self.value(node)

    def _value(self, node: Node) -> Values:
        kind = node.type
        if kind in ("identifier", "scoped_identifier"):
            return inference.values_of(self.meaning(last(node) or node).entities)
        if kind == "field_access":
            field = child(node, "field")
            if type_of(field) == "this":
                return inference.objects_of(self.value(first(node)))
            return inference.member_values(self.value(first(node)), self.text(field), "value")
        if kind == "method_invocation":
            return self._returned(node)
        if kind in ("this", "super"):
            owner = self.type_around(node)
            return self.this(owner) if kind == "this" else self.super(owner)[:1]
        if kind == "object_creation_expression":
            if body := first(node, "class_body"):
                return (Instance(self.type_with_body(body), is_exact=True),)
            made = self.type(child(node, "type"))
            return tuple(replace(one, is_exact=True) if isinstance(one, Instance | Foreign) else one for one in made)
        if kind == "cast_expression":
            return self.type(child(node, "type"))
        if kind == "array_creation_expression":
            return container("array", self.type(child(node, "type")))
        if kind == "array_access":
            return inference.item(self.value(child(node, "array")), None)
        if kind in ("parenthesized_expression", "assignment_expression"):
            return self.value(first(node))
        if kind == "ternary_expression":
            return either(map(self.value, parts(node)[1:]))
        if kind == "class_literal":
            return container("Class", self.type(first(node)))
        if kind == "string_literal" or (
            kind == "binary_expression" and first(node, "string_literal") and "+" in self.text(child(node, "operator"))
        ):
            return _STRING
        if kind == "null_literal":
            return ()
        return PLAIN if kind.endswith("_literal") or kind == "binary_expression" else ANYTHING

    def _callee(self, call: Node) -> Values:
        if call.type == "object_creation_expression":
            made = self.type(child(call, "type"))
            return tuple(replace(one, is_static=True) if isinstance(one, Instance) else one for one in made)
        meaning, text = self._invoked(call), self.text(child(call, "name"))
        if not meaning.receiver or not all(isinstance(one, Declaration) for one in meaning.entities):
            return inference.values_of(meaning.entities)
        nodes = [one.node for one in meaning.entities if isinstance(one, Declaration)]
        found = inference.member_values(meaning.receiver, text, "call")
        return tuple(one for one in found if not isinstance(one, Function) or one.node in nodes)

    def _returned(self, call: Node) -> Values:
        callee, entities = self._callee(call), self._invoked(call).entities
        if any(isinstance(one, Declaration) and one.kind is Kind.VARIABLE for one in entities):
            return callee
        if self.text(child(call, "name")) == "toString":
            return _STRING
        return inference.call(callee, parts(child(call, "arguments")), self, self.types(child(call, "type_arguments")))

    def lambda_parameter(self, function: Node, position: int) -> Values:
        holder = function.parent
        if holder is None or holder.type != "argument_list" or holder.parent is None:
            return self.callback_parameter(self.type(child(holder and holder.parent, "type")), position)
        if holder.parent.type not in self.CALLS:
            return ANYTHING
        callee, arguments = self._callee(holder.parent), parts(holder)
        if position == 0 and (elements := self.element_for_callback(callee, _CALLED_WITH_ELEMENT)):
            return elements
        expected = inference.argument_type(callee, arguments.index(function), len(arguments))
        if all(
            isinstance(one, Foreign) and one.name.endswith(("Consumer", "Function", "Predicate")) for one in expected
        ):
            return inference.type_argument(expected, position)
        return self.callback_parameter(expected, position)

    def when_called(self, value: Instance) -> Values:
        if value.is_static:
            found = [one.node for one in self.own_members(value.type, value.type.text) if one.kind is Kind.FUNCTION]
        else:
            found = [
                one for one in parts(child(value.type.node, "body"), "method_declaration") if not child(one, "body")
            ]
        return inference.substitute(either(map(self.function, found)), inference.environment_of(value))

    def looks_further(self, members: Sequence[Declaration]) -> bool:
        # A base may have other overloads.
        return members[0].node.type == "method_declaration"

    def may_override(self, member: Declaration, other: Declaration) -> bool:
        is_static = any("static" in one.file.text(first(one.node, "modifiers")).split() for one in (member, other))
        return member.kind is Kind.FUNCTION and not is_static and overloads.overrides(member, other)

    def parameters(self, function: Node) -> list[Node]:
        listed = child(function, "parameters")
        if function.type == "compact_constructor_declaration":
            listed = child(enclosing(function, ("record_declaration",)), "parameters")
        return parts(listed, "formal_parameter", "spread_parameter")

    def takes(self, function: Node, count: int) -> bool:
        parameters = self.parameters(function)
        is_variadic = bool(parameters) and parameters[-1].type == "spread_parameter"
        return count >= len(parameters) - 1 if is_variadic else count == len(parameters)

    def _result(self, function: Node) -> Values:
        return self.type(child(function, "type"))

    def stands_for(self, owner: Declaration, member: Declaration, foreign: Foreign) -> bool:
        if member.text in _OF_EVERY_OBJECT:
            return not foreign.is_exact and foreign.name not in self.FINAL_TYPES
        return member.kind is Kind.FUNCTION and super().stands_for(owner, member, foreign)

    def can_reach(self, target: Declaration, meaning: Meaning) -> bool:
        if target.file.language != "java":
            return True
        modifiers = first(target.node, "modifiers") or first(target.node.parent, "modifiers")
        is_hidden = target.file.path != self.path and "private" in target.file.text(modifiers).split()
        is_misused = meaning.arguments is not None and not target.file.fits(target, "call")
        return not is_hidden and not is_misused and super().can_reach(target, meaning)
