"""Go, Java, Rust, and the languages that get only scopes, imports and `this`."""

from tests.index.resolution.marks import check


async def test_go(tmp_path, connect):
    files = {
        "go.mod": "module example.com/shop/v2\n",
        "store/db.go": """\
package store
type DB struct{ Name string } // @def3
func Open() (*DB, error) { return &DB{Name: "a"}, nil } // @def2 @sure3
""",
        "store/close.go": "package store\nfunc (d *DB) Close() error { return nil } // @def1\n",
        "main.go": """\
package main
import (
	"io"
	"os"
	"sync"
	kv "example.com/shop/v2/store"
)
type Cache struct{ *kv.DB }
type File struct{ Name string }
func (File) Close() error { return nil }
type Closer interface{ Close() error }
func Open() {}
func main(all map[string][]*kv.DB, c Closer, r io.Closer, x any, f *os.File, w sync.WaitGroup) {
	db, _ := kv.Open() // @sure2
	db.Close() // @sure1
	Cache{}.Close() // @sure1
	for _, one := range all["a"] { one.Close() } // @sure1
	c.Close() // @possible1
	r.Close() // @possible1
	f.Close(); w.Close(); File{Name: "b"}.Close(); Open()
	switch v := x.(type) {
	case File: v.Close()
	case *kv.DB: v.Close() // @sure1
	}
	_ = []kv.DB{{Name: "c"}} // @sure3
	{ db := File{}; db.Close(); _ = db.Name }
}
""",
    }
    await check(connect, tmp_path, files, "DB.Close", "store.Open", "DB.Name")


async def test_java(tmp_path, connect):
    files = {
        "src/main/java/shop/Cart.java": """\
package shop;
public class Cart implements Priced {
  int total;
  public int total() { return total; } // @def1
  public static Cart of(String name) { return null; } // @def2
  public static Cart of(int size) { return of("a"); } // @sure2
  class Line { int sum() { return total(); } } // @sure1
}
class Bill { int total() { return total(); } }
interface Priced { int total(); }
""",
        "src/test/java/shop/CartTest.java": """\
package shop;
import java.util.*;
import static shop.Cart.of; // @sure2
class CartTest extends Cart {
  void run(List<Cart> carts, Map<String, Bill> bills, Priced priced, Unknown other) {
    total(); // @sure1
    var made = Cart.of(1);
    made.total(); // @sure1
    of("b"); // @sure2
    carts.forEach(cart -> cart.total()); // @sure1
    carts.stream().map(Cart::total); // @sure1
    bills.get("a").total();
    priced.total(); // @possible1
    other.find().total(); // @possible1
    other.find().total(1);
    Cart.class.getMethod("total"); // @possible1
    log("total");
  }
}
""",
    }
    await check(connect, tmp_path, files, "src/main/java/shop/Cart.java:4", "src/main/java/shop/Cart.java:5")


async def test_rust(tmp_path, connect):
    files = {
        "Cargo.toml": '[package]\nname = "my-shop"\n',
        "src/lib.rs": "pub mod net;\nmod old;\npub use net::dial as connect; // @sure2\n",
        "src/net/mod.rs": """\
mod send;
pub struct Conn { pub send: u8 }
pub fn dial() -> Result<Conn, ()> { todo!() } // @def2
pub trait Sender { fn send(&self); }
impl Sender for Conn { fn send(&self) {} } // @def3
""",
        "src/net/send.rs": """\
use super::*;
impl Conn {
    pub fn close(&self) {} // @def1
    pub fn new() -> Self { let made = dial().unwrap(); Self::close(&made); made } // @sure1 @sure2
}
""",
        "src/old.rs": "pub fn dial() {}\npub struct File;\nimpl File { fn close(&self) { dial(); self.close() } }\n",
        "tests/it.rs": """\
use my_shop::{connect, net::{self, Conn, Sender}}; // @sure2
fn run<S: Sender>(all: &[Box<Conn>], maybe: Option<Conn>, sender: S, file: std::fs::File) {
    let conn = connect()?; // @sure2
    net::dial(); // @sure2
    conn.close(); // @sure1
    assert_eq!(Conn::new().close(), ()); // @sure1
    for one in all { one.close() } // @sure1
    if let Some(conn) = maybe { conn.send() } // @sure3
    sender.send(); // @possible3
    let conn = file;
    conn.close();
    Conn { send: 1 }.send;
    unknown().close(); // @possible1
}
""",
    }
    await check(connect, tmp_path, files, "Conn::close", "net::dial", "src/net/mod.rs:5")


async def test_other_languages(tmp_path, connect):
    files = {
        "Cart.cs": """\
class Cart {
  public int Total() { return 1; } // @def1
  int Twice(Cart other) { return this.Total() + Total(); } // @sure1
  int Theirs(Cart other) { return other.Total(); } // @possible1
  int Shadowed(int Total) { return Total; }
}
class Bill { int Total() { return 0; } int Due() { return this.Total(); } }
class Basket : Cart { int Due() { return Total(); } } // @sure1
""",
        "src/Shop/Till.php": "<?php\nnamespace Shop;\nclass Till { // @def2\n}\n",
        "app.php": "<?php\nuse Shop\\Till as Register; // @sure2\nnew Register(); // @sure2\n$text = 'a Till';\n",
        "a.c": "int checksum(void) { return 0; } // @def3\n",
        "b.c": "int f(void) { return checksum(); } // @sure3\nint g(int checksum) { return checksum; }\n",
    }
    await check(connect, tmp_path, files, "Cart.Total", "Till", "checksum")


async def test_go_promotes_the_least_deeply_embedded_method(tmp_path, connect):
    code = """\
package p
type Deep struct{}
func (Deep) Close() {}
type Near struct{}
func (Near) Close() {} // @def
type Middle struct{ Deep }
type Outer struct {
	Middle
	Near
}
func use(outer Outer) {
	outer.Close() // @sure
	outer.Middle.Close()
}
"""
    await check(connect, tmp_path, {"p.go": code}, "Near.Close")


async def test_go_follows_a_value_that_is_made_once(tmp_path, connect):
    code = """\
package p
import "sync"
type Pool struct{}
func (Pool) Close() {} // @def
var pool = sync.OnceValue(func() Pool { return Pool{} })
func use() { pool().Close() } // @sure
"""
    await check(connect, tmp_path, {"p.go": code}, "Pool.Close")
