"""Which of the repository's files an import means, judged from their paths."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from cdp_index.knowledge.code.symbols import language_of

_SCRIPT_SUFFIXES = (".ts", ".tsx", ".d.ts", ".js", ".jsx", ".mjs", ".cjs")
# TypeScript imports a file by the name that it will have once compiled.
_COMPILED_FROM = {".js": (".ts", ".tsx"), ".jsx": (".tsx",), ".mjs": (".mts",), ".cjs": (".cts",)}
_RUST_ROOTS = ("lib.rs", "main.rs")


class Resolver:
    """Resolves imports among `paths`. `go_modules` gives each Go module's folder."""

    def __init__(self, paths: Sequence[str], go_modules: Mapping[str, str]) -> None:
        self._paths, self._go_modules = frozenset(paths), go_modules
        self._folders = {posixpath.dirname(path) for path in paths}

    def target(self, source: str, module: str, name: str | None) -> str | None:
        """Return the file or package folder that `source` imports, unless that is in doubt."""
        folder = posixpath.dirname(source)
        match language_of(source):
            case "python":
                return self._python(folder, module, name)
            case "go":
                return self._go(module)
            case "rust":
                return self._rust(source, module.split("::"))
            case "java":
                return self._java(folder, module.split("."))
            case _:
                return self._script(folder, module)

    def _first(self, paths: Iterable[str]) -> str | None:
        return next(filter(self._paths.__contains__, map(posixpath.normpath, paths)), None)

    def _python(self, folder: str, module: str, name: str | None) -> str | None:
        dotted = module.lstrip(".")
        stem = dotted.replace(".", "/")
        if dots := len(module) - len(dotted):
            roots = [posixpath.join(folder, *[".."] * (dots - 1))]
        else:
            roots = [each for each in _upwards(folder) if not self._is_package(each)]
            roots += ["src", *self._python_roots.get(dotted.partition(".")[0], ())]
        return self._first(
            posixpath.join(root, stem, *more) + ending
            for root in roots
            for more in ([name] if name else [], [])
            for ending in ("/__init__.py", ".py", ".pyi")
        ) or (self._first(["__init__.py"]) if roots == [""] and not stem else None)

    def _is_package(self, folder: str) -> bool:
        return bool(folder) and f"{folder}/__init__.py" in self._paths

    @cached_property
    def _python_roots(self) -> dict[str, list[str]]:
        """The folder that holds each top-level package whose name is unique."""
        roots = defaultdict(list)
        for parent, name in map(posixpath.split, filter(self._is_package, self._folders)):
            if not any(map(self._is_package, _upwards(parent))):
                roots[name].append(parent)
        return {name: found for name, found in roots.items() if len(found) == 1}

    def _script(self, folder: str, module: str) -> str | None:
        if not module.startswith("."):
            return None
        path = posixpath.join(folder, module)
        stem, suffix = posixpath.splitext(path)
        return self._first(
            [
                path,
                *(stem + each for each in _COMPILED_FROM.get(suffix, ())),
                *(start + each for start in (path, f"{path}/index") for each in _SCRIPT_SUFFIXES),
            ]
        )

    def _go(self, module: str) -> str | None:
        for prefix in _upwards(module):
            if prefix in self._go_modules:
                folder = (self._go_modules[prefix] + module[len(prefix) :]).strip("/")
                return (folder or ".") if folder in self._folders else None
        return None

    def _rust(self, source: str, parts: list[str]) -> str | None:
        folder, file = posixpath.split(source)
        here = folder if file in (*_RUST_ROOTS, "mod.rs") else source.removesuffix(".rs")
        # A path that starts with a plain name, or with `self`, must name a module below this one.
        least = 0 if parts[0] in ("crate", "super") else 1
        if parts[0] == "crate":
            root = self._first(posixpath.join(a, b) for a in _upwards(folder) for b in _RUST_ROOTS)
            here = posixpath.dirname(root or source)
        here = posixpath.join(here, *[".."] * parts.count("super"))
        names = [part for part in parts if part not in ("crate", "self", "super")]
        return self._first(
            posixpath.join(here or ".", *names[:size]) + ending
            for size in range(len(names), least - 1, -1)
            for ending in (".rs", "/mod.rs", "/lib.rs", "/main.rs")
        )

    def _java(self, folder: str, parts: list[str]) -> str | None:
        # The last parts may name a nested class or a static member.
        for size in range(len(parts), 1, -1):
            ending = "/" + "/".join(parts[:size])
            files = self._java_files.get(parts[size - 1], ())
            if found := [path for path in files if f"/{path}".endswith(f"{ending}.java")]:
                return _nearest(folder, found)
        if parts[-1] != "*":
            return None
        ending = "/" + "/".join(parts[:-1])
        return _nearest(folder, [each for each in self._folders if f"/{each}".endswith(ending)])

    @cached_property
    def _java_files(self) -> dict[str, list[str]]:
        files = defaultdict(list)
        for path in self._paths:
            files[posixpath.basename(path).removesuffix(".java")].append(path)
        return files


def _upwards(folder: str) -> list[str]:
    parts = folder.split("/") if folder else []
    return ["/".join(parts[:size]) for size in range(len(parts), -1, -1)]


def _nearest(folder: str, paths: list[str]) -> str | None:
    for above in _upwards(folder):
        if near := [path for path in paths if not above or f"{path}/".startswith(f"{above}/")]:
            return near[0] if len(near) == 1 else None
    return None
