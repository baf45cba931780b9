"""Which files may hold secrets."""

import re

_SECRET_NAME = (
    r"(?i)(?:^|/)(?:\.env(?:[.-][^/]*|rc)?|\.(?:netrc|npmrc|pypirc|pgpass|htpasswd|git-credentials)"
    r"|id_(?:rsa|dsa|ecdsa|ed25519)|\.?(?:credentials|secrets?)(?:\.(?:json|ya?ml|toml|ini|txt|xml|csv|properties))?"
    r"|[^/]*\.(?:env|pem|key|p12|pfx|jks|keystore|kdbx|tfstate|tfvars))$|(?:^|/)\.(?:ssh|aws|gnupg)/"
)


def looks_secret(path: str) -> bool:
    """Whether a file's name suggests credentials. Such a file is never sent to a model or an embedder."""
    return re.search(_SECRET_NAME, path) is not None
