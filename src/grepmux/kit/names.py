"""Whether a definition is the one that a qualified name means."""

import re
from collections.abc import Sequence
from enum import IntEnum

from grepmux.api import Query, language_of

# In these languages a file's name is no part of the names that it defines.
_FILE_IS_NO_MODULE = frozenset({"java", "kotlin", "scala", "csharp", "go", "swift", "php"})
FOLDERS_OWN_FILE = frozenset({"__init__", "index", "mod", "lib"})
_SOURCE_ROOTS = frozenset({"src", "lib", "source", "sources", "include", "java", "kotlin", "scala", "site_packages"})
_GO_MAJOR_VERSION = re.compile(r"v\d+")


class Fit(IntEnum):
    """How well a definition fits a qualifier. Of several definitions, those with the best fit are meant."""

    NONE = 0
    PLAUSIBLE = 1
    """Nothing contradicts the qualifier, but its first names cannot be checked: they may lie above the root."""
    EXACT = 2


def is_qualified(query: Query, symbol: str | None, path: str, package: str = "") -> bool:
    """Whether a definition can be meant by the names before the last."""
    return qualifier_fit(query, symbol, path, package) is not Fit.NONE


def qualifier_fit(query: Query, symbol: str | None, path: str, package: str = "") -> Fit:
    """Match the qualifier from its end: first what the definition stands in, then its package or its file's place."""
    if not query.qualifier:
        return Fit.EXACT
    if symbol is None:
        return Fit.PLAUSIBLE
    language = language_of(path)
    *folders, file = path.split("/")
    stem = file.partition(".")[0]
    owners = symbol.removesuffix(query.text).split(".")[:-1]
    # The JVM makes a class of a Kotlin file, and of a companion object.
    wanted = [name for name in query.qualifier if name in owners or name not in ("Companion", f"{stem}Kt")]
    if language == "sql":
        wanted, owners = [name.lower() for name in wanted], [name.lower() for name in owners]
    asked = len(wanted)
    while wanted and owners and wanted[-1] == owners[-1]:
        wanted.pop()
        owners.pop()
    if not wanted:
        return Fit.EXACT if asked or not owners else Fit.NONE
    if owners:
        # `cart.total` names a variable's type, or the module of a class that is named after it.
        is_instance = wanted == [stem] and stem.replace("_", "") == owners[-1].lower()
        return Fit.PLAUSIBLE if is_instance and asked == 1 else Fit.NONE
    if package and language != "go":
        return Fit.EXACT if package.split(".")[-len(wanted) :] == wanted else Fit.NONE
    if language == "go":
        return _go_package_fit(wanted, folders, package)
    is_module = language not in _FILE_IS_NO_MODULE and stem not in FOLDERS_OWN_FILE
    fit = _place_fit(wanted, [*folders, *[stem] * is_module], ignore_case=language == "php")
    # After `using namespace shop;`, C++ defines `shop::Cart::total` as `Cart::total`. SQL's schema may be implied too.
    is_implied = language == "sql" or (len(wanted) < asked and language in ("c", "cpp", "cuda"))
    return max(fit, Fit.PLAUSIBLE) if is_implied else fit


def _go_package_fit(wanted: Sequence[str], folders: Sequence[str], package: str) -> Fit:
    """A package is named by its clause or by its import path, which ends with its folder."""
    if list(wanted) == [package]:
        return Fit.EXACT
    named = [name for name in wanted if not _GO_MAJOR_VERSION.fullmatch(name) or name in folders]
    places = [part for folder in folders for part in folder.split(".")]
    if not places:
        is_its_own = (named[-1:] == [package] or len(named) > 2) if package else wanted[-1][:1].islower()
        return (Fit.EXACT if named[-1:] == [package] else Fit.PLAUSIBLE) if is_its_own else Fit.NONE
    shared = 0
    while shared < min(len(named), len(places)) and named[-1 - shared] == places[-1 - shared]:
        shared += 1
    if shared and shared in (len(named), len(places)):
        return Fit.EXACT
    # A module in a subfolder has an import path that starts otherwise, and traces call any command's package `main`.
    return Fit.PLAUSIBLE if shared > 1 or (not package and named == ["main"]) else Fit.NONE


def _place_fit(wanted: Sequence[str], parts: Sequence[str], *, ignore_case: bool) -> Fit:
    """The names must occur in the path in their order. Some may be left out, since packages re-export."""

    def folded(name: str) -> str:
        return (name.lower() if ignore_case else name).replace("-", "_")

    names = [folded(name) for name in wanted]
    places = [folded(piece) for part in parts for piece in part.split(".") if piece]
    while names and names[-1] in places:
        name = names.pop()
        del places[len(places) - 1 - places[::-1].index(name) :]
    if not names:
        return Fit.EXACT
    is_at_top = not places or places[-1].lower() in _SOURCE_ROOTS
    # With no name found, a capital letter marks a class, which would have to be among the owners.
    return Fit.PLAUSIBLE if is_at_top and (len(names) < len(wanted) or wanted[-1][:1].islower()) else Fit.NONE
