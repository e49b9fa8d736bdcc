"""A PostHog query API on loopback. It runs the HogQL that it is sent, on SQLite."""

import json
import re
import sqlite3
from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

from loopback.server import Handler, Loopback

KEY = "test-key"
PROJECT = 42
_DIALECT = [
    (r"properties\.([$\w]+)", r"""json_extract(properties, '$."\1"')"""),
    (r"(quantile|windowFunnel)\(([\d.]+)\)\(", r"\1(\2, "),
    (r"countIf\(", "sum("),
    (r"\{(\w+)\}", r":\1"),
]


class _Gathering:
    def __init__(self):
        self.rows = []

    def step(self, *row):
        self.rows.append(row)


class _Quantile(_Gathering):
    def finalize(self):
        values = sorted(value for _, value in self.rows)
        low, part = divmod(self.rows[0][0] * (len(values) - 1), 1)
        return values[int(low)] * (1 - part) + values[min(int(low) + 1, len(values) - 1)] * part


class _WindowFunnel(_Gathering):
    def finalize(self):
        began = {}
        for window, moment, *steps in sorted(self.rows, key=lambda row: row[1]):
            for step in reversed([step for step, met in enumerate(steps) if met]):
                if step == 0:
                    began[0] = moment
                elif step - 1 in began and moment - began[step - 1] <= window:
                    began[step] = began[step - 1]
        return len(began)


class PostHog(Loopback):
    """`fault` is given each query, and returns None, a status, (status, headers) or "cut"."""

    def __init__(self, zone="UTC"):
        self.zone, self.events, self.queries = zone, [], []
        self.fault = lambda query: None
        self.row_cap, self.in_background = 50_000, False
        self._running = {}
        super().__init__(_Handler)

    def day(self, ago):
        return datetime.now(ZoneInfo(self.zone)).date() - timedelta(days=ago)

    def capture(self, ago, person, event="$pageview", hour=12, **properties):
        moment = datetime.combine(self.day(ago), time(hour), ZoneInfo(self.zone)).timestamp()
        named = {f"${name}": value for name, value in properties.items()}
        self.events.append((event, moment, person, person, json.dumps(named)))

    def post(self, body):
        if set(body) - {"name", "refresh", "query", "client_query_id"}:
            return 400, _error("validation_error", "Extra inputs are not permitted"), {}
        self.queries.append(query := body["query"] | {"name": body.get("name")})
        if (fault := self.fault(query)) == "cut":
            return 200, None, {}
        if fault:
            status, headers = fault if isinstance(fault, tuple) else (fault, {})
            return status, _error("error", f"Fault {status}"), headers
        try:
            status, answer = 200, self._run(query)
        except sqlite3.Error as error:
            status, answer = 400, _error("validation_error", str(error))
        if not self.in_background:
            return status, answer, {}
        state = {"id": f"q{len(self.queries)}", "complete": False}
        end = {"results": answer} if status == 200 else {"error_message": answer["detail"]}
        done = state | end | {"complete": True, "error": status != 200}
        self._running[state["id"]] = [(202, state), (status, done)]
        return 202, {"query_status": state}, {}

    def poll(self, query_id):
        status, state = self._running[query_id].pop(0)
        return status, {"query_status": state}, {}

    def _run(self, query):
        text, zone = query["query"], ZoneInfo(self.zone)
        if re.search(r"\bOFFSET\b", text):
            raise sqlite3.Error("OFFSET is not supported with personal API keys")
        asked = re.search(r"LIMIT (\d+)\s*$", text)
        limit = min(int(asked[1]) if asked else 100, self.row_cap)
        for pattern, spelling in _DIALECT:
            text = re.sub(pattern, spelling, text)
        functions = {
            "toDate": lambda at: str(datetime.fromtimestamp(at, zone).date()),
            "toDateTime": lambda at: datetime.fromisoformat(at).replace(tzinfo=zone).timestamp(),
            "toUnixTimestamp": int,
            "toFloat": lambda value: None if value is None else float(value),
        }
        db = sqlite3.connect(":memory:")
        try:
            for name, function in functions.items():
                db.create_function(name, 1, function)
            db.create_aggregate("quantile", 2, _Quantile)
            db.create_aggregate("windowFunnel", -1, _WindowFunnel)
            db.execute("CREATE TABLE events (event, timestamp, person_id, distinct_id, properties)")
            db.executemany("INSERT INTO events VALUES (?, ?, ?, ?, ?)", self.events)
            cursor = db.execute(text, query.get("values", {}))
            columns, rows = [column[0] for column in cursor.description], cursor.fetchall()
        finally:
            db.close()
        return {
            "results": rows[:limit],
            "columns": columns,
            "hasMore": None,
            "limit": limit if limit == self.row_cap else None,
            "timezone": self.zone,
            "is_cached": False,
            "last_refresh": datetime.now(UTC).isoformat(),
        }


def _error(kind, detail):
    return {"type": kind, "code": kind, "detail": detail}


class _Handler(Handler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self._send(*self._refusal() or self.server.service.post(body))

    def do_GET(self):
        self._send(*self._refusal() or self.server.service.poll(self.path.split("/")[-2]))

    def _refusal(self):
        if self.headers["Authorization"] != f"Bearer {KEY}":
            return 401, _error("authentication_error", "Personal API key is invalid."), {}
        if not self.path.startswith(f"/api/projects/{PROJECT}/query/"):
            return 404, _error("invalid_request", "Project not found."), {}
        return None

    def _send(self, status, body, headers):
        content = json.dumps(body).encode()
        # With no body, more is promised than is sent, as when a connection is cut.
        self.reply(status, headers | {"Content-Length": len(content) + (body is None)}, content)
