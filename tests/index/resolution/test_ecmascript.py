from tests.index.resolution.marks import check


async def test_exports_and_configured_paths(tmp_path, connect):
    files = {
        "package.json": '{"dependencies": {"lodash": "4"}}',
        "tsconfig.json": '{"extends": "./base", /* the rest is there */}',
        "base.json": '{"compilerOptions": {"baseUrl": ".", "paths": {"@lib/*": ["src/lib/*"],}}}',
        "src/lib/util.ts": "export function load() {} // @def1\nexport default class Store {} // @def2\n",
        "src/lib/index.ts": """\
export { load as fetchIt } from "./util.js"; // @sure1
export * from "./util";
export { default as Keeper } from "./util"; // @sure2
""",
        "src/other.ts": "export function load() {}\nload();\n",
        "packages/ui/package.json": '{"name": "@acme/ui", "main": "dist/index.js"}',
        "packages/ui/src/index.ts": 'export * as util from "../../../src/lib/util";\n',
        "src/app.tsx": """\
import { fetchIt, Keeper } from "@lib/index"; // @sure1 @sure2
import * as lib from "./lib";
import Depot from "./lib/util"; // @sure2
import { util } from "@acme/ui";
import { load } from "lodash";
fetchIt(); // @sure1
lib.load(); // @sure1
util.load(); // @sure1
load(), ({ load: 1 }), "load it";
new Depot(); // @sure2
const view = <Keeper />; // @sure2
function inner(fetchIt) { fetchIt(); }
""",
        "src/Page.vue": """\
<script setup>
import { load } from "./lib/util"; // @sure1
</script>
<template><a @click="load" /></template> <!-- @possible1 -->
""",
    }
    await check(connect, tmp_path, files, "src/lib/util.ts#load", "Store")


async def test_receivers(tmp_path, connect):
    source = """\
interface Sink { next(): void }
interface Pager { next(): void; previous(): void }
class Base { next() {} run() { this.next(); } } // @possible
class Feed<T> extends Base {
  next() { super.next(); } // @def
  constructor(private inner: Feed<T>, start: (feed: Feed<T>) => void) { super(); }
  go() { const step = () => this.inner.next(); } // @sure
}
class Cursor { next() {} }
async function use(feeds: Feed<1>[], byName: Map<string, Cursor>, sink: Sink, pager: Pager, any: any) {
  new Feed(feeds[0], (feed) => feed.next()); // @sure
  feeds.forEach((feed) => feed?.next()); // @sure
  byName.get("a")!.next();
  for (const one of feeds) one["next"](); // @sure
  const { next } = await made(); // @sure
  sink.next(); // @possible
  pager.next();
  any.next(); // @possible
  (any as Cursor).next();
  if (any instanceof Cursor) any.next();
}
async function made(): Promise<Feed<1>> {}
"""
    await check(connect, tmp_path, {"a.ts": source}, "Feed.next")


async def test_commonjs_and_prototypes(tmp_path, connect):
    files = {
        "lib/route.js": """\
module.exports = Route; // @sure1
function Route() { this.stack = []; } // @def1
Route.prototype.add = function () {}; // @sure1 @def2
Route.prototype.all = function () { this.add(); }; // @sure1 @sure2
""",
        "lib/util.js": "function tidy() {} // @def3\nmodule.exports = { clean: tidy }; // @sure3\n",
        "app.js": """\
const Path = require("./lib/route"); // @sure1
const { clean } = require("./lib/util"); // @sure3
new Path().add(); // @sure1 @sure2
new Set().add();
clean(); // @sure3
require("./lib/util").clean(); // @sure3
""",
    }
    await check(connect, tmp_path, files, "Route", "Route.add", "tidy")


async def test_a_variable_that_changes_loses_no_use(tmp_path, connect):
    code = """\
class Url {
  open() {} // @def
}
class Disk { open() {} }
function visit(place, more) {
  if (place instanceof Disk) {
    place.open();
    place = new Url();
    place.open(); // @possible
  }
  const disks = [new Disk()], places = [new Disk()];
  places.push(more);
  disks[0].open();
  places[1].open(); // @possible
}
"""
    await check(connect, tmp_path, {"places.js": code}, "Url.open")


async def test_type_guards_and_default_values(tmp_path, connect):
    code = """\
class Url {
  open() {} // @def
}
class Disk { open() {} }
function isUrl(x: any): x is Url { return true; }
declare const isDisk: (x: any) => x is Disk;
function visit(place: any, home = new Url(), disk = new Disk()) {
  if (isUrl(place) && place.size) place.open(); // @sure
  else if (isDisk(place)) place.open();
  else place.open(); // @possible
  if (isDisk(place) || home) place.open(); // @possible
  home.open(); // @sure
  disk.open();
  [disk].filter(isUrl)[0].open(); // @sure
  [disk].concat(place)[0].open(); // @possible
  if (!isDisk(place)) {
    place.open(); // @possible
    return;
  }
  place.open();
  load().forEach((place) => place.open()); // @possible
}
"""
    await check(connect, tmp_path, {"places.ts": code}, "Url.open")
