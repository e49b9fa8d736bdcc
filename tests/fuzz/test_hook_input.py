import json
import os
import threading

from fuzzing import fuzzed, json_values, made_of
from hypothesis import given
from hypothesis import strategies as st

from cdp_index.agents.hosts.profiles import PROFILES
from cdp_index.errors import InputError
from cdp_index.interfaces.hooks.main import HookRun
from cdp_index.interfaces.hooks.payloads import Payload, read_payload

TEXT = made_of(
    *'{}"/\\\0\n *#', "notes.md", "src/a.py", "pytest", "npm test", " && ", "Exit code: ", "1",
    "9" * 5000, "*** Begin Patch\n*** Add File: ", "queue", "error", '{"exit_code": 1}', max_size=5,
)  # fmt: skip
VALUE = TEXT | json_values(TEXT, 3)
INNER = ["command", "file_path", "path", "exit_code", "llmContent", "error"]
OBJECT = st.dictionaries(st.sampled_from(INNER), VALUE, max_size=3)
OUTER = ["session_id", "agent_id", "prompt", "source", "status", "is_interrupt", "tool_output"]
EVENTS = [(host, hook.name) for host, profile in PROFILES.items() for hook in profile.hooks]


def piped(chunks):
    reading, writing = os.pipe()

    def send():
        with open(writing, "wb", buffering=0) as pipe:
            for chunk in chunks:
                pipe.write(chunk)

    sender = threading.Thread(target=send)
    sender.start()
    try:
        return read_payload(reading)
    finally:
        while os.read(reading, 1 << 16):
            pass
        sender.join()
        os.close(reading)


@fuzzed(100)
@given(TEXT, OBJECT, st.integers(1, 40), st.sampled_from(["utf-8", "utf-8-sig"]))
def test_input_reads_the_same_however_it_is_cut(text, inner, size, encoding):
    prompt = text.encode(errors="replace").decode()
    fields = json.dumps({"tool_input": inner, "prompt": prompt}, ensure_ascii=False)
    data = f"{fields}\r\n".encode(encoding, "backslashreplace")
    assert piped(data[at : at + size] for at in range(0, len(data), size)).text("prompt") == prompt


@fuzzed(100)
@given(st.binary() | TEXT.map(lambda text: text.encode(errors="replace")))
def test_other_bytes_are_refused(data):
    try:
        piped([data])
    except InputError:
        return
    assert isinstance(json.loads(data.decode("utf-8-sig", "replace")), dict)


@fuzzed(150)
@given(
    st.sampled_from(EVENTS),
    st.dictionaries(st.sampled_from(OUTER), VALUE),
    st.fixed_dictionaries({"tool_input": OBJECT | VALUE, "tool_response": OBJECT | VALUE}),
)
def test_any_fields_get_a_reply_and_log_no_failure(repo, kb, event, outer, tool):
    if not (repo.path / "notes.md").exists():
        repo.write("notes.md", "# Queue\n")
        kb.memory.remember("The queue is in Postgres.", type="constraint", evidence=["notes.md"])
    host, name = event
    known = {"hook_event_name": name, "cwd": str(repo.path), "tool_name": PROFILES[host].shell}
    run = HookRun(host)
    run.answer(Payload(outer | tool | known))
    assert run.failures == []
    json.dumps(run.reply, ensure_ascii=False).encode()
