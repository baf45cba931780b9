"""What plugins build on, pinned in public_surface.txt. A line there may be added, never changed or removed.

After an addition: raise `API_VERSION` if a release has the present one, and run `python -m tests.test_public_surface`.
"""

import inspect
from dataclasses import is_dataclass
from enum import Enum
from pathlib import Path

from grepmux import api, testing

PINNED = Path(__file__).with_name("public_surface.txt")


def parameters(label, function):
    """A line for each parameter, so that a new optional one at the end changes no other line."""
    for position, found in enumerate(p for p in inspect.signature(function).parameters.values() if p.name != "self"):
        place = position if found.kind in (found.POSITIONAL_ONLY, found.POSITIONAL_OR_KEYWORD) else found.kind.name
        yield f"{label}({place}: {found.name}{'' if found.default is found.empty else '=...'})"


def describe(label, thing):
    thing = inspect.unwrap(getattr(thing, "__func__", thing))
    yield f"{label} async" if inspect.iscoroutinefunction(thing) else label
    if inspect.isfunction(thing):
        yield from parameters(label, thing)
    elif inspect.isclass(thing) and thing.__module__.startswith("grepmux."):
        yield from (f"{label} is a {base.__name__}" for base in thing.__bases__ if base.__module__[:8] == "grepmux.")
        if issubclass(thing, Enum):
            yield from (f"{label}.{member.name} = {member.value}" for member in thing)
            return
        own_init = getattr(vars(thing).get("__init__"), "__module__", "").startswith("grepmux.")
        made_of_fields = is_dataclass(thing) or issubclass(thing, tuple)
        if made_of_fields or own_init:
            yield from parameters(label, thing)
        for name, member in vars(thing).items():
            if not name.startswith("_") and not (made_of_fields and name in inspect.get_annotations(thing)):
                yield from describe(f"{label}.{name}", member)


def surface():
    named = ((f"{m.__name__.removeprefix('grepmux.')}.{n}", getattr(m, n)) for m in (api, testing) for n in m.__all__)
    return {line for label, thing in named for line in describe(label, thing)}


def test_nothing_was_removed_or_changed():
    assert sorted(set(PINNED.read_text().splitlines()) - surface()) == []


def test_every_addition_is_pinned():
    assert sorted(surface() - set(PINNED.read_text().splitlines())) == [], "run `python -m tests.test_public_surface`"


def test_all_that_can_be_imported_is_declared():
    assert {name for name, thing in vars(api).items() if name[0] != "_" and not inspect.ismodule(thing)} == {
        *api.__all__
    }


if __name__ == "__main__":
    PINNED.write_text("".join(f"{line}\n" for line in sorted(surface())))
