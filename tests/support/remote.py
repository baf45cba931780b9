"""A remote backend held in memory, with faults and delays to order."""

from dataclasses import dataclass, field

import anyio

from grepmux.api import Backend, BackendKind, Hit, Listing, Mode, NotFound, Page, Project, Span, split_lines


@dataclass
class Remote(Backend):
    """Serves `{project: {path: text}}`, `page_size` files a page."""

    code: dict
    page_size: int = 100
    delay: float = 0.0
    error: Exception | None = None
    fail_from_page: int = 0
    modes: frozenset = frozenset((Mode.LITERAL, Mode.REGEX))
    remote: bool = True
    requests: list = field(default_factory=list)

    def as_kind(self, name):
        return BackendKind(name, lambda context: self)

    async def search(self, request, token):
        self.requests.append(request)
        await anyio.sleep(self.delay)
        start = token or 0
        if self.error and start >= self.fail_from_page * self.page_size:
            raise self.error
        hits = []
        for project in [repo.name for repo in request.repos] or self.code:
            for path, text in sorted(self.code[project].items()):
                lines = enumerate(split_lines(text), 1)
                if spans := tuple(Span(n, n, line) for n, line in lines if request.query.find(line) is not None):
                    hits.append(Hit(project, path, spans))
        end = start + self.page_size
        return Page(hits[start:end], end if end < len(hits) else None)

    async def projects(self):
        return [Project(name) for name in self.code]

    async def read(self, repo, path):
        if path not in self.code[repo.name]:
            raise NotFound(f"{repo.name} has no {path}")
        return self.code[repo.name][path].encode()

    async def entries(self, repo, folder):
        start = f"{folder}/" if folder else ""
        below = [path.removeprefix(start) for path in self.code[repo.name] if path.startswith(start)]
        if not below:
            raise NotFound(f"{repo.name} has no folder {folder}")
        return Listing(tuple({start + "".join(path.partition("/")[:2]) for path in below}))

    async def files(self, repo, paths):
        return Listing(tuple(self.code[repo.name]))


def with_remotes(*, config=None, local=("ripgrep", "symbols"), **remotes):
    """The arguments of `connect` for local backends and `name=Remote(...)` or `name=(Remote(...), settings)`."""
    pairs = {name: value if isinstance(value, tuple) else (value, {}) for name, value in remotes.items()}
    return {
        "backends": {name: {} for name in local} | {name: settings for name, (_, settings) in pairs.items()},
        "plugins": [remote.as_kind(name) for name, (remote, _) in pairs.items()],
        "config": config,
    }
