import pytest

from grepmux.api import BadInput, Category, category_of, language_named
from grepmux.api.files import is_installed
from grepmux.kit.names import Fit, qualifier_fit
from grepmux.query.names import read_name, split_names

WRITTEN = {
    "Repo.find(String)": "Repo find",
    "Repo<T, Map<K, V>>.find(java.lang.String, int[])": "Repo find",
    "public static List<User> find(String id) throws IOException {": "find",
    "at com.acme.Repo.find(Repo.java:12)": "com acme Repo find",
    "com.acme.Foo#bar(String)": "com acme Foo bar",
    "{@link Foo#bar}": "Foo bar",
    "com.acme.Outer$Inner.run": "com acme Outer Inner run",
    "Outer$1.lambda$run$0": "Outer run",
    "com.acme.Foo.<init>": "com acme Foo Foo",
    "Acme.Repo`1.<FindAsync>d__4.MoveNext()": "Acme Repo FindAsync",
    "Acme.Outer+Inner": "Acme Outer Inner",
    "(*Server).Start": "Server Start",
    "net/http.(*Server).Serve(0xc000, {0x1, 0x2})": "net http Server Serve",
    "main.(*List[...]).Push.func1": "main List Push",
    "func (s *Server) Start(ctx context.Context) error": "Server Start",
    "func Start()": "Start",
    "pkg/path.Func": "pkg path Func",
    "<T as Trait>::f": "Trait f",
    "<net::Pool<T> as core::fmt::Debug>::fmt": "net Pool fmt",
    "crate::a::b": "a b",
    "Vec::<u8>::new": "Vec new",
    "shop::pay::{{closure}}::h0123456789abcdef": "shop pay",
    "pub(crate) async fn run<T>(x: T) -> u8": "run",
    "Foo.prototype.bar": "Foo bar",
    "module.exports.bar": "bar",
    "this.#count": "#count",
    "cart?.total": "cart total",
    "$scope": "$scope",
    "user$": "user$",
    "self.x": "x",
    "self": "self",
    "$this->save()": "save",
    "\\App\\Models\\User::find": "App Models User find",
    "`Cart.total()`": "Cart total",
    ":meth:`~shop.Cart.total`": "shop Cart total",
    "def x": "x",
    "async def send(self, request: Request) -> Response:": "send",
    "class Cart(Base):": "Cart",
    "class Cart extends Base {": "Cart",
    "type Server struct {": "Server",
    "const limit = 3": "limit",
    "@retry": "retry",
    "outer.<locals>.inner": "outer inner",
    "shop.cart:main": "shop cart main",
    "-[Cart addItem:count:]": "Cart addItem",
    "- (void)addItem:(Item *)item;": "addItem",
    "addItem:count:": "addItem",
    "Cart#empty?": "Cart empty?",
    "Cart#<<": "Cart <<",
    "Cart#total=": "Cart total=",
    "Shop.Cart.total/1": "Shop Cart total",
    "std::vector<int> shop::Cart<T>::items() const": "shop Cart items",
    "Cart::~Cart()": "Cart ~Cart",
    "bool Cart::operator==(const Cart&)": "Cart operator==",
    "Cart::operator()": "Cart operator()",
    "operator.add": "operator add",
    "aws_instance.web-1": "aws_instance web-1",
}


@pytest.mark.parametrize("written", WRITTEN)
def test_a_name_is_read_as_it_is_written(written):
    query = read_name(written)
    assert " ".join([*query.qualifier, query.text]) == WRITTEN[written]


@pytest.mark.parametrize("written", ["how is it sent", "...", "a\nb"])
def test_what_is_no_name_is_refused(written):
    with pytest.raises(BadInput, match="not a name"):
        read_name(written)


def test_a_list_is_split_outside_brackets():
    assert split_names("a,b\n f(x, y), Map<K, V>.get, a, operator<, p->q") == [
        *("a", "b", "f(x, y)", "Map<K, V>.get", "operator<", "p->q")
    ]


@pytest.mark.parametrize(
    ("written", "symbol", "path", "package", "fit"),
    [
        ("Cart.total", "Cart.total", "Cart.java", "", Fit.EXACT),
        ("Cart.total", "Bill.total", "Cart.java", "", Fit.NONE),
        ("Cart.total", "Cart.Bill.total", "Cart.java", "", Fit.NONE),
        ("Cart.total", "total", "shop/cart.py", "", Fit.NONE),
        ("cart.total", "total", "shop/cart.py", "", Fit.EXACT),
        ("cart.total", "Cart.total", "shop/cart.py", "", Fit.PLAUSIBLE),
        ("shop.Cart.total", "Cart.total", "src/shop/cart.py", "", Fit.EXACT),
        ("billing.Cart.total", "Cart.total", "src/shop/cart.py", "", Fit.NONE),
        ("billing.Cart", "Cart", "shop.py", "", Fit.NONE),
        ("a.util.f", "f", "b/util.py", "", Fit.NONE),
        ("shop.cart.Cart", "Cart", "cart.py", "", Fit.PLAUSIBLE),
        ("com.acme.Repo.find", "Repo.find", "src/main/java/com/acme/Repo.java", "", Fit.EXACT),
        ("com.acme.db.Repo", "Repo", "src/main/java/com/other/db/Repo.java", "", Fit.NONE),
        ("com.acme.Repo", "Repo", "flat/Repo.kt", "com.acme", Fit.EXACT),
        ("com.acme.Repo", "Repo", "Repo.kt", "com.other", Fit.NONE),
        ("com.acme.RepoKt.find", "find", "Repo.kt", "com.acme", Fit.EXACT),
        ("Repo.Companion.of", "Repo.of", "Repo.kt", "com.acme", Fit.EXACT),
        ("Acme.Billing.Invoice", "Acme.Billing.Invoice", "Invoice.cs", "", Fit.EXACT),
        ("Acme.Billing.Invoice", "Other.Billing.Invoice", "Acme/Billing/Invoice.cs", "", Fit.NONE),
        ("github.com/acme/shop/v2/pkg/cart.New", "New", "pkg/cart/cart.go", "cart", Fit.EXACT),
        ("pkg/cart.New", "New", "internal/cart/cart.go", "cart", Fit.NONE),
        ("cobra.Command", "Command", "command.go", "cobra", Fit.EXACT),
        ("Server.Start", "Start", "server.go", "main", Fit.NONE),
        ("server.Start", "Start", "api/server.go", "api", Fit.NONE),
        ("crate::net::Pool::get", "Pool.get", "src/net/mod.rs", "", Fit.EXACT),
        ("shop::net::Pool", "Pool", "src/net.rs", "", Fit.PLAUSIBLE),
        ("db::Pool", "Pool", "src/net.rs", "", Fit.NONE),
        ("shop::Cart::total", "Cart.total", "src/impl.cpp", "", Fit.PLAUSIBLE),
    ],
)
def test_a_qualifier_narrows(written, symbol, path, package, fit):
    assert qualifier_fit(read_name(written), symbol, path, package) is fit


@pytest.mark.parametrize(
    "path",
    [".venv/lib/x.py", "venv/x.py", "api/venv/bin/x.py", "env/lib/site-packages/x.py", "web/node_modules/a/b.js"],
)
def test_installed_code_ranks_last(path):
    assert is_installed(path)
    assert category_of(path) is Category.GENERATED


@pytest.mark.parametrize("path", ["Lib/venv/__init__.py", "src/env/x.py", "pkg/mod/mod.go", "node_modules.py"])
def test_a_projects_own_code_is_not_installed(path):
    assert not is_installed(path)


def test_ripgreps_type_names_are_languages():
    names = "py js ts rust sh md cs cpp yaml tf jupyter objcpp ps txt"
    assert " ".join(map(language_named, names.split())) == (
        "python javascript typescript rust bash markdown csharp cpp yaml terraform jupyter objc powershell text"
    )
