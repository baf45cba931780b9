"""The one rule for which files look like secrets, by name or by content.

Such a file goes to no embedder or model, and into no ranked answer. Every pattern for content starts with a literal,
which the regex engine skips to, and has bounded repeats, so the time is linear in the text.
"""

import re

_SECRET_NAME = re.compile(
    r"""(?x)
    (?: \.env(?:[._-].*|rc)? | \.flaskenv | \.dev\.vars | [._]netrc | \.[a-z]+_history | shadow | kubeconfig
      | \.(?:npmrc|pypirc|pgpass|git-credentials|dockercfg|s3cfg|boto|my\.cnf|vault-token|vault_pass|authinfo)
      | \.?htpasswd | wp-config\.php | (?:auth|local\.settings)\.json | token\.(?:json|txt|pickle) | rclone\.conf
      | id_(?:rsa|dsa|ecdsa|ed25519)(?:[_-][\w-]*)? | ssh_host_\w+_key
      | (?:.*[._-])?(?:credentials|secrets?|service[_-]?account(?:[_-]?key)?)\.(?:json|csv)
      | client_secret.*\.json | (?:passwords?|api[_-]?keys?)\.(?:txt|csv)
      | (?:.*\.)?(?:credentials|secrets?)(?:\.\w+)?\.(?:json|ya?ml|toml|ini|txt|xml|properties|conf|cfg|enc)
      | \.?(?:credentials|secrets?)
      | .*\.(?:env|pem|key|p8|p12|pfx|ppk|jks|keystore|keytab|kdbx|gpg|ovpn|kubeconfig|secrets?|tfstate|tfvars)
      | .*\.tfvars\.json
    ) (?:\.(?:bak|backup|old|orig|save|local)|~)?"""
)
_SECRET_FOLDER = re.compile(r"(?:^|/)(?:\.(?:ssh|aws|azure|gnupg|kube|secrets)/|\.docker/config\.json$)")

_SETTINGS_ENDINGS = frozenset(
    "json jsonc json5 yaml yml toml ini cfg cnf conf config properties xml plist txt csv sh bash zsh ps1 bat".split()
)
_PROSE_ENDINGS = frozenset("md mdx rst adoc".split())

_KEY_BODY = r"""(?:[\s"'+,]|\\[nr]|[\w-]{4,20}: [^\n\\]{1,80}+){0,60}+[A-Za-z0-9+/]{16}"""
_TOKENS = tuple(
    re.compile(pattern, re.ASCII)
    for pattern in (
        rf"PRIVATE KEY(?: BLOCK)?-----{_KEY_BODY}",  # Code that only names the header has no body after it.
        r"PuTTY-User-Key-File-\d: \w",
        r"AGE-SECRET-KEY-1[0-9A-Z]{58}",
        r"LS0tLS1CRUdJTi(?:BSU0EgUFJJVkFURS|BFQyBQUklWQVRF|BQUklWQVRFIEtF|BPUEVOU1NIIFBS)",  # A key in base 64.
        r"A[KS]IA(?<!\w....)[0-9A-Z]{16}\b",  # AWS
        r"AIza(?<!\w....)[\w-]{35}(?![\w-])",  # Google
        r"GOCSPX-[\w-]{28}",
        r"ya29\.[\w-]{50}",
        r"AccountKey=[A-Za-z0-9+/]{40}",  # Azure
        r"gh[pousr]_[A-Za-z0-9]{36}",
        r"github_pat_\w{50}",
        r"gl(?:pat|rt|dt|ptt)-[\w-]{20}",
        r"sgp_(?:\w{5,16}_)?[0-9a-f]{40}",  # Sourcegraph
        r"xox[abeprs]-\d{6,14}-[\w-]{10}",  # Slack
        r"hooks\.slack\.com/services/T\w{6,14}/B\w{6,14}/\w{20}",
        r"k_live_(?<=[sr]k_live_)[A-Za-z0-9]{20}",  # Stripe
        r"sk-(?<![\w-]...)(?:(?:proj|ant|svcacct|admin|or)-[\w-]{32}|[A-Za-z0-9]{32})",  # OpenAI and Anthropic
        r"SG\.[\w-]{22}\.[\w-]{43}",  # SendGrid
        r"npm_[A-Za-z0-9]{36}\b",
        r"pypi-AgE[\w-]{50}",
        r"hf_(?<!\w...)[A-Za-z0-9]{34}\b",
        r"hvs\.[A-Za-z0-9_-]{24}",  # Vault
        r"dckr_pat_[\w-]{27}",
        r"dop_v1_[0-9a-f]{64}",  # DigitalOcean
        r"shpat_[0-9a-f]{32}",  # Shopify
        r"\.eyJ(?<=[\w-]{10}\.eyJ)[\w-]{10,2000}+\.[\w-]{20}",  # A signed JSON Web Token
    )
)
_URL_PASSWORD = re.compile(r"""://[^\s/:@"']{0,64}+:([^\s/@"']{6,128}+)@([\w.-]{1,100})""")
_TRIAL_HOST = re.compile(r"localhost|127\.0\.0\.1|(?:.*\.)?(?:example(?:\.\w+)?|test|invalid)|host(?:name)?")

_VALUE = r"""["']?[ \t]{0,20}+(?::=|=>|[:=>])[ \t]{0,20}+(["']?)([^\s"'<]{8,200}+)"""
_ASSIGNMENTS = tuple(
    re.compile(name + _VALUE)
    for name in (
        r"pass(?:word|wd|phrase)",
        r"secret(?:[_-]?(?:access[_-]?)?key(?:_base)?)?",
        r"token",
        r"api[_-]?key",
        r"private[_-]?key",
        r"client-key-data",
    )
)
_PLACEHOLDER = re.compile(r"^[$%{<\[(/~.!*&]|[$%#][{(]|\{\{|://|example|changeme|your[_-]|xxxx|\*\*\*|\.\.\.")
_WORDS = re.compile(r"(?:[a-z]{2,20}\d{0,3}[_.:/-]){2,}[a-z]{2,20}\d{0,3}")


def looks_secret(path: str, text: str | None = None) -> bool:
    """Whether a file's name, or its whole `text` if that is given, suggests credentials.

    Such a file is never sent to a model or an embedder. Source about secrets, like `secrets.py`, is not one.
    """
    path = path.lower()
    name = path.rpartition("/")[2]
    if _SECRET_NAME.fullmatch(name) or _SECRET_FOLDER.search(path):
        return True
    ending = name.lstrip(".").partition(".")[2].rpartition(".")[2]
    if "/secrets/" in f"/{path}" and ending in ("", "txt"):  # Docker and Kubernetes keep one value a file there.
        return True
    if not text:
        return False
    in_settings = not ending or ending in _SETTINGS_ENDINGS
    return _has_token(text, ending in _PROSE_ENDINGS) or _has_password(text.lower(), in_settings)


def _has_token(text: str, in_prose: bool) -> bool:
    """A manual may show a token's shape with a placeholder."""
    found = (match[0] for pattern in _TOKENS for match in pattern.finditer(text))
    return any(not (in_prose and _PLACEHOLDER.search(token.lower().lstrip("."))) for token in found)


def _has_password(text: str, in_settings: bool) -> bool:
    for password, host in _URL_PASSWORD.findall(text):
        if not _TRIAL_HOST.fullmatch(host) and _could_be_real(password):
            return True
    for pattern in _ASSIGNMENTS:
        for quote, value in pattern.findall(text):
            # In source an unquoted value is an expression, and a short one is nearly always a test's.
            if (in_settings or (quote and len(value) >= 16)) and _could_be_real(value):
                return True
    return False


def _could_be_real(value: str) -> bool:
    """Letters and digits together, and no placeholder or variable's name."""
    if _PLACEHOLDER.search(value) or _WORDS.fullmatch(value) or not value.isascii():
        return False
    return any(map(str.isdigit, value)) and any(map(str.isalpha, value))
