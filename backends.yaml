# yaml-language-server: $schema=docs/backends.schema.json
#
# An example that works as it stands: `grepmux status --config backends.yaml`.
# grepmux never reads a file that it merely finds in a project. Name it with --config or GREPMUX_CONFIG,
# or copy it to your configuration folder (~/.config/grepmux/ on Linux).

# The folders to search. Without this key: the client's project, else the working directory.
# roots: [~/src/shop]

deadline: 8  # seconds a call; a backend may set its own
native: main # which of the backends' own tools are served: main, all, none, or a list

# Only the backends listed here run. A key is the backend's name, and its kind unless `kind` says otherwise.
backends:
  ripgrep: {}
  symbols: {}
  semantic:
    embedder: local # local, voyage, openai or none; only voyage and openai send code off this machine
  structural: {}

  # lsp: {} # references from the language servers on PATH, which may run a project's code

  # opengrok:
  #   url: https://opengrok.example.com/source
  #   token: ${OPENGROK_TOKEN:-}
  #   repos: {shop-main: shop} # this project is the same code as the root `shop`

  # github: # also gitlab and sourcegraph; a query then leaves this machine
  #   token: ${GH_TOKEN}
  #   default_projects: [acme/*]

  # zoekt:
  #   url: http://zoekt.example.com:6070

  # checkout: # makes `repo: owner/name` and `ask` work
  #   url_template: https://github.com/{repo}.git

  # explore: # `ask` through any OpenAI-compatible model
  #   url: http://localhost:8080/v1
  #   model: qwen3.5-4b

  # team: # any other MCP server; another grepmux joins the search
  #   kind: mcp
  #   url: https://code.example.com/mcp
  #   headers: {Authorization: "Bearer ${TEAM_TOKEN}"}

# For `grepmux serve --http`.
# http:
#   token: ${GREPMUX_TOKEN}
