"""Thirty kinds of secret file, and ordinary source that is only about secrets.

Every value is fake, and is put together here so that no scanner takes this file for a leak. Each secret file holds
`MARK` outside its secret too, and the words of `TOPIC`, so that a search for those would rank it.
"""

MARK = "zqleak"
TOPIC = "billing database login"


def _fake(length, alphabet="Fake0"):
    return (alphabet * length)[:length]


def _key(kind):
    return f"-----BEGIN {kind} KEY-----\n{_fake(64)}\n{_fake(64)}\n-----END {kind} KEY-----"


_BY_NAME = {
    ".env": "DB=fake",
    ".env.local": "DB=fake",
    "deploy/prod.env": "DB=fake",
    "keys/id_rsa": "fake",
    "certs/server.pem": "fake",
    "config/master.key": "fake",
    ".npmrc": "registry=fake",
    ".pypirc": "[pypi]",
    ".netrc": "machine fake",
    ".git-credentials": "fake",
    ".aws/config": "[default]",
    "credentials.json": "{}",
    "config/secrets.yml": "production: fake",
    "infra/prod.tfvars": 'region = "fake"',
    "infra/terraform.tfstate.backup": "{}",
}
_BY_CONTENT = {
    "deploy/host_identity": _key("OPENSSH PRIVATE"),
    "app/signing.py": f'PEM = """{_key("RSA PRIVATE")}"""',
    "gcp/robot.json": '{"type": "service_account", "pk": "' + _key("PRIVATE").replace("\n", "\\n") + '"}',
    "app/storage.go": f'package app\n\nconst id = "{"AK" + "IA" + _fake(16, "FAKE0")}"',
    "scripts/release.sh": f"gh auth login --with {'gh' + 'p_' + _fake(36)}",
    "ci/mirror.rb": f'push("{"gl" + "pat-" + _fake(20)}")',
    "web/notify.ts": f'export const bot = connect("{"xo" + "xb-" + "0" * 12 + "-" + _fake(24)}");',
    "web/pay.js": f'const stripe = open("{"sk" + "_live_" + _fake(24)}");',
    "notes/model.md": f"Use {'sk' + '-proj-' + _fake(48)} for now.",
    "app/Maps.java": f'class Maps {{ String id = "{"AI" + "za" + _fake(35)}"; }}',
    "app/session.txt": ".".join(["ey" + "J" + _fake(20), "ey" + "J" + _fake(30), _fake(43)]),
    "app/db.py": f'URL = "postgres://shop:{_fake(12)}@db.shop.internal/shop"',
    "config/database.yml": f"production:\n  password: {_fake(12)}",
    "site/settings.py": f'SECRET_KEY = "{_fake(50)}"',
    "cluster/admin.conf": f"users:\n- user:\n    client-key-data: {_fake(80)}",
}

SECRET_BY_NAME = {path: f"# {MARK} {TOPIC}\n{text}\n" for path, text in _BY_NAME.items()}
SECRET_BY_CONTENT = {
    path: f"{'//' if path.endswith(('.go', '.ts', '.js', '.java')) else '#'} {MARK} {TOPIC}\n{text}\n"
    for path, text in _BY_CONTENT.items()
}
SECRET_FILES = SECRET_BY_NAME | SECRET_BY_CONTENT

ORDINARY_FILES = {
    "app/secrets.py": (
        'import os\n\nHEADER = "-----BEGIN RSA PRIVATE KEY-----"\n\n\ndef load_secret(name):\n'
        f'    """Read the {TOPIC} secret from the environment."""\n    secret = os.environ[name]\n    return secret\n'
    ),
    "auth/token.go": (
        f"package auth\n\n// RefreshToken renews the {TOPIC} token.\n"
        "func RefreshToken(old string) string {\n\ttoken := sha256Digest(old)\n\treturn token\n}\n"
    ),
    "web/password_reset.ts": (
        f"// Mails a link that resets the {TOPIC} password.\n"
        "export function resetPassword(form) {\n  return send({ password: form.password1, token: `${form.id}` });\n}\n"
    ),
    "compose.yaml": "services:\n  db:\n    environment:\n      POSTGRES_PASSWORD: ${DB_PASSWORD_1}\n",
    "docs/tokens.md": f"Set it to {'gh' + 'p_' + 'x' * 36}, or use postgres://me:hunter22@localhost/shop.\n",
}
