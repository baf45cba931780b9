"""`ask_codebase`, the tool of opencode-mcp."""

from typing import Any

from grepmux.api import (
    BadInput,
    GrepmuxError,
    Question,
    Services,
    Tool,
    checked_question,
    describe_citations,
    find_citations,
    mark_citations,
    object_schema,
    parameter,
)
from grepmux_checkout.checkouts import Checkouts
from grepmux_checkout.opencode import Opencode
from grepmux_checkout.progress import reporting
from grepmux_checkout.remotes import remote_named
from grepmux_checkout.settings import CheckoutSettings

_DESCRIPTION = (
    "Ask a model about a git repository, fetched if need be. Waits, up to minutes, for an answer with checked "
    "citations. To find text or a name, search with repo=owner/name is much faster."
)
_SCHEMA = object_schema(
    {
        "question": parameter("string"),
        "repo": parameter("string", "owner/name"),
        "branch": parameter("string", "Or a tag or commit. Default: the default branch"),
        "continue_session": parameter("boolean", "Follow up the last question on this repo and branch", default=False),
    },
    "question",
    "repo",
)


def ask_codebase(settings: CheckoutSettings, services: Services, checkouts: Checkouts, opencode: Opencode) -> Tool:
    limit = settings.fetch_timeout + settings.timeout

    async def run(arguments: dict[str, Any]) -> str:
        text = checked_question(arguments["question"])
        name, _, ref = arguments["repo"].strip().partition("@")
        branch = arguments.get("branch", "").strip()
        if ref and branch and ref != branch:
            raise BadInput("repo and branch name different refs. Give only one of them.")
        remote_named(name, settings)  # A bad name is refused even where opencode is missing.
        if missing := opencode.missing():
            raise GrepmuxError(missing)
        async with reporting(settings.timeout) as status:
            status.activity = f"fetching {name}"
            repo = await checkouts.provide(name, branch or ref or None, patient=True)
            answer = await opencode.answer(Question(repo, text), status, latest=arguments["continue_session"])
        shown, notes = answer.text, list(answer.notes)
        if len(shown) > settings.max_result_chars:
            notes.append(f"cut at {settings.max_result_chars:,} of {len(shown):,} characters")
            # At a space, or half a citation would be checked.
            shown = shown[: settings.max_result_chars].rsplit(None, 1)[0]
        citations = await find_citations(services, repo, shown)
        notes.append(f"{repo.name} at {(repo.revision or '')[:7]}, {describe_citations(citations)}")
        fetch_notes = f"\n(fetch notes: {repo.note})" if repo.note else ""
        return f"{mark_citations(shown, citations)}\n\n(note: {'; '.join(notes)}){fetch_notes}"

    annotations = {"readOnlyHint": True, "openWorldHint": True}
    return Tool("ask_codebase", _DESCRIPTION, _SCHEMA, run, deadline=limit + 60, annotations=annotations)
