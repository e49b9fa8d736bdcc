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
        ("The seat of Acme, Inc. is Washington, D.C.", "The seat of Acme, Inc. is Oslo."),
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
