"""Each feature's loaders, sources and queues, which is all that the index knows of them."""

from cdp_index.answers.ai.readings import LOADER as READINGS
from cdp_index.knowledge.analytics.observations import OBSERVATIONS
from cdp_index.knowledge.code.for_graph import AFTER_INDEXING
from cdp_index.knowledge.code.loader import CodeLoader
from cdp_index.knowledge.documents.loader import DocumentLoader
from cdp_index.knowledge.feedback.fold import RESPONSES, TRIAGE
from cdp_index.knowledge.graph.derived.dropped import note_changed_code, note_dropped
from cdp_index.knowledge.graph.fold import LOADER as GRAPH_LOADER
from cdp_index.knowledge.history.source import HistorySource
from cdp_index.knowledge.memory.fold import LOADER as MEMORY_LOADER
from cdp_index.store.index.items import AFTER_DROP, AFTER_PUT
from cdp_index.store.index.loader import ExtrasReader, Loader, Source
from cdp_index.store.index.runs import LOADER as RUNS
from cdp_index.store.repo.projects import Projects
from cdp_index.store.repo.root import Repository
from cdp_index.store.vectors.outbox import enqueue


def _open_sidecars(repo: Repository, projects: Projects) -> ExtrasReader:
    # Few repositories have sidecars, and the others never load their readers.
    from cdp_index.knowledge.collections.sidecars.of_documents import DocumentSidecars

    return DocumentSidecars(repo, projects)


LOADERS: list[Loader] = [
    DocumentLoader(_open_sidecars),
    MEMORY_LOADER,
    GRAPH_LOADER,
    RESPONSES,
    TRIAGE,
    OBSERVATIONS,
    RUNS,
    READINGS,
    CodeLoader(),
]
SOURCES: list[Source] = [HistorySource()]

AFTER_PUT.append(enqueue)
AFTER_DROP.append(note_dropped)
AFTER_INDEXING.append(note_changed_code)
