"""Which files a repository has, arranged for finding the one that an import names."""

from collections.abc import Iterable, Iterator
from posixpath import commonprefix


class Layout:
    def __init__(self, paths: Iterable[str]) -> None:
        self.paths = frozenset(paths)
        self._by_name: dict[str, list[str]] = {}
        self._by_folder: dict[str, list[str]] = {}
        self._folders_by_name: dict[str, list[str]] = {}
        for path in self.paths:
            folder, _, name = path.rpartition("/")
            self._by_name.setdefault(name, []).append(path)
            self._by_folder.setdefault(folder, []).append(path)
        for folder in {above for own in self._by_folder for above in folders_above(f"{own}/")}:
            self._folders_by_name.setdefault(folder.rpartition("/")[2], []).append(folder)

    def __contains__(self, path: str) -> bool:
        return path in self.paths

    def in_folder(self, folder: str, ending: str = "") -> list[str]:
        return sorted(path for path in self._by_folder.get(folder, ()) if path.endswith(ending))

    def below(self, folder: str, ending: str) -> list[str]:
        prefix = folder and f"{folder}/"
        return sorted(path for path in self.paths if path.startswith(prefix) and path.endswith(ending))

    def files_ending(self, tail: str) -> list[str]:
        """The files whose last folders and name are `tail`."""
        folder, _, name = tail.rpartition("/")
        if not folder:
            return _ending(self._by_name, name)
        # Thousands of files may share a name such as `__init__.py`, but few folders do.
        return sorted(path for own in self.folders_ending(folder) if (path := f"{own}/{name}") in self.paths)

    def folders_ending(self, tail: str) -> list[str]:
        return _ending(self._folders_by_name, tail)

    def nearest(self, path: str, name: str) -> str | None:
        """The file of this name in the folder of `path`, or in the nearest folder above."""
        return next((found for folder in folders_above(path) if (found := joined(folder, name)) in self.paths), None)


def _ending(by_name: dict[str, list[str]], tail: str) -> list[str]:
    return sorted(path for path in by_name.get(tail.rpartition("/")[2], ()) if f"/{path}".endswith(f"/{tail}"))


def folders_above(path: str) -> Iterator[str]:
    """From the file's own folder to the top, which is the empty string."""
    while path:
        path = path.rpartition("/")[0]
        yield path


def joined(folder: str, *more: str) -> str:
    """The path with `.` and `..` resolved. One that leaves the repository starts with `..`."""
    names: list[str] = []
    for name in "/".join((folder, *more)).split("/"):
        if name == ".." and names and names[-1] != "..":
            names.pop()
        elif name not in ("", "."):
            names.append(name)
    return "/".join(names)


def closest(paths: Iterable[str], to: str) -> list[str]:
    """Those that share the most folders with `to`."""
    shared = {path: commonprefix([path, to]).count("/") for path in paths}
    most = max(shared.values(), default=0)
    return [path for path, count in shared.items() if count == most]
