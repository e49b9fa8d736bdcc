"""The English that the dispute detector knows. Verbs and nouns are compared by stem."""


def stem(word: str) -> str:
    """Strip inflection from a plain lower-case word. Identifiers stay whole."""
    word = _IRREGULAR.get(word, word)
    if len(word) < 3 or not word.isalpha() or word in ("https", "rails", "windows", "nats"):
        return word
    if word.endswith(("ies", "ied")) and len(word) > 4:
        return word[:-3] + "y"
    if word[-1] == "s" and len(word) > 3 and not word.endswith(("ss", "us", "is")):
        word = word[:-1]
    if word.endswith("ing") and len(word) > 5:
        word = word[:-3]
    elif word.endswith("ed") and len(word) > 3 and word[-3] != "e":
        word = word[:-2]
    elif word[-1] == "e":
        word = word[:-1]
    return word[:-1] if len(word) > 3 and word[-1] == word[-2] else word


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _stems(text: str) -> frozenset[str]:
    return frozenset(map(stem, text.split()))


def _pairs(text: str) -> dict[str, str]:
    return dict(pair.split(":") for pair in text.split())


def _groups(text: str) -> dict[str, str]:
    """Map the stem of each word to that of the first in its comma-separated group."""
    groups = [[stem(word) for word in group.split()] for group in text.split(",")]
    return {word: group[0] for group in groups for word in group}


PARTICIPLES = _pairs("""
    written:write built:build kept:keep held:hold sent:send made:make led:lead known:know
    taken:take given:give chosen:choose done:do paid:pay sold:sell shown:show hidden:hide
    driven:drive drawn:draw bound:bind found:find frozen:freeze run:run set:set
    cut:cut read:read put:put split:split reset:reset forbidden:forbid broken:break
""")
PAST = _pairs("had:have ran:run wrote:write went:go chose:choose took:take met:meet broke:break")
_IRREGULAR = (
    PARTICIPLES
    | PAST
    | _pairs("has:have using:use")
    | _pairs("postgresql:postgres k8s:kubernetes golang:go node.js:node nodejs:node js:javascript")
    | _pairs("prod:production db:database repo:repository config:configuration max:maximum")
    | _pairs("min:minimum docs:documentation dev:development prs:pr apis:api ids:id urls:url")
)

# Closed classes, by tag.
TAGS = {
    word: tag
    for tag, words in {
        "the": "the our its their my your",
        "a": "a an",
        "be": "is are was were be been being am become becomes became remains stays",
        "aux": "must should shall will would do does did",
        "can": "can may could might",
        "not": "not never no cannot",
        "we": "we i you",
        "prep": """in on at to from by with for as of via through into onto under over after before
            during within per behind using against across between inside until since without
            above below every each""",
        "if": "if when whenever unless while where except once that which who whose",
        "and": "and or ,",
        "also": "also too additionally another",
        "filler": """now currently current always still actually really anymore longer again please
            officially just already henceforth all any about approximately roughly around
            exactly only out 's""",
    }.items()
    for word in words.split()
}
# What follows these explains the statement and is no part of it.
ASIDES = _words("because since so but although though ; — \u2013 -")
PRONOUNS = _words("it that they these those he she")
HEADINGS = _words("note decision update fact reminder important rule todo fyi warning correction")
HEADINGS |= _words("gotcha tip caveat lesson goal constraint convention idea bug risk fix")
# Prepositions that narrow a statement, and never introduce its value.
SCOPES = _words("for during without before after until since per except above below every each")
# After a value, these bring in the condition under which it holds: "40 ms at 10 users".
CONDITIONS = (SCOPES - {"per"}) | _words("at with under over on in across beyond")
# Prepositions that a frame can lose: "the timeout for uploads" is "the upload timeout".
WEAK = _words("of for in on at as with")
SETTINGS = _stems("production staging development test ci local sandbox preview")

# Verbs that hold for several objects at once.
LISTING = _stems("""
    index support include contain accept add fix expose provide offer handle cover list remove drop
    create delete export import emit test merge close mention show affect implement introduce ship
    review attend visit raise throw block skip ignore reject
""")
MANY = LISTING | _stems("""
    depend call need require have allow use know like talk connect integrate work read check
    validate link relate apply refer communicate interact consume subscribe contribute help fail
    crash break cause trigger access share see appear occur compare comply prefer want follow
    sell translate invoke reference react respond rely search filter sort inspire report
    load fetch pull notify warn mark tag label document explain describe discuss mount install
    cache restrict protect clear invalidate improve update change
""")
# Verbs with one direct object at a time.
SINGLE = _stems("target mean equal cost weigh")
# Verbs with one object for each stated purpose.
PURPOSED = _stems("use prefer follow return")
# Verbs whose object has one subject: "A owns B" is "B is owned by A".
AGENTIVE = _stems("own maintain lead manage write")
CHANGES = _stems("""
    switch move migrate change raise lower increase decrease reduce bump upgrade downgrade extend
    shorten postpone reschedule rename transfer relocate replace
""")
VERB_SYNONYMS = _groups("""
    host run deploy, store live reside locate keep retain sit save persist, need require, use
    choose adopt pick, send go ship forward route, start begin, build compile
""")
VERBS = (
    MANY | SINGLE | AGENTIVE | CHANGES | frozenset(VERB_SYNONYMS)
    | _stems("""
    listen expire return default take hold last end happen meet point serve retry time
    rotate refresh renew release publish log hash encrypt sign format lint indent name set pin
    limit cap bind belong authenticate generate render track schedule wait poll sync open pay
    charge bill commit push squash rebase put make get give enable disable avoid stop scale process
    build back measure encode compress assign approve permit forbid exceed stay resolve redirect
    alert page fire timeout freeze launch upload download print wrap prefix lock purge
""")
)  # fmt: skip
# Nouns that name a property with one value, so that even a plain word is its value.
ATTRIBUTES = _stems("""
    type kind name level format mode language branch colour color theme status state strategy
    policy method algorithm encoding region zone timezone owner lead maintainer priority severity
    license licence style convention provider engine backend framework manager runner tool driver
    database protocol currency locale unit prefix suffix separator delimiter directory folder path
    host channel user role codename order scheme model tier plan
    class queue broker store target environment font shell editor linter pagination locking
    versioning authentication auth isolation compression encryption indentation hashing
    architecture layout syntax backoff serialization transport runtime formatter bucket namespace
    image key frequency cadence default primary preferred
""")
# Plain words that describe a thing, and so never name the value of a property.
QUALITIES = _words("""
    slow fast large small big huge old new good bad fine simple complex easy hard flaky ready empty
    full busy cheap expensive important wrong correct healthy secure strict long short legacy very
    quite too critical temporary experimental
""")
QUALITY_ENDINGS = ("able", "ible", "ful", "less", "ous", "-safe", "iant", "ized", "-free")
# Subjects of which a project has any number, so that "the bug" need not be the same one.
OCCURRENCES = _stems("bug problem issue error goal risk cause reason fix plan idea catch")
OCCURRENCES |= _stems("default example")
# Verbs of MANY that take one value after this preposition.
SINGLE_WITH = frozenset(
    (stem(pair.split(":")[0]), pair.split(":")[1])
    for pair in _words("""work:at work:for report:to sort:by talk:over connect:over load:from
    communicate:over mount:at install:with cache:in""")
)
PLATFORMS = _stems("linux windows macos ios android chrome firefox safari")
# A number after one of these names a thing, and measures nothing.
LABELS = _stems("""
    migration issue ticket pr request bug step phase stage sprint chapter section rfc adr item task
    error incident story epic milestone row line page figure table room shard rule case order
    invoice customer user tenant question option iso
""")

# Each state as (the state that it affirms or denies, whether it denies it).
STATES = {
    word: (group.split()[0], denied)
    for group in """enabled on active true activated enable/disabled off inactive false deactivated
    disable, allowed permitted allow permit/forbidden prohibited banned disallowed forbid prohibit
    deny denied blocked, required mandatory compulsory/optional, public/private, open/closed,
    supported/unsupported deprecated, soft/hard, enforced/unenforced,
    synchronous sync synchronously/asynchronous async asynchronously,
    mutable/immutable, stateful/stateless, visible shown/hidden invisible, stable/unstable,
    available/unavailable, encrypted/unencrypted, locked/unlocked, valid/invalid, online/offline,
    case-sensitive/case-insensitive, safe/unsafe, passing green/failing red, included includes
    include/excluded excludes exclude, accepted accepts accept approved/rejected rejects reject,
    writable read-write/read-only readonly, nullable/non-nullable, blocking/non-blocking,
    up/down, manual manually/automatic automated automatically,
    compatible/incompatible, eager eagerly/lazy
    lazily, ascending/descending, complete done/incomplete pending, free/paid,
    internal/external, signed/unsigned, pinned/unpinned""".replace("/", " / ").split(",")
    for denied, side in enumerate(group.split("/"))
    for word in side.split()
}
# Things of which a project picks one for a job, by kind.
KINDS = _groups("""
    tabs spaces, npm yarn pnpm, pip poetry pipenv uv pdm, maven gradle, monolith microservices,
    monorepo polyrepo, json xml yaml toml protobuf, postgres sqlite mysql mariadb mongodb, react
    preact vue angular svelte, jest vitest mocha, pytest unittest, webpack vite parcel rollup,
    django flask fastapi, aws gcp azure, mit apache-2.0 gpl bsd agpl, snake_case camelcase
    pascalcase kebab-case, terraform pulumi cloudformation, lf crlf, rest graphql grpc soap, jwt
    oauth saml, bcrypt argon2 argon2id scrypt pbkdf2, gzip zstd brotli, nginx apache caddy traefik,
    jenkins circleci travis buildkite, redux zustand mobx, utc local, prisma drizzle typeorm
    sequelize, tailwind bootstrap, cypress playwright selenium, make bazel cmake meson, git
    mercurial svn, rabbitmq kafka sqs, single double, squash rebase, lowercase uppercase
""")
