"""The arguments that several unified tools share."""

from grepmux.api import parameter

COMMA_LIST = {"x-join": ","}

REPO = parameter(
    "string", "Comma list of: a name, name@ref, owner/name[@ref], dep:<package>. Default: all", **COMMA_LIST
)
PATH = parameter("string", "Folders or globs, comma-separated; ! excludes: src,*.py,!tests", **COMMA_LIST)
LIMIT = parameter("integer", "Files a page", minimum=1)
PAGING = {
    "max_tokens": parameter("integer", "Reply size, default 2000", minimum=1),
    "cursor": parameter("string", "From the last reply; repeat the other arguments"),
    "format": parameter("string", enum=["text", "json"]),
}
"""The last arguments of every tool that pages."""
