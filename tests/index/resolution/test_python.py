from tests.index.resolution.marks import check


async def test_imports_aliases_and_shadowing(tmp_path, connect):
    files = {
        "src/shop/__init__.py": """\
from .core import send as deliver  # @sure
from .core import *
__all__ = ["send"]  # @sure
""",
        "src/shop/core.py": '''\
def send():  # @def
    """send it"""
def again(send):
    return send()
def later():
    global other
    other = send  # @sure
    return [send for send in ()], lambda: send()  # @sure
''',
        "src/shop/mail.py": "def send(): pass\nsend()  # send\n",
        "app.py": """\
import shop, shop.core as core, smtplib
from shop import deliver, mail  # @sure
from socket import send as raw
deliver()  # @sure
shop.send()  # @sure
core.send()  # @sure
mail.send()
smtplib.send()
getattr(core, "send")  # @possible
patch("shop.core.send")  # @possible
print("send the mail", {"send": 1}["send"], f(send=1))
print(f"{deliver()}")  # @sure
load().send()  # @possible
""",
        "routes.yaml": "handler: shop.core.send  # @possible\n# send\n",
        "README.md": "Call send.\n",
        "web/app.js": "send();\n",
        ".venv/lib/site-packages/x.py": "from shop import send\n",
    }
    await check(connect, tmp_path, files, "core.send")


async def test_receivers(tmp_path, connect):
    files = {
        "models.py": """\
import io, typing as t
class Base:
    def close(self): ...
    def finish(self):
        self.close()  # @possible
class Reply(Base):
    def close(self):  # @def
        super().close()
    def __enter__(self):
        return self
    @classmethod
    def make(cls) -> "Reply":
        return cls().close()  # @sure
class Cached(Reply):
    def drop(self):
        self.close()  # @sure
class Socket:
    def close(self): ...
class Closer(t.Protocol):
    def close(self): ...
T = t.TypeVar("T")
class Box(t.Generic[T]):
    def get(self) -> T: ...
MaybeReply = t.Optional["Reply"]
""",
        "use.py": """\
import io
from models import *
class Client:
    def __init__(self, socket: Socket):
        self.reply, self.socket = Reply(), socket
    @property
    def last(self) -> Reply | None: ...
    async def run(self, replies: list[Reply], box: Box[Reply], base: Base, closer: Closer, anything, old: MaybeReply):
        self.reply.close()  # @sure
        self.socket.close()
        self.last.close()  # @sure
        old.close()  # @sure
        for reply in replies:
            reply.close()  # @sure
        with Cached.make() as made:
            made.close()  # @sure
        box.get().close()  # @sure
        base.close()  # @possible
        closer.close()  # @possible
        anything.close()  # @possible
        Base().close()
        io.BytesIO().close(), open("f").close()
        one = Socket()
        one.close()
        one = Reply()
        one.close()  # @sure
        if isinstance(anything, Socket):
            anything.close()
""",
        "tests/conftest.py": "from models import Reply\n@pytest.fixture\ndef reply():\n    yield Reply()\n",
        "tests/test_it.py": "def test_it(reply):\n    reply.close()  # @sure\n",
    }
    await check(connect, tmp_path, files, "Reply.close")


async def test_fields_and_quoted_types(tmp_path, connect):
    source = """\
from typing import Union
class Item:  # @def2
    price: int  # @def1
    def cheaper(self, price) -> "Item":  # @sure2
        self.price = price  # @sure1
        return Item(price=price)  # @sure1 @sure2
Thing = Union["Item", str]  # @sure2
Item.objects.filter(price=1)  # @possible1 @sure2
Item().cheaper(price=1)  # @sure2
"""
    await check(connect, tmp_path, {"a.py": source}, "Item.price", "Item")


async def test_a_variable_that_changes_loses_no_use(tmp_path, connect):
    code = """\
class Url:
    def open(self): ...  # @def
class Disk:
    def open(self): ...
def visit(place):
    if isinstance(place, Disk):
        place.size = 0
        place = place.open()
        place = Url()
        place.open()  # @sure
def visit_all(more):
    disks, places = [Disk()], None
    places = [Disk()]
    places.append(more)
    disks[0].open()
    places[1].open()  # @possible
"""
    await check(connect, tmp_path, {"places.py": code}, "Url.open")


async def test_defaults_early_exits_and_replaceable_classes(tmp_path, connect):
    code = """\
from collections.abc import Iterable
class Disk:
    def open(self): ...
class Url(Disk):
    def open(self): ...  # @def
class Text:
    def open(self): ...
class View:
    kind = Disk
    def show(self, texts: dict[str, Text], pair: tuple[Text, Url], place):
        self.kind().open()  # @possible
        texts.get("a").open()
        texts.get("a", Url()).open()  # @sure
        pair[1:][0].open()  # @sure
        if isinstance(place, Iterable):
            place.open()  # @possible
        if not isinstance(place, Text) or place.open():
            place.open()  # @possible
            return
        place.open()
        for place in self.places:
            place.open()  # @possible
"""
    await check(connect, tmp_path, {"places.py": code}, "Url.open")
