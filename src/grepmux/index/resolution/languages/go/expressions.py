"""What Go's names and expressions stand for."""

from tree_sitter import Node

from grepmux.index.resolution import inference
from grepmux.index.resolution.languages.go.declarations import GoDeclarations
from grepmux.index.resolution.model import (
    ANYTHING,
    PLAIN,
    Declaration,
    Foreign,
    Form,
    Instance,
    Kind,
    Meaning,
    Values,
    either,
)
from grepmux.index.resolution.nodes import ancestors, child, first, last, parts, type_of
from grepmux.index.resolution.source_file import words


class GoFile(GoDeclarations):
    FAMILY = "go"
    CALLS = words("call_expression composite_literal type_conversion_expression")

    def meaning(self, name: Node) -> Meaning:
        parent, text = name.parent, self.text(name)
        assert parent
        if parent.type in ("selector_expression", "qualified_type") and first(parent) != name:
            return inference.member_meaning(self.value(first(parent)), text, arguments=self._arguments(parent))
        if found := self.declared(name):
            return Meaning([found])
        if name.type == "label_name" or parent.type in ("package_clause", "import_spec"):
            return Meaning()
        element = parent.parent
        if parent.type == "literal_element" and element and child(element, "key") == parent and element.parent:
            made = self.underlying(self._literal_type(element.parent))
            if not any(isinstance(one, Foreign) and one.name in ("map", "slice") for one in made):
                fields = inference.member_meaning(made, text).entities
                # A foreign or unknown type may be a map, whose keys are expressions.
                is_struct = all(isinstance(one, Instance) for one in made)
                keys = [] if is_struct else [one for one in self.lookup(text, name) if _may_be_key(one)]
                return Meaning([*fields, *keys], Form.KEY, is_guess=bool(keys))
        return Meaning(self.lookup(text, name))

    def _arguments(self, callee: Node) -> int | None:
        if type_of(callee.parent) != "call_expression" or child(callee.parent, "function") != callee:
            return None
        arguments = parts(child(callee.parent, "arguments"))
        is_method_expression = any(isinstance(one, Instance) and one.is_static for one in self.value(first(callee)))
        # The results of one call may fill several parameters.
        may_be_many = [argument.type for argument in arguments] == ["call_expression"]
        return None if may_be_many or is_method_expression else len(arguments)

    def _literal_type(self, literal: Node) -> Values:
        """The type of a `{...}`, which an inner one leaves to the outer."""
        holder = literal.parent
        if holder is None or holder.type == "composite_literal":
            return self.type(child(holder, "type"))
        is_key = child(holder.parent, "key") == holder
        outer = holder.parent.parent if holder.parent and holder.parent.type == "keyed_element" else holder.parent
        return (
            inference.type_argument(self.underlying(self._literal_type(outer)), 0 if is_key else -1)
            if outer
            else ANYTHING
        )

    def _value(self, node: Node) -> Values:
        kind = node.type
        if kind in ("identifier", "package_identifier", "type_identifier"):
            entities = self.lookup(self.text(node), node)
            return self._switched(entities[0], node) or inference.values_of(entities)
        if kind == "selector_expression":
            return inference.member_values(self.value(first(node)), self.text(child(node, "field")))
        if kind == "call_expression":
            return self._call(node)
        if kind in ("composite_literal", "type_assertion_expression", "type_conversion_expression"):
            return self._converted(node)
        if kind == "unary_expression":
            operand = self.value(child(node, "operand"))
            is_received = self.text(child(node, "operator")) == "<-"
            return inference.type_argument(self.underlying(operand), 0) if is_received else operand
        if kind in ("parenthesized_expression", "slice_expression"):
            return self.value(first(node))
        if kind in ("index_expression", "type_instantiation_expression"):
            whole = self.value(first(node))
            return whole if inference.signatures(whole, 0) else inference.type_argument(self.underlying(whole), -1)
        if kind == "binary_expression":
            sides = either(map(self.value, parts(node)))
            return tuple(one for one in sides if (one,) != PLAIN) or PLAIN
        if kind == "func_literal":
            return self.function(node)
        return PLAIN if kind.endswith("_literal") or kind == "iota" else ANYTHING

    def _switched(self, entity: object, use: Node) -> Values:
        """In a type switch, the variable has the type of the one case around it."""
        if not isinstance(entity, Declaration) or entity.node.type != "type_switch_statement":
            return ()
        case = next((around for around in ancestors(use) if around.parent == entity.node), None)
        written = case.children_by_field_name("type") if case else []
        return self.type(written[0]) if len(written) == 1 else ()

    def _converted(self, node: Node) -> Values:
        written = child(node, "type")
        if node.type == "type_conversion_expression" and type_of(written) == "generic_type":
            # The grammar cannot tell `f[T](x)` from a conversion.
            callee = self.value(child(written, "type"))
            if functions := [one for one in callee if not isinstance(one, Instance | Foreign)]:
                return inference.call(
                    tuple(functions), parts(node)[1:], self, self.types(child(written, "type_arguments"))
                )
        values = self.type(written)
        if node.type != "composite_literal":
            return values
        return tuple(
            Foreign(one.name, one.arguments, True, one.is_plain) if isinstance(one, Foreign) else one for one in values
        )

    def _call(self, node: Node) -> Values:
        function, arguments = child(node, "function"), parts(child(node, "arguments"))
        callee, text = self.value(function), self.text(function)
        if arguments and text in ("new", "make", "append") and isinstance(callee[0], Foreign):
            return self.value(arguments[0]) if text == "append" else self.type(arguments[0])
        if arguments and text in ("sync.OnceValue", "sync.OnceValues"):
            # These alone of their package hand back the program's own objects.
            return self.value(arguments[0])
        name = child(function, "field") or function
        if name and name.type in self.NAMES:
            entities = self.meaning(name).entities
            if any(isinstance(one, Declaration) and one.kind in (Kind.TYPE, Kind.TYPE_ALIAS) for one in entities):
                return inference.objects_of(entities)
        types = self.types(child(node, "type_arguments"))
        if type_of(function) == "index_expression":
            types = (self.type(last(function)),)
        return inference.call(callee, arguments, self, types)


def _may_be_key(entity: object) -> bool:
    return isinstance(entity, Declaration) and entity.kind is Kind.VARIABLE
