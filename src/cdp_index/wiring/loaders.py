"""The loader of each feature, which is all that the index knows of them."""

from cdp_index.answers.ai.readings import LOADER as READINGS
from cdp_index.knowledge.analytics.observations import OBSERVATIONS
from cdp_index.knowledge.code.loader import CodeLoader
from cdp_index.knowledge.documents.loader import DocumentLoader
from cdp_index.knowledge.feedback.fold import RESPONSES, TRIAGE
from cdp_index.knowledge.graph.fold import LOADER as GRAPH_LOADER
from cdp_index.knowledge.history.source import HistorySource
from cdp_index.knowledge.memory.fold import LOADER as MEMORY_LOADER
from cdp_index.store.index.loader import Loader, Source
from cdp_index.store.index.runs import LOADER as RUNS

LOADERS: tuple[Loader, ...] = (
    DocumentLoader(),
    MEMORY_LOADER,
    GRAPH_LOADER,
    RESPONSES,
    TRIAGE,
    OBSERVATIONS,
    RUNS,
    READINGS,
    CodeLoader(),
)
SOURCES: tuple[Source, ...] = (HistorySource(),)
