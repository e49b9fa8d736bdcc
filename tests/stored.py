"""Small collections, and databases for them."""

import json
from contextlib import closing

import apsw

from cdp_index.knowledge.collections.catalog import declared
from cdp_index.knowledge.collections.items import Diagnostic, Item
from cdp_index.knowledge.collections.storage import Collection
from cdp_index.store.repo.projects import Projects
from cdp_index.store.repo.root import find_repository

META = {"type": "json", "merge": "top-level"}
STATS = {"type": "sqlite", "path": "stats.sqlite", "table": "stats", "key": "slug"}
STATS_TABLE = "CREATE TABLE stats (slug, views);"


def declare(repo, **settings):
    repo.write("knowledge.json", json.dumps({"collections": {"notes": settings}}, indent=1))


def collection(repo, **settings):
    declare(repo, **settings)
    found = find_repository(repo.path)
    return Collection(declared(found, Projects(found, ["knowledge.json"]).all)[0])


def read(repo, **settings):
    found = list(collection(repo, **settings).items())
    items = {each.id: each for each in found if isinstance(each, Item)}
    return items, [each for each in found if isinstance(each, Diagnostic)]


def sql(repo, script, name="stats.sqlite"):
    with closing(apsw.Connection(str(repo.path / name))) as db:
        return db.execute(script).fetchall()
