"""What Rust's names and expressions stand for, also among the tokens of a macro's arguments."""

import re
from collections.abc import Sequence
from dataclasses import replace

from tree_sitter import Node

from grepmux.index.resolution import inference
from grepmux.index.resolution.languages.rust.declarations import CONTAINERS, POINTERS, RustDeclarations, trait_of
from grepmux.index.resolution.languages.rust.modules import PATHS, PLAIN_TYPES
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
)
from grepmux.index.resolution.nodes import child, enclosing, first, last, parts, type_of
from grepmux.index.resolution.source_file import words, yielding

_TOKENS = words("token_tree token_repetition")
_KEEP_THE_TYPE = words("clone to_owned as_ref as_mut borrow borrow_mut")
_CALLED_WITH_ELEMENT = words(
    "map filter for_each any all find position filter_map flat_map and_then is_some_and retain take_while sort_by_key"
)


class RustFile(RustDeclarations):
    FAMILY = "rust"
    CALLS = words("call_expression struct_expression macro_invocation")
    CONTAINER_METHODS = yielding(
        itself="as_ref as_mut as_deref as_slice clone cloned copied iter iter_mut into_iter drain rev filter skip take "
        "peekable chain next peek find last first pop pop_front pop_back ok_or ok_or_else map_err lock read write",
        first="unwrap expect unwrap_or unwrap_or_else unwrap_or_default borrow borrow_mut",
        all_first="keys ok",
        all_last="values values_mut get get_mut",
        numbered="enumerate",
    )

    def meaning(self, name: Node) -> Meaning:
        parent, text = name.parent, self.text(name)
        assert parent
        kind = parent.type
        if kind in _TOKENS:
            return self._token_meaning(name)
        if kind == "field_expression" and child(parent, "field") == name:
            callee = parent.parent if type_of(parent.parent) == "generic_function" else parent
            call = callee.parent if callee and child(callee.parent, "function") == callee else None
            count = len(self._arguments(call)) if call else None
            return self._member(first(parent), text, "call" if call else "field", count)
        if (
            kind in ("field_initializer", "field_pattern", "shorthand_field_initializer")
            and first(parent, *self.NAMES) == name
        ):
            holder = parent.parent if kind == "field_pattern" else parent.parent and parent.parent.parent
            fields = inference.member_meaning(self.built(child(holder, "type", "name")), text, "field").entities
            return Meaning([*fields, *(self.lookup(text, name, "value") if kind.startswith("short") else ())], Form.KEY)
        if found := self.declared(name):
            return Meaning(found.imported)
        if kind in ("lifetime", "label", "type_binding", "attribute") and first(parent) == name:
            return Meaning(
                [UNKNOWN] if kind in ("type_binding", "attribute") else (),
                Form.KEY if kind == "type_binding" else Form.BARE,
            )
        path = parent if kind in PATHS and child(parent, "name") == name else name
        role, before = self._role(path), child(path, "path")
        if before and not enclosing(name, ("use_declaration",)):
            receiver = inference.concrete(self.as_qualifier(self.path_to(before, "type")))
            return _guessed(Meaning(self.path_to(path, role), Form.MEMBER, receiver))
        return Meaning(self.path_to(path, role))

    def is_name(self, node: Node, start: int, end: int) -> bool:
        # Among tokens, the grammar takes a method such as `char` or `default` for a keyword.
        is_token = type_of(node.parent) in _TOKENS and node.byte_range == (start, end)
        return is_token or super().is_name(node, start, end)

    def _member(self, receiver: Node | None, name: str, role: str, arguments: int | None = None) -> Meaning:
        found = _guessed(inference.member_meaning(self.value(receiver), name, role, arguments))
        return replace(found, form=Form.KEY) if role == "field" else found

    def _role(self, path: Node) -> str:
        holder = path.parent
        if "type" in path.type or (child(holder, "path") == path and type_of(holder) != "use_as_clause"):
            return "type"
        return "macro" if child(holder, "macro") == path else "" if type_of(holder).startswith("use_") else "value"

    def first_step(self, name: str, at: Node, role: str) -> list[Entity]:
        return list(self.self_type(at)) if name == "Self" else super().first_step(name, at, role)

    def meaning_in_string(self, string: Node, start: int, end: int) -> Meaning | None:
        is_formatted = type_of(string.parent) in _TOKENS and re.fullmatch(rb"\{\w+[}:]", self.code[start - 1 : end + 1])
        return Meaning(self.lookup(self.code[start:end].decode(), string, "value")) if is_formatted else None

    def _token_meaning(self, name: Node) -> Meaning:
        text, before, after = self.text(name), name.prev_sibling, self.text(name.next_sibling)[:2]
        mark, receiver = self.text(before), before and before.prev_sibling
        if mark == "." and receiver:
            role = "call" if after[:1] == "(" or after == "::" else "field"
            return self._member(receiver, text, role)
        role = "type" if after == "::" else "macro" if after == "!" else "" if text[:1].isupper() else "value"
        if mark == "::":
            is_named = receiver and self.text(receiver).lstrip("$").isidentifier()
            is_named = is_named and (type_of(receiver) != "metavariable" or self.text(receiver) == "$crate")
            holder = self._token_meaning(receiver).entities if receiver and is_named else [UNKNOWN]
            return _guessed(
                Meaning(self.step(holder, text, role), Form.MEMBER, inference.concrete(self.as_qualifier(holder)))
            )
        if after == ":":
            return Meaning([UNKNOWN], Form.KEY)
        return Meaning([UNKNOWN] if mark in ("fn", "struct", "enum") else self.first_step(text, name, role))

    def _token_value(self, token: Node) -> Values:
        """The expression that ends with this token."""
        before, text = token.prev_sibling, self.text(token)
        if text == "?":
            return inference.type_argument(self.value(before), 0)
        if text.isidentifier() and self.text(before) == "." and before:
            role = "call" if self.text(token.next_sibling)[:1] == "(" else "field"
            return inference.member_values(self.value(before.prev_sibling), text, role)
        if text.isidentifier():
            return self._unit_or(
                inference.values_of(self._token_meaning(token).entities),
                is_called=self.text(token.next_sibling)[:1] == "(",
            )
        if text[:1] == "[" and ".." not in text and self.text(before).isidentifier():
            return inference.type_argument(self.value(before), -1)
        if text.isdecimal() and before and before.type == ".":
            return self.positional_field(self.value(before.prev_sibling), int(text))
        if text[:1] == "(" and before and self.text(before).isidentifier():
            dot = before.prev_sibling
            receiver = dot.prev_sibling if dot and dot.type == "." else None
            return self._called(self.value(before), self.text(before), receiver, ())
        return ANYTHING

    def _value(self, node: Node) -> Values:
        kind = node.type
        if kind == "self":
            return self.self_type(node)
        if type_of(node.parent) in _TOKENS:
            return self._token_value(node)
        if kind.endswith("_literal"):
            return PLAIN
        if kind == "identifier" or kind in PATHS:
            before, is_called = child(node, "path"), type_of(node.parent) in ("call_expression", "generic_function")
            if before:
                holder = self.as_qualifier(self.path_to(before, "type"))
                found = inference.member_values(holder, self.text(child(node, "name")), "path")
                return self._unit_or(found, is_called=is_called)
            return self._unit_or(inference.values_of(self.path_to(node, "value")), is_called=is_called)
        if kind == "field_expression":
            receiver, name = self.value(first(node)), self.text(child(node, "field"))
            if name.isdecimal():
                return self.positional_field(receiver, int(name))
            return inference.member_values(
                receiver, name, "call" if child(node.parent, "function") == node else "field"
            )
        if kind == "call_expression":
            function = child(node, "function")
            types = self.types(child(function, "type_arguments"))
            function = child(function, "function") if types else function
            subject = first(function) if type_of(function) == "field_expression" else None
            return self._called(self.value(function), self.text(last(function)), subject, self._arguments(node), types)
        if kind == "struct_expression":
            return self.built(child(node, "name"))
        if kind in (
            "reference_expression",
            "parenthesized_expression",
            "await_expression",
            "unary_expression",
            "unsafe_block",
            "block",
            "else_clause",
            "expression_statement",
        ):
            return self.value(last(node))
        if kind == "try_expression":
            return inference.type_argument(self.value(first(node)), 0)
        if kind == "index_expression":
            is_range = type_of(last(node)) == "range_expression"
            return self.value(first(node)) if is_range else inference.type_argument(self.value(first(node)), -1)
        if kind == "type_cast_expression":
            return self.type(child(node, "type"))
        if kind == "tuple_expression":
            return container("tuple", *map(self.value, parts(node)))
        if kind == "if_expression":
            return either(map(self.value, parts(node)[1:]))
        if kind == "match_expression":
            return either(self.value(child(arm, "value")) for arm in parts(child(node, "body")))
        if kind == "macro_invocation":
            name = self.text(child(node, "macro"))
            return container("Vec", ANYTHING) if name == "vec" else PLAIN if name == "format" else ANYTHING
        if kind in ("return_expression", "break_expression", "continue_expression"):
            return ()
        return self.function(node) if kind == "closure_expression" else ANYTHING

    def _unit_or(self, values: Values, *, is_called: bool) -> Values:
        """A struct or a variant with no fields is a value by its name alone."""
        return tuple(
            replace(one, is_static=is_called) if isinstance(one, Instance) and one.is_static else one for one in values
        )

    def _arguments(self, call: Node) -> list[Node]:
        return [one for one in parts(child(call, "arguments")) if one.type != "attribute_item"]

    def _called(
        self,
        callee: Values,
        name: str,
        receiver: Node | None,
        arguments: Sequence[Node],
        types: tuple[Values, ...] = (),
    ) -> Values:
        if callee == ANYTHING and receiver and name in _KEEP_THE_TYPE:
            return self.value(receiver) if name in ("clone", "to_owned") else ANYTHING
        return inference.call(callee, arguments, self, types)

    def foreign_result(self, callee: Foreign, arguments: Sequence[Node], types: tuple[Values, ...]) -> Values:
        name, owner = callee.name, callee.owner or Foreign()
        given = self.value(arguments[0]) if arguments and callee.is_imported else ANYTHING
        if callee.is_imported and (name in ("Some", "Ok") or owner.name in CONTAINERS):
            return container(owner.name or "Option", given if name in ("Some", "Ok", "new") else ANYTHING)
        if callee.is_imported and owner.name in POINTERS:
            return given if name in ("new", "clone", "pin") else ANYTHING
        # These give whatever type is asked of them.
        if name in ("into", "try_into", "parse", "collect", "map", "and_then"):
            return container("Result", types[0]) if name == "parse" and types else ANYTHING
        if owner.name in PLAIN_TYPES:
            return PLAIN
        if owner.name.endswith("Map") and name in ("iter", "iter_mut", "into_iter", "drain"):
            return container("Vec", self.elements((owner,)))
        return super().foreign_result(callee, arguments, types)

    def elements(self, values: Values) -> Values:
        return either(
            container("tuple", *one.arguments)
            if isinstance(one, Foreign) and one.name.endswith("Map")
            else inference.item((one,), None)
            for one in values
        )

    def closure_parameter(self, closure: Node, position: int) -> Values:
        call = closure.parent.parent if closure.parent and closure.parent.type == "arguments" else None
        if call is None:
            return ANYTHING
        callee, arguments = self.value(child(call, "function")), self._arguments(call)
        if position == 0 and (elements := self.element_for_callback(callee, _CALLED_WITH_ELEMENT)):
            return elements
        return self.callback_parameter(
            inference.argument_type(callee, arguments.index(closure), len(arguments)), position
        )

    def parameters(self, function: Node) -> list[Node]:
        listed = [one for one in super().parameters(function) if one.type not in ("self_parameter", "attribute_item")]
        return [one for one in listed if type_of(child(one, "pattern")) != "self"]

    def parameter_type(self, function: Node, position: int) -> Values:
        listed = self.parameters(function)
        return self.type(child(listed[position], "type") or listed[position]) if position < len(listed) else ANYTHING

    def takes(self, function: Node, count: int) -> bool:
        return count == len(self.parameters(function))

    def _result(self, function: Node) -> Values:
        written = child(function, "return_type")
        return (
            self.value(child(function, "body"))
            if function.type == "closure_expression" and not written
            else self.type(written)
        )

    def can_reach(self, target: Declaration, meaning: Meaning) -> bool:
        if meaning.arguments is None:
            return True
        has_self = "self" in target.file.text(first(child(target.node, "parameters")))
        return has_self and super().can_reach(target, meaning)

    def may_override(self, member: Declaration, other: Declaration) -> bool:
        return trait_of(member) is not None

    def stands_for(self, owner: Declaration, member: Declaration, foreign: Foreign) -> bool:
        if self.is_interface(owner):
            # The trait may be implemented for the foreign type.
            return True
        trait = trait_of(member)
        is_named = foreign.name == self.text(trait).partition("<")[0].rpartition(":")[2]
        return trait is not None and (is_named or not foreign.is_exact)


def _guessed(meaning: Meaning) -> Meaning:
    """Several traits may give a type a method of one name."""
    methods = [
        one for one in meaning.entities if isinstance(one, Declaration) and one.kind is Kind.FUNCTION and trait_of(one)
    ]
    return replace(meaning, is_guess=len(methods) > 1)
