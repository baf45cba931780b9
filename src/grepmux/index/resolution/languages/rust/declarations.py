"""Rust's items, `impl` blocks, patterns and written types."""

from collections.abc import Iterator
from dataclasses import replace

from tree_sitter import Node

from grepmux.index.resolution import inference
from grepmux.index.resolution.languages.rust import crates
from grepmux.index.resolution.languages.rust.modules import PATHS, PLAIN_TYPES, RustModules
from grepmux.index.resolution.model import (
    ANYTHING,
    PLAIN,
    UNKNOWN,
    Declaration,
    Environment,
    File,
    Foreign,
    Instance,
    Kind,
    TypeVariable,
    Value,
    Values,
    container,
    either,
)
from grepmux.index.resolution.nodes import child, descendants, enclosing, first, holds, last, parts, type_of
from grepmux.index.resolution.source_file import words

_FUNCTIONS = words("function_item function_signature_item")
_TYPES = words("struct_item enum_item union_item trait_item")
_KINDS = {
    **dict.fromkeys(_FUNCTIONS | {"macro_definition"}, Kind.FUNCTION),
    **dict.fromkeys(_TYPES | {"enum_variant"}, Kind.TYPE),
    **dict.fromkeys(("type_item", "associated_type"), Kind.TYPE_ALIAS),
    **dict.fromkeys(("const_item", "static_item", "field_declaration", "const_parameter"), Kind.VARIABLE),
    "type_parameter": Kind.TYPE_PARAMETER,
    "mod_item": Kind.MODULE,
}
_BINDERS = words("let_declaration let_condition parameter for_expression match_arm")
POINTERS = words("Box Rc Arc Pin Cow Ref RefMut MutexGuard RwLockReadGuard RwLockWriteGuard ManuallyDrop Lazy LazyLock")
CONTAINERS = words(
    "Option Result Vec VecDeque HashMap BTreeMap HashSet BTreeSet BinaryHeap Mutex RwLock RefCell Cell Iter IntoIter"
)


class RustDeclarations(RustModules):
    NAMES = words("identifier type_identifier field_identifier shorthand_field_identifier")
    SCOPES = (_FUNCTIONS | _TYPES) | words(
        "block declaration_list closure_expression match_arm for_expression if_expression while_expression "
        "impl_item type_item"
    )

    def _declare(self, name: Node) -> Declaration | None:
        node = name.parent
        assert node
        if node.type not in _KINDS or child(node, "name") != name:
            return self.declare_import(name) or self._bound(name)
        found = Declaration(self, name, _KINDS[node.type], node, self.scope_around(node))
        if found.kind is Kind.MODULE:
            found.infer = lambda: inference.values_of(self.module_of(node))
        elif found.kind is Kind.TYPE_PARAMETER or node.type == "associated_type":
            found.infer = lambda: self._bounds(found)
        elif found.kind in (Kind.VARIABLE, Kind.TYPE_ALIAS):
            found.infer = lambda: self.type(child(node, "type"))
        holder = node.parent and node.parent.parent
        if holder and found.kind is not Kind.TYPE_PARAMETER and holder.type in (*_TYPES, "impl_item", "enum_variant"):
            found.scope, found.find_owner = None, lambda: self.owner_of(holder)
        return found

    def _bounds(self, parameter: Declaration) -> Values:
        clauses = parts(first(parameter.scope, "where_clause"))
        holders = [parameter.node, *(one for one in clauses if self.text(child(one, "left")) == parameter.text)]
        return self._traits([bound for holder in holders for bound in parts(child(holder, "bounds"))]) or ANYTHING

    def _traits(self, written: list[Node]) -> Values:
        """A foreign trait may be implemented by one of the repository's types."""
        values = either(self.type(one) for one in written if one.type not in ("lifetime", "removed_trait_bound"))
        return tuple(replace(one, is_exact=False) if isinstance(one, Foreign) else one for one in values)

    def owner_of(self, holder: Node) -> Declaration | None:
        if holder.type == "impl_item":
            return next((one.type for one in self.type(child(holder, "type")) if isinstance(one, Instance)), None)
        name = child(holder, "name")
        return self.declared(name) if name else None

    def _bound(self, name: Node) -> Declaration | None:
        """A variable in a pattern. A name with a capital is a constant or a variant."""
        if name.type not in ("identifier", "shorthand_field_identifier") or self.text(name)[:1].isupper():
            return None
        node = name
        while node.parent and node.parent.type.endswith("_pattern"):
            if node in (child(node.parent, "type"), child(node.parent, "condition")):
                return None
            node = node.parent
        holder = node.parent
        if holder is None or not (
            holder.type == "closure_parameters" or (holder.type in _BINDERS and child(holder, "pattern") == node)
        ):
            return None
        start = (
            (child(holder, "value") or holder).end_byte
            if holder.type not in ("match_arm", "closure_parameters")
            else name.end_byte
        )
        return Declaration(
            self,
            name,
            Kind.VARIABLE,
            holder,
            self.scope_around(node),
            lambda: self.pattern_value(name),
            holds_from=start,
        )

    def pattern_value(self, node: Node) -> Values:
        """What a pattern, or a name in one, is given."""
        holder = node.parent
        assert holder
        kind = holder.type
        if kind in ("let_declaration", "let_condition", "parameter"):
            written = self.type(child(holder, "type"))
            return written if written != ANYTHING else self.value(child(holder, "value"))
        if kind == "for_expression":
            return self.elements(self.value(child(holder, "value")))
        if kind == "match_arm":
            return self.value(child(holder.parent and holder.parent.parent, "value"))
        if kind == "closure_parameters" and holder.parent:
            return self.closure_parameter(holder.parent, parts(holder).index(node))
        if kind == "field_pattern":
            return inference.member_values(
                self.built(child(holder.parent, "type")), self.text(child(holder, "name")), "field"
            )
        before = [part for part in holder.children if part.type == "," and part.start_byte < node.start_byte]
        if kind in ("tuple_pattern", "tuple_struct_pattern") and first(holder, "remaining_field_pattern"):
            return ANYTHING
        if kind == "tuple_struct_pattern":
            wrapper = self.text(child(holder, "type"))
            if wrapper in ("Some", "Ok", "Err"):
                return inference.type_argument(self.pattern_value(holder), wrapper == "Err")
            subjects = [one for one in self.pattern_value(holder) if isinstance(one, Instance)]
            field = self.positional_field(self.built(child(holder, "type")), len(before))
            return inference.substitute(field, inference.environment_of(subjects[0])) if subjects else field
        if kind in ("tuple_pattern", "slice_pattern"):
            return inference.item(self.pattern_value(holder), len(before))
        return self.pattern_value(holder)

    def built(self, path: Node | None) -> Values:
        """The struct or the variant that a literal or a pattern names."""
        if path is None or self.text(path) == "Self" or path.type.startswith("generic"):
            return self.type(path)
        return inference.objects_of(self.path_to(path, "type"))

    def positional_field(self, values: Values, position: int) -> Values:
        found = []
        for one in inference.concrete(values):
            body = child(one.type.node, "body") if isinstance(one, Instance) else None
            written = body.children_by_field_name("type") if body else []
            if isinstance(one, Instance) and position < len(written):
                found.append(inference.substitute(one.type.file.type(written[position]), inference.environment_of(one)))
            else:
                found.append(
                    inference.item((one,), position) if isinstance(one, Foreign) and one.name == "tuple" else ANYTHING
                )
        return either(found)

    def fits(self, declaration: Declaration, role: str) -> bool:
        node, is_macro = declaration.node.type, declaration.node.type == "macro_definition"
        if role in ("field", "call", "path"):
            return (node == "field_declaration") == (role == "field")
        if role == "type":
            return declaration.kind not in (Kind.FUNCTION, Kind.VARIABLE)
        return not role or (is_macro == (role == "macro") and declaration.kind is not Kind.MODULE)

    def _type(self, node: Node) -> Values:
        kind = node.type
        if self.text(node) == "Self":
            return self.self_type(node)
        if kind in ("type_identifier", "identifier", "generic_type", "generic_type_with_turbofish") or kind in PATHS:
            listed = [one for one in parts(child(node, "type_arguments")) if one.type != "lifetime"]
            arguments = tuple(self.type(child(one, "type") if one.type == "type_binding" else one) for one in listed)
            return either(
                map(_seen_through, inference.objects_of(self.path_to(child(node, "type") or node, "type"), arguments))
            )
        if kind in ("reference_type", "pointer_type", "bracketed_type", "higher_ranked_trait_bound"):
            return self.type(last(node))
        if kind == "qualified_type":
            return self.type(child(node, "type"))
        if kind in ("dynamic_type", "abstract_type", "bounded_type"):
            return self._traits(parts(node))
        if kind == "array_type":
            return container("Vec", self.type(child(node, "element")))
        if kind == "tuple_type":
            return container("tuple", *self.types(node))
        return self.function(node) if kind == "function_type" else PLAIN if kind == "primitive_type" else ANYTHING

    def self_type(self, node: Node) -> Values:
        holder = enclosing(node, _TYPES | {"impl_item"})
        if holder is None or holder.type != "impl_item":
            return self.this(self.owner_of(holder) if holder else None)
        return ANYTHING if holds(child(holder, "type"), node) else self.type(child(holder, "type"))

    def _files_naming(self, owner: Declaration, holding: str) -> Iterator[File]:
        paths = crates.crate_files(self.project, self.path)
        others = (path for path in paths if path != self.path and owner.text in self.project.read(path).text)
        return self.project.files(others, holding)

    def own_members(self, owner: Declaration, name: str) -> list[Declaration]:
        def search() -> list[Declaration]:
            found = [one for one in self.declarations(name) if one.owner == owner]
            if not self.is_interface(owner) and not any(
                one.kind is not Kind.VARIABLE and not trait_of(one) for one in found
            ):
                files = self._files_naming(owner, f"fn {name}" if name.islower() else name)
                found += (one for file in files for one in file.declarations(name) if one.owner == owner)
            # A type's own method hides those of its traits.
            is_hiding = any(one.kind is Kind.FUNCTION and not trait_of(one) for one in found)
            return [one for one in found if not (is_hiding and trait_of(one))]

        return self.remembered("members", (owner.key, name), search, [])

    def member_environment(self, member: Declaration, holder: Instance) -> Environment:
        block = member.node.parent and member.node.parent.parent
        if type_of(block) != "impl_item":
            return super().member_environment(member, holder)
        written = [one.arguments for one in self.type(child(block, "type")) if isinstance(one, Instance)]
        pairs = zip(written[0] if written else (), holder.arguments, strict=False)
        return {one.parameter: given for values, given in pairs for one in values if isinstance(one, TypeVariable)}

    def _bases(self, declaration: Declaration) -> Values:
        if self.is_interface(declaration):
            return self._traits(parts(child(declaration.node, "bounds")))
        if declaration.node.type == "enum_variant":
            return (Instance(declaration.owner),) if declaration.owner else ()
        found = []
        for file in (self, *self._files_naming(declaration, " for ")):
            for block in {enclosing(name, ("impl_item", "declaration_list")) for name in file.names(declaration.text)}:
                trait = child(block, "trait")
                if block and trait and isinstance(file, RustDeclarations) and file.owner_of(block) == declaration:
                    aliases = [
                        one for one in descendants(child(block, "body"), ("function_item",)) if one.type == "type_item"
                    ]
                    is_deref = file.text(trait).endswith("Deref") and aliases
                    found.append((block.start_byte, file.type(child(aliases[0], "type") if is_deref else trait)))
        return tuple(
            one
            for _, values in sorted(found, key=lambda pair: pair[0])
            for one in values
            if not isinstance(one, Foreign)
        )

    def is_interface(self, declaration: Declaration) -> bool:
        return declaration.node.type == "trait_item"

    def has_subtypes(self, declaration: Declaration) -> bool:
        return self.is_interface(declaration)

    def subtype_at(self, name: Node) -> Declaration | None:
        block = enclosing(name, ("impl_item",))
        return self.owner_of(block) if block and holds(child(block, "trait"), name) else super().subtype_at(name)

    def elements(self, values: Values) -> Values:
        raise NotImplementedError

    def closure_parameter(self, closure: Node, position: int) -> Values:
        raise NotImplementedError


def trait_of(member: Declaration) -> Node | None:
    """The trait that is written on the `impl` around a member."""
    return child(member.node.parent and member.node.parent.parent, "trait")


def _seen_through(value: Value) -> Values:
    """A smart pointer has the methods of what it holds, and any foreign generic type may be one."""
    if not isinstance(value, Foreign):
        return (value,)
    if value.name in POINTERS:
        return value.arguments[0] if value.arguments else ANYTHING
    if value.arguments and value.name not in CONTAINERS and not value.name.endswith("Iterator"):
        return (UNKNOWN,)
    return (replace(value, is_exact=True, is_plain=value.name in PLAIN_TYPES),)
