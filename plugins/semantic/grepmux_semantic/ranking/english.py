"""What programmers' English adds to stemming: empty words, abbreviations and agent nouns."""

from functools import cache

from grepmux_semantic.lexical.words import stem

_STOP_WORDS = """
a about across after all also an and any are as at be been before being between both but by can could did do does
doing done during each for from had has have how i if in instead into is it its just like may me more most my no not
of on only or other our out over should so some such than that the their them then there these they this those through
to under up us via was we were what when where whether which while who whose why will with within without would you
your
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())

_FILLERS = """
code implement implementation logic work handling happen find show use using used support fix add avoid allow make
ensure improve correct properly function helper
"""

_REPORT_FILLERS = """
actual already anything appear behave behavior behaviour believe better bug case cause change current currently describe
doesn don even example expect fail feature following get give going happen hello idea isn issue know look need never new
now one please possible problem quite rather really report reproduce request result right run said same say see seem
similar simple since something still sure test thank thing think try two ve want way well wrong yet
"""

# Each word, then the ways in which code shortens it.
_ABBREVIATIONS = """
address addr, administrator admin, allocate alloc, application app, argument arg, asynchronous async, attribute attr,
authenticate auth authn, authorize auth authz, buffer buf, calculate calc, callback cb, certificate cert,
channel chan, character char, command cmd, compare cmp, configuration config cfg conf, connection conn,
constant const, context ctx, control ctrl ctl, convert conv, count cnt, credential cred, current cur curr,
database db, decimal dec, declaration decl, definition def, delete del, dependency dep, descriptor desc fd,
destination dest dst, development dev, dictionary dict, difference diff, directory dir folder, document doc,
documentation doc, dynamic dyn, element elem, environment env, error err, evaluate eval, event ev evt, exception exc,
execute exec, expression expr, extension ext, filesystem fs, format fmt, function fn func, generate gen, header hdr,
hexadecimal hex, identifier id ident, image img, implementation impl, index idx, information info, initialize init,
integer int, boolean bool, interface iface, iterator iter, language lang, length len, library lib, manager mgr,
maximum max, memory mem, message msg, metadata meta, minimum min, module mod, navigation nav, network net, number num,
object obj, operation op, option opt, package pkg, parameter param, password passwd pwd, permission perm, pointer ptr,
position pos, previous prev, process proc, production prod, property prop, protocol proto, random rand, receive recv,
reference ref, regex regexp, remove rm, repository repo, request req, response resp res, schedule sched, sequence seq,
service svc, server srv, signal sig, socket sock, source src, specification spec, standard std, statement stmt,
statistics stat, string str, synchronous sync, synchronize sync, system sys, template tmpl tpl, temporary tmp temp,
terminal term tty, transaction tx txn, utility util, value val, variable var, vector vec, version ver, websocket ws,
window win, compatibility compat, register registration registry, resolve resolution, compose composition,
verify verification, define definition, convert conversion, subscribe subscription, notify notification,
describe description, invoke invocation, identify identification, analyze analysis, destroy destruction,
expire expiry, recover recovery
"""


@cache
def fillers() -> frozenset[str]:
    """Stems that frame a question more often than they name its subject."""
    return frozenset(map(stem, _FILLERS.split()))


@cache
def report_fillers() -> frozenset[str]:
    """The same for reports, which tell a story around their subject."""
    return fillers() | frozenset(map(stem, _REPORT_FILLERS.split()))


@cache
def _alternatives() -> dict[str, set[str]]:
    table: dict[str, set[str]] = {}
    for group in _ABBREVIATIONS.split(","):
        word, *others = map(stem, group.split())
        table.setdefault(word, set()).update(others)
        for other in others:
            table.setdefault(other, set()).add(word)
    return table


def relatives(word: str) -> list[str]:
    """The stems of other ways to write a lower-case word: `ctx` for `context`, `parser` for `parsing`."""
    own = stem(word)
    found = set(_alternatives().get(own, ()))
    if len(own) > 4 and own.endswith(("er", "or")):
        found.add(stem(own[:-2] + "ing"))
    elif len(own) > 2 and own.isalpha():
        base = own.removesuffix("e")
        found.update(stem(base + ending) for ending in ("er", "or", base[-1] + "er"))
    return sorted(found - {own})
