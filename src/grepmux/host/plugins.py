"""Loads plugins one by one, so that a broken one costs only its own kinds."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, is_dataclass
from importlib.metadata import entry_points

import pluggy

from grepmux.api import API_VERSION, BackendKind, Hooks, Language

ENTRY_POINT_GROUP = "grepmux"


@dataclass
class Plugins:
    kinds: dict[str, BackendKind] = field(default_factory=dict)
    languages: list[Language] = field(default_factory=list)
    broken: dict[str, str] = field(default_factory=dict)
    """Why each plugin that failed did so, by the name of its entry point."""


def load_plugins(extra: Iterable[object] = ()) -> Plugins:
    """The installed plugins, and `extra`: objects with hooks, or bare kinds, which replace installed ones."""
    plugins = Plugins()
    # grepmux's own come first, so that a third party's kind of the same name is the one refused.
    for point in sorted(
        entry_points(group=ENTRY_POINT_GROUP), key=lambda point: (point.value != f"grepmux_{point.name}", point.name)
    ):
        _load(plugins, point.name, point.load)
    for item in extra:
        if isinstance(item, BackendKind):
            plugins.kinds[item.name] = item
        else:
            _load(plugins, getattr(item, "__name__", type(item).__name__), lambda item=item: item)  # type: ignore[misc]
    return plugins


def _load(plugins: Plugins, name: str, load: Callable[[], object]) -> None:
    try:
        manager = pluggy.PluginManager("grepmux")
        manager.add_hookspecs(Hooks)
        manager.register(load(), name)
        manager.check_pending()
        kinds = [kind for offered in manager.hook.grepmux_backend_kinds() for kind in offered]
        languages = [language for offered in manager.hook.grepmux_languages() for language in offered]
        for kind in kinds:
            _check(kind, plugins)
    except (Exception, SystemExit) as error:
        cause = f"{type(error).__name__}: {error}"
        plugins.broken[name] = f"the plugin '{name}' failed to load ({cause}). Upgrade or uninstall it"
    else:
        plugins.kinds |= {kind.name: kind for kind in kinds}
        plugins.languages += languages


def _check(kind: object, plugins: Plugins) -> None:
    if not isinstance(kind, BackendKind) or not is_dataclass(kind.settings):
        raise TypeError("grepmux_backend_kinds must return BackendKind objects whose settings are dataclasses")
    if kind.api_version > API_VERSION:
        raise ValueError(f"it needs plugin API {kind.api_version}, and this grepmux has {API_VERSION}")
    if kind.name in plugins.kinds:
        raise ValueError(f"another plugin offers the kind '{kind.name}'")
