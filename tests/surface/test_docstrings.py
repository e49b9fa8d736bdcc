"""The Python reference is made from docstrings, so each must explain all of its parameters."""

import inspect
import re

from surface import python


def test_every_public_function_explains_each_parameter(monkeypatch):
    functions = {}

    def note(key, function):
        functions[key] = function
        return ()

    # The walk that lists what is promised also says what must be explained.
    monkeypatch.setattr(python, "signature", note)
    list(python.calls())
    assert {"open", "kb.search", "kb.memory.remember"} <= functions.keys()

    faults = []
    for key, function in functions.items():
        if inspect.isfunction(function):
            text = inspect.getdoc(function) or ""
            taken = set(inspect.signature(function).parameters) - {"self"}
            explained = set(re.findall(r"^:param (\w+): \S", text, re.MULTILINE))
            faults += [f"{key} has no docstring"] if not text else []
            faults += [f"{key} does not explain {name}" for name in sorted(taken - explained)]
            faults += [f"{key} takes no {name}" for name in sorted(explained - taken)]
    assert not faults, "\n".join(faults)
