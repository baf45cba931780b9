"""What Qt, Unreal, CUDA and Apple's headers add to C, and the plain C that a grammar should see in its place."""

import re
from collections.abc import Iterator

Rewrite = tuple[int, int, bytes]
"""A stretch, and the word that replaces it. The rest of the stretch becomes spaces."""

_ARGUMENTS = rb"\((?:[^()]|\((?:[^()]|\([^()]*+\))*+\))*+\)"
_QT_HINT = re.compile(rb"Q_[A-Z]|QML_[A-Z]|slots|signals|emit |forever")
_QT = re.compile(
    rb"\b(?:(?:public|protected|private)\s+(?P<slots>slots|Q_SLOTS)\s*:"
    rb"|(?:Q_OBJECT|Q_GADGET|Q_NAMESPACE|Q_INVOKABLE|Q_EMIT|Q_SIGNAL|Q_SLOT|Q_FOREVER|QML_(?:ELEMENT|SINGLETON))\b"
    rb"|(?:Q_(?:PROPERTY|ENUMS?(?:_NS)?|FLAGS?|INTERFACES|CLASSINFO|PLUGIN_METADATA|PRIVATE_SLOT|DISABLE_COPY\w*|DECLARE_\w+)"
    rb"|QML_[A-Z_]+)\s*" + _ARGUMENTS + rb";?"
    rb"|emit(?= +[A-Za-z_][\w.>:-]*\()|forever(?=\s*\{))"
    rb"|^[ \t]*(?:signals|Q_SIGNALS)\s*:(?![:\d]| *\d)",
    re.MULTILINE,
)
_UNREAL = re.compile(rb"\bU(?:META|PARAM)" + _ARGUMENTS)
_KERNEL_LAUNCH = re.compile(rb"<<<[^;{}]{1,400}?>>>(?=\s*\()")
_APPLE_ENUM = re.compile(rb"\b(?:typedef\s+)?(?:NS|CF)_(?:\w+_)?(?:ENUM|OPTIONS)\s*\([^(),]+,\s*(\w+)\s*\)")
_APPLE_ATTRIBUTE = re.compile(
    rb"\b(?:NS_(?!ENUM|OPTIONS|\w+_ENUM\b)[A-Z_]+|[A-Z_]+(?:AVAILABLE|DEPRECATED)\w*|UI_APPEARANCE_SELECTOR"
    rb"|DEPRECATED_\w*ATTRIBUTE|\w+_EXPORT|\w+_EXTERN|_+[Nn]ullable|_+[Nn]onnull|__kindof|__block|__weak|__strong"
    rb"|__unused|__autoreleasing|__unsafe_unretained|IBOutlet|IBInspectable|IB_DESIGNABLE)\b(?:" + _ARGUMENTS + rb")?"
)


def c_rewrites(bare: bytes) -> Iterator[Rewrite]:
    """For C and C++ that has no comments, strings or directives."""
    if _QT_HINT.search(bare):
        for found in _QT.finditer(bare):
            yield *found.span("slots" if found["slots"] else 0), b""
    if b"<<<" in bare:
        for found in _KERNEL_LAUNCH.finditer(bare):
            yield *found.span(), b""
    if b"UMETA(" in bare or b"UPARAM(" in bare:
        for found in _UNREAL.finditer(bare):
            yield *found.span(), b""


def objc_rewrites(bare: bytes) -> Iterator[Rewrite]:
    """For Objective-C that has no comments, strings or directives."""
    for found in _APPLE_ENUM.finditer(bare):
        yield found.start(), found.start(1), b"enum"
        yield found.end(1), found.end(), b""
    for found in _APPLE_ATTRIBUTE.finditer(bare):
        is_export = found[0].endswith((b"_EXPORT", b"_EXTERN"))
        yield *found.span(), b"extern" if is_export else b""
