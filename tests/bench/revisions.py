"""A clone's revisions as the semantic backend would see them, read straight from git. What is slow is kept on disk."""

import os
import pickle
import re
import sqlite3
import subprocess
from functools import cache, partial
from hashlib import blake2b

import numpy as np

from grepmux.api import (
    Category,
    Chunk,
    Definition,
    ParsedFile,
    Source,
    category_of,
    decode,
    is_binary,
    is_installed,
    looks_secret,
)
from grepmux.index.parsing.languages import BUILT_IN
from grepmux.index.parsing.parser import Parser
from grepmux_semantic.embedding.matrix import FileVectors, Matrix, quantized
from grepmux_semantic.embedding.onnx_model import OnnxModel
from grepmux_semantic.embedding.passages import chunks_of, summary_of
from grepmux_semantic.embedding.selection import files_to_embed
from grepmux_semantic.lexical.analysis import Analyser
from grepmux_semantic.lexical.corpus import SEGMENT_FILES, Corpus, IndexedFile, Segment
from grepmux_semantic.lexical.history import COMMITS, History, log_arguments
from grepmux_semantic.lexical.parsed_text import ParsedText
from grepmux_semantic.lexical.records import FORMAT
from grepmux_semantic.settings import SemanticSettings

LARGEST_FILE = 1 << 20


@cache
def is_ranked(path):
    return not is_installed(path) and not looks_secret(path)


class Kept:
    """Bytes by key. Delete the folder after a change to the parser or to what is embedded."""

    def __init__(self, folder, name):
        folder.mkdir(parents=True, exist_ok=True)
        self._db = sqlite3.connect(folder / f"{name}.sqlite", 60, isolation_level=None)
        self._db.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF; "
            "CREATE TABLE IF NOT EXISTS kept (key TEXT PRIMARY KEY, value BLOB)"
        )

    def data(self, key, make):
        if row := self._db.execute("SELECT value FROM kept WHERE key = ?", (key,)).fetchone():
            return row[0]
        self._db.execute("REPLACE INTO kept VALUES (?, ?)", (key, value := make()))
        return value

    def value(self, key, make):
        return pickle.loads(self.data(key, lambda: pickle.dumps(make())))


class Embeddings:
    def __init__(self, folder, name):
        self.name = name
        self._model, self._kept = (
            OnnxModel(name, SemanticSettings()),
            Kept(folder, f"vectors-{name.replace('/', '--')}"),
        )

    def of(self, text):
        key = blake2b(text.encode("utf-8", "replace"), digest_size=12).hexdigest()
        return np.frombuffer(self._kept.data(key, lambda: quantized(self._model.embed([text]).vectors).tobytes()), "i1")


class Clone:
    def __init__(self, folder, kept):
        self.folder = folder
        self._parses, self._derived = Kept(kept, "parses"), Kept(kept, f"derived-{FORMAT}")
        self._parser, self._analyser, self._records, self._vectors = Parser(BUILT_IN), Analyser(), {}, {}
        self._objects, self._commits = None, {}

    def git(self, *arguments, root=""):
        return subprocess.check_output(["git", *arguments], cwd=self.folder / root)

    def text(self, blob):
        """None for a binary file."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": self.folder}
        self._objects = self._objects or subprocess.Popen(["git", "cat-file", "--batch"], **pipes)
        self._objects.stdin.write(f"{blob}\n".encode())
        self._objects.stdin.flush()
        data = self._objects.stdout.read(int(self._objects.stdout.readline().split()[2]) + 1)[:-1]
        return None if is_binary(data) else decode(data)

    def parsed(self, path, blob):
        if (text := self.text(blob)) is None:
            return None

        def parse():
            found = self._parser.parse(path, text)
            return found.language, list(map(tuple, found.definitions)), list(map(tuple, found.chunks))

        language, definitions, chunks = self._parses.value(f"{blob} {path.rpartition('/')[2]}", parse)
        found = ParsedFile(language, [Definition(*one) for one in definitions], (), [Chunk(*one) for one in chunks])
        return ParsedText.of(path, Source(blob, text, found))

    def record(self, path, blob):
        def analyse():
            return (parsed := self.parsed(path, blob)) and self._analyser.analyse(parsed)

        if (key := f"{blob} {path.rpartition('/')[2]}") not in self._records:
            self._records[key] = self._derived.value(key, analyse)
        return self._records[key]

    def vectors(self, embeddings, passages_of, tier, path, blob):
        def embed():
            passages = passages_of(path, self.parsed(path, blob))
            return np.array(list(passages), np.int32), np.array([embeddings.of(text) for text in passages.values()])

        if (key := f"{embeddings.name} {tier} {blob} {path}") not in self._vectors:
            self._vectors[key] = self._derived.value(key, embed)
        return self._vectors[key]

    def history(self, revision, root):
        """Of the commits up to `revision`, and no later."""
        arguments = [f"--relative={root}" if one == "--relative" and root else one for one in log_arguments(revision)]
        if root:
            return History(os.fsdecode(self._derived.data(" ".join(arguments), partial(self.git, *arguments))))
        # Revisions share most of their commits, so each commit's files are listed once.
        commits = self.git("rev-list", "--no-merges", f"--max-count={COMMITS}", revision).decode().split()
        if new := [commit for commit in commits if commit not in self._commits]:
            command = ["git", "log", "--no-walk=unsorted", "--stdin", *arguments[2:-2]]
            run = partial(subprocess.check_output, command, cwd=self.folder, input="\n".join(new).encode())
            log = self._derived.data(f"log {blake2b(''.join(new).encode()).hexdigest()}", run)
            self._commits.update(zip(new, os.fsdecode(log).split("\0\1")[1:], strict=True))
        return History("".join(f"\0\1{self._commits[commit]}" for commit in commits))

    def functions_changed(self, report):
        """A rough label: what the first later commit that names the report's number, or has all its files, changed."""
        return self._derived.value(f"fix {report.name}", partial(self._functions_changed, report))

    def _functions_changed(self, report):
        options = ["--no-merges", "--reverse", "--full-history", "--name-only", "--format=%x00%H %B%x01", "--remotes"]
        log = os.fsdecode(self.git("log", *options, f"^{report.revision}", "--", *report.files)).split("\0")[1:60]
        whole = [one for one in log if set(one.partition("\1")[2].split()) >= set(report.files)]
        number = re.compile(rf"#{report.name.rpartition('-')[2]}\b")
        found = set()
        for commit in [one.split()[0] for one in [*filter(number.search, whole), *whole][:1]]:
            for path in report.files:
                if not (row := self.git("ls-tree", f"{commit}^", "--", path).split()):
                    continue
                detail = self.record(path, row[2].decode())[1]
                diff = os.fsdecode(self.git("diff", "-U0", f"{commit}^", commit, "--", path))
                for start, count in re.findall(r"(?m)^@@ -(\d+)(?:,(\d+))?", diff):
                    lines = range(int(start), int(start) + (int(count or 1) or 2))
                    owners = {int(owner) for owner in detail.line_owners[lines.start : lines.stop]}
                    # Lines that are only added count for the definition that they lie within.
                    if count != "0" or len(owners) == 1:
                        found |= {(path, detail.labels[0][owner]) for owner in owners if owner >= 0}
        return found


class Revision:
    """One folder of a clone at one commit."""

    def __init__(self, clone, revision, root=""):
        self.clone, self.blobs = clone, {}
        for row in os.fsdecode(clone.git("ls-tree", "-rzl", f"{revision}:{root}")).split("\0")[:-1]:
            (mode, _, blob, size), path = row.split("\t", 1)[0].split(), row.split("\t", 1)[1]
            usable = mode.startswith("100") and size.isdigit() and int(size) < LARGEST_FILE
            if usable and is_ranked(path) and clone.record(path, blob):
                self.blobs[path] = blob
        entries = [IndexedFile(path, key) for key, path in enumerate(self.blobs)]
        groups = [entries[start : start + SEGMENT_FILES] for start in range(0, len(entries), SEGMENT_FILES)]
        self.corpus = Corpus().updated(
            (), [Segment(group, [self.record(path)[0] for path, _ in group]) for group in groups]
        )
        self.history = clone.history(revision, root)

    def record(self, path):
        return self.clone.record(path, self.blobs[path])

    def matrices(self, embeddings):
        """The summaries' and the chunks'. To save time only source files have vectors: no label names another."""
        tiers = {"summaries": summary_of, "chunks": partial(chunks_of, as_code=False)}
        chosen = files_to_embed(self.corpus, SemanticSettings().max_vectors)
        return [
            Matrix(
                {
                    path: FileVectors(key, *self.clone.vectors(embeddings, passages_of, tier, path, self.blobs[path]))
                    for path, key in entries
                    if category_of(path) == Category.SOURCE and not path.endswith(".html")
                }
            )
            for (tier, passages_of), entries in zip(tiers.items(), chosen, strict=True)
        ]
