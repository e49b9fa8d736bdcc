"""A knowledge base that lives in a git repository. Start with `cdp_index.open()`.

Names load on first use, so that importing the package costs a hook or a command nothing.
"""

__version__ = "0.2.0"

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cdp_index.public import *  # noqa: F403
else:

    def __getattr__(name):
        from importlib import import_module

        # `from cdp_index import errors` asks here before it tries the submodule.
        if name in ("open", "open_database", "__all__") or name[0].isupper():
            home = "api" if name in ("open", "open_database", "KnowledgeBase") else "public"
            return getattr(import_module(f"cdp_index.{home}"), name)
        raise AttributeError(f"module 'cdp_index' has no attribute {name!r}")
