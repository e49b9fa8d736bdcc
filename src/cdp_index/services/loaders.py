"""The loader of each feature, which is all that the index knows of them."""

from cdp_index.analytics.observations import OBSERVATIONS
from cdp_index.assist.readings import LOADER as READINGS
from cdp_index.code.loader import CodeLoader
from cdp_index.documents.loader import DocumentLoader
from cdp_index.feedback.fold import RESPONSES, TRIAGE
from cdp_index.graph.fold import LOADER as GRAPH_LOADER
from cdp_index.history.source import HistorySource
from cdp_index.index.loader import Loader, Source
from cdp_index.index.runs import LOADER as RUNS
from cdp_index.memory.fold import LOADER as MEMORY_LOADER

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
