"""What a file's path says: whether it is code, of which type, and whether to pass it over."""

import re
from functools import cache

MAX_SOURCE_BYTES = 1_000_000


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Programs in which a bare name is a variable. In a shell script or a template it is text.
PROGRAMS = _words(
    "py pyi pyw pyx pxd js jsx mjs cjs ts tsx mts cts coffee go rs java kt kts scala sc groovy clj"
    " cljs cljc c h cc cpp cxx c++ hh hpp hxx h++ inl ipp cu cuh ino m mm cs fs fsi fsx vb swift"
    " dart rb rake php pl pm t lua r jl ex exs erl hrl hs lhs ml mli elm purs nim zig cr d v sv"
    " svh vhd vhdl f f90 f95 f03 for pas adb ads cob cbl lisp el scm rkt tcl sol gd gleam hx vala"
    " res lean mojo odin vue svelte astro y yy l ll"
)
_OTHER_SOURCES = _words(
    "sh bash zsh ksh fish nu bats ps1 psm1 bat cmd awk sed jq vim asm s sql proto thrift graphql"
    " gql prisma capnp fbs idl wit g4 glsl hlsl wgsl metal html htm xhtml css scss sass less styl"
    " erb haml slim ejs hbs mustache pug jinja jinja2 j2 njk liquid twig tmpl tpl gotmpl heex eex"
    " cshtml razor jsp xsl xslt xaml qml sty cls feature robot rego inc peg"
    " pest treetop"
)
_SETTINGS = _words(
    "toml yaml yml json jsonc json5 jsonnet libsonnet ini cfg conf config cnf properties xml plist"
    " tf tfvars hcl nix bicep cue dhall pkl gradle sbt cmake mk mak am ac m4 in bzl bazel star gn"
    " gni gyp just dockerfile containerfile gemspec podspec ru cabal opam rockspec spec csproj"
    " fsproj vbproj vcxproj props targets xcconfig psd1 edn service timer socket"
    " rc xsd cff example sample template dist"
)
_SETTINGS_NAMES = _words(
    "makefile gnumakefile dockerfile containerfile jenkinsfile vagrantfile gemfile rakefile"
    " guardfile podfile fastfile brewfile procfile pipfile justfile caddyfile earthfile tiltfile"
    " snakefile doxyfile kconfig kbuild sconstruct sconscript build workspace codeowners pylintrc"
    " dune go.mod go.work cmakelists.txt meson.build meson_options.txt runtime.txt robots.txt"
    " .editorconfig .dockerignore .npmignore .prettierignore .eslintignore .gitmodules .flake8"
    " .clang-format .clang-tidy .tool-versions .htaccess .rspec .yardopts .yamllint"
    " .simplecov config"
)
_SETTINGS_NAME = (
    r"(?:docker|container|make|jenkins)file[._-][\w.-]+|\.[\w-]+(?:rc|-version)"
    r"|(?:[\w.-]*[._-])?(?:requirements|constraints)[\w.-]*\.txt"
)
# Suffixes, each with the folder in which it means settings.
_SETTINGS_PLACES = (("txt", "requirements"), ("", ".husky"), ("", ".githooks"))
# Programs whose job is to set up a build or a tool.
_BUILD_SCRIPT = (
    r"(?:setup|noxfile|conf)\.py|build\.(?:rs|zig)|mix\.exs|package\.swift|.*\.gradle\.kts"
    r"|(?:.*[.]config|\..*rc|gulpfile|gruntfile)\.[cm]?[jt]s"
)
_LOCKS = (
    r"(?:^|/)(?:npm-shrinkwrap\.json|go\.sum|go\.work\.sum|package\.resolved|pylock\.[^/]*toml)$"
    r"|[.-]lock(?:b|file|\.json|\.ya?ml|\.hcl)?$"
)
_VENDORED = (
    r"(?:^|/)(?:_?vendor(?:ed)?|(?:third|3rd)[_-]?party|bower_components|jspm_packages|(?-i:Pods)"
    r"|carthage|godeps|\.yarn|venv|\.tox|\.nox|\.terraform)/"
    r"|(?:^|/)(?:(?:gradlew|mvnw)(?:\.bat|\.cmd)?|jquery(?:-[\d.]+)?\.js|ltmain\.sh|aclocal\.m4)$"
)
_GENERATED = (
    r"(?:^|/)(?:__generated__|__snapshots__|__pycache__|dist|_build|htmlcov|\.next|\.nuxt)/"
    r"|(?:_pb2(?:_grpc)?\.pyi?|\.pb(?:\.gw)?\.(?:go|cc|h)|\.(?:g|freezed)\.dart|\.designer\.cs"
    r"|[._]generated\.\w+|\.bundle\.js|\.map|\.snap)$"
)
_MINIFIED = r"[.-]min\.(?:[cm]?js|css)$"
_TEST = (
    r"(?:^|/)(?:tests?|testing|specs?|__tests__|__mocks__|e2e|test-d|[\w.]+\.[Tt]ests?|Tests?)/"
    r"|(?:^|/)(?:test_[^/]*|conftest\.py|tests?\.\w+)$"
    r"|(?:[._-](?:tests?|spec|test-d)|[a-z0-9](?:Tests?|Spec))\.\w+$"
)
_DATA_FOLDER = (
    r"(?:^|/)(?:_*fixtures?_*|test[_-]?data|snapshots?|golden|cassettes|locales?|i18n|l10n"
    r"|translations?)/"
)
_DATA_SUFFIXES = ("json", "xml", "yaml", "yml", "html", "htm", "xhtml", "plist")

_compiled = cache(re.compile)


def suffix_of(path: str) -> str:
    """Return the ending of a file's name, in lower case and without its dot. It may be empty."""
    stem, _, suffix = path.rpartition("/")[2].rpartition(".")
    return suffix.lower() if stem else ""


def may_be_code(path: str) -> bool:
    """Say whether the name is code's. One with no suffix may be a script: its first line tells."""
    return is_named_as_code(path) or "." not in path.rpartition("/")[2]


def is_named_as_code(path: str) -> bool:
    """Say whether the name alone shows a source, build or settings file."""
    suffix = suffix_of(path)
    return suffix in PROGRAMS or suffix in _OTHER_SOURCES or _is_settings(path)


def type_of(path: str) -> str:
    """Return `source`, `test`, `config` or `data`."""
    name = path.rpartition("/")[2].lower()
    is_test = bool(_compiled(_TEST).search(path)) and not path.startswith(".")
    if _compiled(_DATA_FOLDER).search(path.lower()) and suffix_of(path) not in PROGRAMS:
        return "data"
    if is_test and "/" in path and suffix_of(path) in _DATA_SUFFIXES:
        return "data"
    if _is_settings(path):
        return "config"
    if is_test:
        return "test"
    return "config" if _compiled(_BUILD_SCRIPT).fullmatch(name) else "source"


def unwanted(path: str) -> str | None:
    """Return why a file is not the repository's own writing, if its path shows that."""
    for reason, pattern in (
        ("lock file", _LOCKS),
        ("vendored", _VENDORED),
        ("minified", _MINIFIED),
        ("generated", _GENERATED),
    ):
        if _compiled(pattern, re.I).search(path):
            return reason
    return None


def _is_settings(path: str) -> bool:
    name, suffix = path.rpartition("/")[2].lower(), suffix_of(path)
    if suffix in _SETTINGS or name in _SETTINGS_NAMES:
        return True
    if (suffix, path.rpartition("/")[0].rpartition("/")[2]) in _SETTINGS_PLACES:
        return True
    return suffix not in PROGRAMS and bool(_compiled(_SETTINGS_NAME).fullmatch(name))
