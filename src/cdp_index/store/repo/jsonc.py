from cdp_index.store.records.jsonc import *  # noqa: F403
