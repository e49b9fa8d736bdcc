import traceback

import pytest

from cdp_index import InputError, LimitError
from cdp_index.knowledge.memory.events import Evidence
from cdp_index.store.records.checks import SensitiveError, check_record
from cdp_index.store.records.secrets import find_secrets

BODY = "q7Zk2Lm9" + "Xw4Rt8Bn" + "5Vc1Hs6J" + "d3Fg0PyA" + "u2Ke7Wq9"
PEM = "-----BEGIN RSA " + f"PRIVATE KEY-----\n{BODY}\n-----END RSA " + "PRIVATE KEY-----"
STARTS = "sk- sk-ant- sk-proj- sk_live_ ghp_ github_pat_ glpat- xoxb-1 AIza hf_ npm_ tfp_ phx_"


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        *(("The key is {}, for now.", start + BODY) for start in STARTS.split()),
        ("Use {} in CI", "AKIA" + BODY[:16].upper()),
        ("密钥是{}", "ghp_" + BODY),
        ("Send {}", "eyJ" + f"{BODY}.eyJ{BODY}.{BODY}"),
        ("Authorization: Bearer {}", BODY),
        ("Here:\n{}\nDone.", PEM),
        ("postgres://app:{}@db.internal/shop", "hunter2"),
        ("redis://:{}@cache:6379", "p@ss1"),
        ("export DB_PASSWORD={}", "fake123"),
        ("Run with `PGPASSWORD={}` set", "abc"),
        ("mysql --password={} shop", "swordfish"),
        ('{{"password": "{}"}}', "swordfish"),
        ("password: {}", "hunter2"),
        ("POSTGRES_PASSWORD: {}", "swordfish"),
        ("API_KEY={}", "abc123"),
        *(
            (template, "Tq7vbn42Lx")
            for template in (
                "Server=db;Uid=app;Pwd={};",
                "DRIVER=x;UID=app;PWD={}",
                "<password>{}</password>",
                "<db:ApiKey kind='a'>\n  {}\n</db:ApiKey>",
                "<passwd><![CDATA[{}]]></passwd>",
                "mysql -u app -p{} shop",
                "Run `mysqldump -h db -p'{}' shop`",
                "sshpass -p {} ssh a",
                "curl -u admin:{} https://a.example",
                'curl -sS --user "admin:{}" a.example',
                "redis-cli -h cache -a {}",
                "docker login -u ci -p {}",
                "deploy --api-token {}",
                "sqlcmd -S db -P {}",
                "ENV API_TOKEN {}",
                "- name: DB_PASSWORD\n  value: {}",
                'os.getenv("DB_PASSWORD", "{}")',
                'process.env.API_KEY || "{}"',
                '<add key="ApiKey" value="{}"/>',
                "CREATE USER a WITH PASSWORD '{}';",
                "ALTER USER a IDENTIFIED BY '{}'",
            )
        ),
        ("clientSecret = '{}'", BODY),
        ("https://example.com/a?access_token={}&page=2", BODY),
    ],
)
def test_a_secret_is_located_and_never_repeated(template, secret):
    text = template.format(secret)
    assert [text[start:end] for _, start, end in find_secrets(text)] == [secret]
    with pytest.raises(SensitiveError, match=r"`reasoning`.*character \d") as caught:
        check_record({"text": "Fine.", "reasoning": text}, tracked=False)
    assert secret not in "".join(traceback.format_exception(caught.value))
    check_record({"text": text}, tracked=True, allow_sensitive=True)


@pytest.mark.parametrize(
    "text",
    [
        "Fixed in 3f786850e387550fdab836ed7e6dc881de23001b.",
        "Tenant 123e4567-e89b-12d3-a456-426614174000 is the demo.",
        "Use AbstractOAuth2TokenRefreshHandlerFactory.",
        "Passwords are hashed. Password: at least twelve characters. Token: a unit of text.",
        "Bearer authentication is used; send Bearer <token> or Bearer $TOKEN.",
        "DB_PASSWORD=$DB_PASSWORD, TOKEN=${TOKEN}, SECRET=<yours>, API_KEY=your-key-here",
        "PASSWORD=*** or PASSWORD=... or PASSWORD= and then the value",
        "password = os.environ['DB_PASSWORD']; token: ${{ secrets.TOKEN }}; password: str",
        "MAX_TOKEN=4096 PASSWORD_MIN_LENGTH=12 PASSWORD_FILE=/run/secrets/db",
        "postgres://user:password@localhost/db and postgres://app:${PW}@db.example.com/x",
        "Server=db;Pwd=$DB_PASS; <password>${env.PASS}</password> <password>...</password>",
        "mysql -u app -p shop, or mysql -p$PW, or mysql --port 3306 -P3307, then mkdir -p a/b",
        "curl -u user:password or curl -u $USER:$TOKEN or curl -u admin https://a.example:8080",
        "Pass --password on the command line, --token TOKEN, or --max-token 4096. PWD=app",
        "- name: DB_PASSWORD\n  valueFrom: {secretKeyRef: db}\n- name: PORT\n  value: 80801234",
        "A key starts with -----BEGIN " + "PRIVATE KEY----- and so on.",
        "The task-management-and-scheduling-service uses sk-learn.",
        "Write to support@example.com or no-reply@example.com.",
        "Clone git@example.com:team/shop.git, and ssh builder@host.example.com.",
        "Pin react@18.2.0 and actions/checkout@v4; the logo is logo@2x.png.",
    ],
)
def test_ordinary_text_passes(text):
    check_record({"text": text}, tracked=True)


def test_a_personal_address_stays_out_of_tracked_records():
    fields = {"text": "First line.\nAsk reviewer.one@example.com."}
    check_record(fields, tracked=False)
    with pytest.raises(SensitiveError, match=r"email address.*line 2, character 5"):
        check_record(fields, tracked=True)


@pytest.mark.parametrize(
    "value",
    [
        [["ghp_" + BODY]],
        {"ghp_" + BODY: 1},
        {"db": {"password": "swordfish"}},
        (Evidence("url", "https://app:" + "hunter2@example.com"),),
    ],
)
def test_nested_values_are_checked(value):
    with pytest.raises(SensitiveError, match="`extra`") as caught:
        check_record({"extra": value}, tracked=False)
    assert BODY not in str(caught.value)


def test_paths():
    for path in (".env", "app\\.ENV.local", "id_rsa", "a/b.pem", ".aws/credentials", "secrets.yml"):
        with pytest.raises(SensitiveError, match="path 2"):
            check_record({}, tracked=False, paths=["README.md", path])
    fine = [".env.example", "src/secrets.py", "id_rsa.pub", "docs/credentials.md", "env.py"]
    check_record({}, tracked=True, paths=fine)


def test_limits_cannot_be_overridden():
    cycle = []
    cycle.append(cycle)
    check_record({"text": "a" * 20_000}, tracked=True)
    for fields in (
        {"text": "a" * 20_001},
        {"title": "a" * 301},
        {"tags": ["a" * 101]},
        {"tags": ["a"] * 201},
        {"alternatives": ["a" * 20_000] * 6},
        {"extra": cycle},
    ):
        with pytest.raises(LimitError):
            check_record(fields, tracked=False, allow_sensitive=True)
    for text in ("a\0b", "é\ud800"):
        with pytest.raises(InputError, match="character 2"):
            check_record({"text": text}, tracked=False, allow_sensitive=True)


def test_a_refused_secret_reaches_no_file(repo, kb):
    kb.memory.remember("The API listens on port 8080.")
    with pytest.raises(SensitiveError):
        kb.memory.remember("The token is ghp_" + BODY)
    files = [file for file in repo.path.rglob("*") if file.is_file()]
    assert not [file for file in files if BODY.lower().encode() in file.read_bytes().lower()]
