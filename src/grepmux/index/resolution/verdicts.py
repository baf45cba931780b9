"""Whether one occurrence of a name is a use of the wanted definitions. It is ruled out only on evidence."""

from collections.abc import Collection
from enum import IntEnum

from grepmux.index.resolution import inference
from grepmux.index.resolution.model import (
    UNKNOWN,
    Declaration,
    File,
    Foreign,
    Form,
    Instance,
    Kind,
    Meaning,
    Module,
    Value,
)

_EXTENSION_FAMILIES = ("c", "rust")
"""Other languages call their functions through bindings that no import shows."""


class Verdict(IntEnum):
    """A line gets the highest of its occurrences."""

    MENTION = 0
    OTHER = 1
    POSSIBLE = 2
    SURE = 3


def judge(meaning: Meaning, file: File, targets: Collection[Declaration], *, is_unique: bool = False) -> Verdict:
    """`is_unique` says that the repository defines the name nowhere but in `targets`."""
    declarations = [one for one in meaning.entities if isinstance(one, Declaration)]
    if meant := [one for one in declarations if one in targets]:
        has_rivals = any(one.kind is meant[0].kind and one not in targets for one in declarations)
        return Verdict.POSSIBLE if meaning.is_guess and (has_rivals or UNKNOWN in meaning.entities) else Verdict.SURE
    if (
        meaning.is_global
        and is_unique
        and all(not one.find_owner and one.file.family == file.family for one in targets)
    ):
        return Verdict.SURE
    return Verdict.POSSIBLE if any(_may_mean(meaning, file, target) for target in targets) else Verdict.OTHER


def _may_mean(meaning: Meaning, file: File, target: Declaration) -> bool:
    declarations = [one for one in meaning.entities if isinstance(one, Declaration)]
    if file.family != target.file.family:
        return target.file.family in _EXTENSION_FAMILIES and bool(meaning.entities) and not declarations
    if not file.can_reach(target, meaning):
        return False
    if file.is_dynamic and any(_holds(variable, target) for variable in declarations):
        return True
    is_unknown = UNKNOWN in meaning.entities
    if meaning.form is Form.KEY:
        is_field = target.kind is Kind.VARIABLE or (target.owner and target.file.is_interface(target.owner))
        return is_unknown and target.find_owner is not None and bool(is_field)
    if target.find_owner is None:
        # An object's attribute is no top-level name, but a module's is.
        may_be_module = not meaning.receiver or not all(isinstance(one, Instance) for one in meaning.receiver)
        return is_unknown and may_be_module and not _is_local(target)
    if meaning.form is Form.BARE:
        return is_unknown and target.kind is Kind.TYPE
    if not meaning.receiver:
        return is_unknown
    return any(_may_have(receiver, target, declarations) for receiver in meaning.receiver)


def _holds(variable: Declaration, target: Declaration) -> bool:
    """Whether a variable of the target's own name was given the target: `close = stream.close`."""
    if variable.kind is not Kind.VARIABLE or target.kind is Kind.VARIABLE or variable.is_typed:
        return False
    return any(
        value.type == target and value.is_static
        if isinstance(value, Instance)
        else getattr(value, "node", None) == target.node
        for value in variable.values
    )


def _is_local(target: Declaration) -> bool:
    scope = target.scope
    holder = scope and (scope.parent if "block" in scope.type else scope)
    return holder is not None and ("function" in holder.type or "method" in holder.type) and holder != target.node


def _may_have(receiver: Value, target: Declaration, found: list[Declaration]) -> bool:
    """Whether the object may be one whose member of this name is the target, though its type names another."""
    owner = target.owner
    if isinstance(receiver, Module):
        return owner is None and not found
    if isinstance(receiver, Foreign) and not receiver.may_be_anything:
        return owner is None or target.file.stands_for(owner, target, receiver)
    if not isinstance(receiver, Instance):
        return True
    own = [one for one, _ in inference.find_member(receiver, target.text) if isinstance(one, Declaration)]
    # Of a union, the code means the types that have the member.
    if not own and (not found or UNKNOWN in inference.lineage(receiver)):
        ancestry = inference.lineage(receiver)
        # Only a foreign base can account for a member that was not found.
        if UNKNOWN in ancestry or not any(isinstance(base, Foreign) for base in ancestry):
            return True
        if any(member != UNKNOWN for member, _ in inference.find_member(receiver, "__getattr__")):
            return True
    if receiver.is_exact or not receiver.type.file.has_subtypes(receiver.type) or owner == receiver.type:
        return False
    if owner is None:
        return receiver.type.file.is_interface(receiver.type)
    if found and not any(target.file.may_override(target, one) for one in found):
        return False
    return inference.may_be_subtype(owner, receiver.type) or inference.satisfies(owner, receiver.type)
