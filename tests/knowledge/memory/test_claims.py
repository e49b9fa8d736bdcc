import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cdp_index.knowledge.memory.claims import claims


def disputed(first, second):
    theirs = claims(second)
    return any(theirs.get(topic, value) != value for topic, value in claims(first).items())


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Port is 8080", "Port is 9090"),
        ("We use tabs", "We never use tabs"),
        ("We use tabs.", "We use spaces."),
        ("retries: 3", "retries = 5"),
        ("The upload timeout is 30s.", "The timeout for uploads was raised to 2 minutes."),
        ("The owner of billing is the core team.", "Billing's owner is the growth team."),
        ("The core team owns search.", "Search is owned by the growth team."),
        ("We store sessions in Redis.", "Sessions are now kept in Memcached."),
        ("Kafka is our message broker.", "We use NATS as the message broker."),
        ("We use Moment.", "We migrated from Moment to Luxon."),
        ("We use Moment.", "We use Luxon instead of Moment."),
        ("We use Travis for CI.", "We replaced Travis with Buildkite for CI."),
        ("We use Redis for caching.", "We no longer use Redis."),
        ("Telemetry is on by default.", "Telemetry is disabled by default."),
        ("The CLI supports Windows.", "The CLI doesn’t support Windows."),
        ("Backups run daily.", "Backups run every 6 hours."),
        ("The vendor of Acme, Inc. is Initech.", "The vendor of Acme, Inc. is Globex."),
        ("The timeout is 30s.", "The timeout is 90s. npm was slow."),
        ("The retry limit is 3.", "The retry limit is 5. See the runbook."),
        ("The language is Go. It builds fast.", "The language is Rust."),
        ("The retry limit is -1.", "The retry limit is 1."),
        ("The offset is \u22125 minutes.", "The offset is +5 minutes."),
        ("The plan costs $10.", "The plan costs 10 €."),
        ("The fee is ¥500.", "The fee is 500 USD."),
        ("The limit is 500m.", "The limit is 500M."),
        ("The cap is 10 Mb.", "The cap is 10 MB."),
        ("The link carries 10 Mbps.", "The link carries 10 MBps."),
        ("Delete branches with `git branch -d`.", "Delete branches with `git branch -D`."),
        ("Latency is 40 ms at 10 users.", "Latency is 90 ms at 10 users."),
        ("Backups run daily at 2am.", "Backups run daily at 4am."),
        ("We deploy on Monday.", "We deploy on Thursday."),
        ("The demo is on Monday.", "The demo was moved to Thursday."),
        ("User prefers tabs.", "User prefers spaces."),
        ("User prefers the dark theme.", "User prefers the light theme."),
        ("Errors are reported to Sentry.", "Errors are reported to Rollbar."),
        ("The ORM is Prisma. It is typed.", "The ORM is Drizzle because it is lighter."),
    ],
)
def test_another_value_or_a_negation_is_a_dispute(first, second):
    assert disputed(first, second)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Deploys need two approvals.", "Deploys need 2 approvals."),
        ("The cache expires after 5 minutes.", "The cache expires after 300 seconds."),
        ("The launch is on March 3, 2027.", "The launch is on 2027-03-03."),
        ("Standup is at 2pm.", "Standup is at 14:00."),
        ("The cap is 10 mb.", "The cap is 10 MB."),
        ("The budget is $5m.", "The budget is $5M."),
        ("The plan costs 10€.", "The plan costs 10 euros."),
        ("Review is optional.", "Review is not required."),
    ],
)
def test_spellings_of_one_value_make_the_same_claims(first, second):
    assert claims(first) == claims(second) != {}


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("We use Redis.", "We use Docker."),
        ("The library supports Python 3.11.", "The library supports Python 3.12."),
        ("Alerts go to Slack.", "Alerts also go to email."),
        ("The pool size is 5 in staging.", "The pool size is 20 in production."),
        ("Latency from EU to US is 90 ms.", "Latency from US to EU is 95 ms."),
        ("Acme was founded in 1999.", "Acme was founded in Berlin."),
        ("The database is slow.", "The database is large."),
        ("Secrets must not be stored in git.", "Secrets must not be stored in logs."),
        ("Lesson: a cold cache after each deploy", "Lesson: one slow query in the nightly job"),
        ("TODO: fix the login page", "TODO: update the docs"),
        ("User prefers small commits.", "User prefers short PR descriptions."),
        ("User prefers to rebase.", "User prefers to work late."),
        ("We follow semver.", "We follow the Google style guide."),
        ("Latency is 40 ms at 10 users.", "Latency is 900 ms at 5000 users."),
        ("The build takes 9 minutes with 2 workers.", "The build takes 3 minutes with 8 workers."),
        ("The discount is 5% after 2 years.", "The discount is 10% after 5 years."),
        ("We deployed on Monday.", "We deployed on Thursday."),
        ("The server was restarted at 3pm.", "The server was restarted at 5pm."),
        ("The team met on 2026-03-01.", "The team met on 2026-04-01."),
        ("-d means delete.", "-D means force."),
        ("The tool accepts -r.", "The tool accepts -R."),
        ("The default is `utf-8`.", "The default is `process.cwd()`."),
        ("The bug is in the parser.", "The bug is in the lexer."),
        ("Is the port 8080?", "Is the port 9090?"),
        ("缓存使用 Redis", "缓存使用 Kafka"),
    ],
)
def test_statements_that_can_both_hold_are_no_dispute(first, second):
    assert not disputed(first, second)


def test_templated_statements_about_different_things_share_no_topic():
    topics = [topic for n in range(500) for topic in claims(f"Shard {n} listens on port {n + 80}.")]
    assert len(set(topics)) == len(topics) >= 500


def test_a_sentence_past_the_limit_claims_nothing():
    assert claims("The port is 80 " + "and more " * 100_000) == {}


WORDS = """the a is was not no we use uses to from by with of for instead replaced moved every 3
    may March 2pm , : = if that on has been can also owns set Redis 's required ² 1e9 $ v"""


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.text() | st.lists(st.sampled_from(WORDS.split()), max_size=9).map(" ".join))
def test_any_text_gives_a_few_topics(text):
    assert len(claims(text)) <= 16
