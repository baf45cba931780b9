"""One question, from the indexes to a page of hits."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

import anyio
from anyio import to_thread

from grepmux.api import GrepmuxError, Hit, Snapshot, current_call, gather, split_lines
from grepmux_semantic.embedding.embedder import CHANGED_MODEL, Embedded
from grepmux_semantic.embedding.matrix import Similarity
from grepmux_semantic.embedding.provider import Provider
from grepmux_semantic.lexical.corpus import IndexedFile
from grepmux_semantic.lexical.record import TermPlaces
from grepmux_semantic.project import Project, within_deadline
from grepmux_semantic.ranking.candidates import Candidate, RepoView, choose
from grepmux_semantic.ranking.pool import Pool
from grepmux_semantic.ranking.question import Question
from grepmux_semantic.ranking.ranker import Ranking
from grepmux_semantic.reports.leads import with_leads
from grepmux_semantic.reports.ranker import ReportRanking
from grepmux_semantic.reports.report import Report, is_report

_VECTORS_SECONDS = 3.0
_QUESTION_SECONDS = 3.0
_COMMAND_SECONDS = 20.0


@dataclass
class Answer:
    hits: list[Hit] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)
    lines: list[Sequence[str]] = field(default_factory=list)
    """Each hit's file."""
    more: bool = False
    with_vectors: bool = False
    behind: int = 0
    """Files that the index has yet to take in."""
    progress: str = ""
    excluded: int = 0
    """Files that the user keeps out of the index, installed dependencies, and files that look like secrets."""
    trouble: str = ""
    """Why some files could not even be listed."""
    remarks: list[str] = field(default_factory=list)


def ranking_of(pool: Pool, views: Sequence[RepoView]) -> Ranking:
    return ReportRanking(pool.question, pool, views) if isinstance(pool.question, Report) else Ranking(pool, views)


class Inquiry:
    def __init__(self, text: str, projects: Sequence[Project], provider: Provider | None) -> None:
        self._question = (Report if is_report(text) else Question).read(text)
        self._projects, self._provider = projects, provider
        self._answer = Answer()

    async def answer(
        self,
        keeps: Callable[[str], bool],
        limit: int,
        served: Collection[tuple[str, str]] = (),
        *,
        by_words: bool = True,
    ) -> Answer:
        """The best `limit` files but those that earlier pages have `served`."""
        snapshots = await gather(Project.current, self._projects)
        vector = await self._vector(keeps)
        # From here on the corpora are fixed, whatever the background does.
        stale = [self._account(project, one, keeps) for project, one in zip(self._projects, snapshots, strict=True)]
        views = [RepoView(one.words.corpus, one.words.history, self._likeness(one, vector)) for one in self._projects]
        self._answer.with_vectors = any(view.similarity for view in views)
        self._question = await to_thread.run_sync(self._question.narrowed, [view.corpus for view in views])
        ranking = await self._rank(views, lambda view, path: path not in stale[view] and keeps(path))
        if ranking is not None:
            files = ranking.pool.candidates.files
            order = await to_thread.run_sync(lambda: ranking.order(by_words=by_words))
            order = [row for row in order if (self._name(files[row[0]].view), files[row[0]].path) not in served]
            self._answer.more = len(order) > limit
            await self._present(ranking, order[:limit], len(served))
        return self._answer

    def _name(self, view: int) -> str:
        return self._projects[view].repo.name

    def _account(self, project: Project, snapshot: Snapshot, keeps: Callable[[str], bool]) -> set[str]:
        answer, behind = self._answer, project.words.behind(snapshot)
        total = len(snapshot.digests) + len(snapshot.pending)
        if lacking := sum(path in snapshot.digests or path in snapshot.pending for path in behind):
            answer.behind += lacking
            done = min(total - 1, max(total - lacking, project.words.analysed if lacking > total / 2 else 0))
            answer.progress = f"{done:,} of {total:,} files"
        left_out = Counter(why for path, why in snapshot.left_out.items() if why != "binary" and keeps(path))
        answer.excluded += left_out.pop("excluded", 0) + sum(map(keeps, project.words.secrets()))
        answer.trouble = answer.trouble or getattr(snapshot, "trouble", "")
        answer.remarks += [f"{count} file{'s' * (count > 1)} not ranked: {why}" for why, count in left_out.items()]
        return behind

    async def _vector(self, keeps: Callable[[str], bool]) -> Embedded | None:
        if self._provider is None or not self._provider.understands(self._question.gist):
            return None
        indexes = [project.vectors for project in self._projects if project.vectors and not project.words.is_busy]
        if not indexes or not self._question.words:
            return None
        asked = self._provider.question(self._question.gist)
        vector, trouble = None, ""
        # A command leaves nothing running, so it waits for the vectors of the files that the words favour.
        waits, likely = current_call().waits, set[str]()
        if waits:
            views = [RepoView(one.words.corpus, one.words.history) for one in self._projects]
            candidates = await to_thread.run_sync(choose, self._question, views, lambda _, path: keeps(path))
            likely = {file.path for file in candidates.files}
        seconds = _COMMAND_SECONDS if waits else _VECTORS_SECONDS
        with anyio.move_on_after(within_deadline(_QUESTION_SECONDS + seconds, 0.8 if waits else 0.5)):
            for index in indexes:
                index.start(likely)
            for index in indexes:
                await index.settle(within_deadline(seconds, 0.7 if waits else 0.5))
            if any(index.summaries.matrix for index in indexes):
                trouble = f"{self._provider.embedder.model} is slow to answer"
                with anyio.move_on_after(_QUESTION_SECONDS):
                    try:
                        vector, trouble = await asked.result(), ""
                    except GrepmuxError as error:
                        trouble = str(error)
        unfinished = [index for index in indexes if not index.is_current]
        if unfinished and not trouble:
            trouble = self._provider.trouble or next((index.trouble for index in unfinished if index.trouble), "")
        if trouble:
            self._answer.remarks.append(f"{'some' if vector is not None else 'no'} embeddings: {trouble}")
        elif unfinished:
            done, wanted, tier = unfinished[0].progress
            rest = "`grepmux index` does the rest" if waits else "the rest are under way"
            progress = (
                f"embedded the {tier} of {done:,} of {wanted:,} files" if wanted else "some files lack embeddings"
            )
            self._answer.remarks.append(f"{progress}; {rest}")
        return vector

    def _likeness(self, project: Project, embedded: Embedded | None) -> Similarity | None:
        if embedded is None or project.vectors is None or project.vectors.summaries.identity != embedded.identity:
            return None
        vector = embedded.vectors[0]
        summaries, chunks = project.vectors.summaries.matrix, project.vectors.chunks.matrix
        if summaries is None or not summaries.size:
            return None
        if any(matrix and matrix.size and matrix.width != len(vector) for matrix in (summaries, chunks)):
            self._answer.remarks.append(f"no embeddings: {CHANGED_MODEL}")
            return None
        return Similarity(vector, summaries, chunks if chunks and chunks.size else None)

    async def _rank(self, views: Sequence[RepoView], keeps: Callable[[int, str], bool]) -> Ranking | None:
        if not self._question.words or not views:
            return None
        candidates = await to_thread.run_sync(choose, self._question, views, keeps)
        details = await self._details(candidates.files)
        if isinstance(self._question, Report) and len(details) == len(candidates.files):
            found = [details[file] for file in candidates.files]
            candidates = await to_thread.run_sync(with_leads, self._question, candidates, found, views, keeps)
            details |= await self._details(candidates.files[len(found) :])
        if lost := {(file.view, file.path) for file in candidates.files if file not in details}:
            # Edited in the last moment, and gone from the store as well.
            return await self._rank(views, lambda view, path: (view, path) not in lost and keeps(view, path))
        if not details:
            return None
        ordered = [details[file] for file in candidates.files]
        return await to_thread.run_sync(lambda: ranking_of(Pool(self._question, candidates, ordered), views))

    async def _details(self, files: Sequence[Candidate]) -> dict[Candidate, TermPlaces]:
        details: dict[Candidate, TermPlaces] = {}
        for view, project in enumerate(self._projects):
            if own := {file.path: file for file in files if file.view == view}:
                found = await project.words.records.details([IndexedFile(path, one.key) for path, one in own.items()])
                details |= {own[path]: one for path, one in found.items()}
        return details

    async def _present(self, ranking: Ranking, order: Sequence[tuple[int, float]], served: int) -> None:
        files, answer, texts = ranking.pool.candidates.files, self._answer, {}
        for view, project in enumerate(self._projects):
            own = {files[file].path: file for file, _ in order if files[file].view == view}
            for path, (digest, text) in (await project.words.index.texts(list(own)) if own else {}).items():
                if project.words.records.key_for(path, digest) == files[own[path]].key:
                    texts[own[path]] = text
                else:
                    answer.behind += 1
                    answer.progress = answer.progress or "a file has just changed"

        def add_hits() -> None:
            for place, (file, score) in enumerate(order):
                if file in texts:
                    lines = split_lines(texts[file])
                    spans = ranking.spans(file, lines, served + place) if lines else ()
                    answer.hits.append(Hit(self._name(files[file].view), files[file].path, spans))
                    answer.scores.append(score)
                    answer.lines.append(lines)

        await to_thread.run_sync(add_hits)
