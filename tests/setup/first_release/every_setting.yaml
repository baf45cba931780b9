# Every setting that the first release knew, each with a value that is not its default.
roots: {store: /home/ann/shop}
deadline: 5
native: [ripgrep_search]
environments: [/home/ann/env]
http:
  token: fake-token-of-the-team-0123
  allowed_hosts: [code.example.com]
  allowed_origins: [https://ide.example.com]
  max_request_bytes: 200000
  max_concurrent_calls: 7
  drain_seconds: 3
backends:
  ripgrep: {binary: /opt/rg, max_result_chars: 4000, max_output_bytes: 900000}
  symbols:
    max_result_chars: 4000
    tool_timeout: 9
    allow_delete: true
    github_api_url: https://git.example.com/api/v3
    github_raw_url: https://git.example.com/raw
    github_token: fake-github-token
  semantic:
    embedder: openai
    model: small
    url: https://embed.example.com/v1
    api_key: fake-embedding-key
    voyage_api_key: fake-voyage-key
    query_prefix: "query: "
    document_prefix: "passage: "
    max_vectors: 5000
    warm: all
    history: false
    allow_delete: true
    prune_min_age: 60
    max_result_chars: 4000
  checkout:
    url_template: https://git.example.com/{repo}.git
    allow: [acme/*]
    dir: /home/ann/repos
    ttl_days: 1
    keep_days: 9
    fetch_timeout: 99
    blobless: true
    manifest_dir: /home/ann/manifests
    opencode: /opt/opencode
    model: local/small
    agent: plan
    timeout: 99
    ask_wait: 9
    max_runs: 1
    max_result_chars: 4000
  explore:
    url: https://chat.example.com/v1
    model: small
    api_key: fake-chat-key
    max_turns: 3
    max_seconds: 9
    max_prompt_tokens: 9000
    max_output_tokens: 500
    temperature: 1
    timeout: 99
    ask_wait: 9
  opengrok:
    url: https://og.example.com/source
    token: fake-opengrok-token
    username: ann
    password: fake-opengrok-password
    headers: {X-Team: fake-team-header}
    ca_file: /home/ann/ca.pem
    verify_tls: false
    proxy: http://proxy.example.com:3128
    default_projects: [shop]
    instructions: Ask about the shop.
    timeout_ms: 9000
    max_scan_files: 50
    max_reply_bytes: 9000000
    max_result_chars: 4000
  far:
    kind: zoekt
    deadline: 3
    native: [search]
    prefix: zk
    repos: {shop-main: store}
    weight: 2
    url: https://zoekt.example.com
    projects: [shop-main]
    token: fake-zoekt-token
    headers: {X-Team: fake-team-header}
    ca_file: /home/ann/ca.pem
    verify_tls: false
    proxy: http://proxy.example.com:3128
    batch_files: 500
    max_reply_bytes: 9000000
    max_result_chars: 4000
  locked: {kind: zoekt, url: "https://zoekt.example.com", username: ann, password: fake-zoekt-password}
  child:
    kind: mcp
    command: /opt/server
    args: [--stdio]
    env: {MODE: quiet}
    cwd: /home/ann/shop
    start_timeout: 9
    max_result_chars: 4000
  team:
    kind: mcp
    url: https://code.example.com/mcp
    headers: {X-Team: fake-team-header}
    token: fake-gateway-token
    ca_file: /home/ann/ca.pem
