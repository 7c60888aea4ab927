"""opencode's database, read into the form of its exports. `PATH#ID` names one of its sessions."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from inspector.model.errors import InspectorError, NoTrafficError
from inspector.model.jsontext import Object, as_object, try_loads

MAGIC = b"SQLite format 3\0"
_WITH_SUB_AGENTS = """
    WITH RECURSIVE tree(id, parent_id) AS (
        SELECT id, parent_id FROM session WHERE id = ?
        UNION SELECT s.id, s.parent_id FROM session s, tree WHERE s.parent_id = tree.id
    ) SELECT * FROM tree
"""


class StoredSession(NamedTuple):
    id: str
    title: str
    milliseconds: int


@contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection]:
    # With no log beside it, even a read-only connection would create one.
    mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?{mode}", uri=True)) as database:
            yield database
    except sqlite3.Error as problem:
        # That code is for an unknown table. An error of Python's own, as in decoding, has none.
        if getattr(problem, "sqlite_errorcode", None) != sqlite3.SQLITE_ERROR:
            raise InspectorError(f"the database cannot be read ({problem})") from None
        raise NoTrafficError(f"it is a database, but not opencode's ({problem})") from None


def sessions_in(path: Path) -> list[StoredSession]:
    """The latest first."""
    query = "SELECT id, title, time_updated FROM session WHERE parent_id IS NULL ORDER BY 3 DESC"
    with _opened(path) as database:
        return [StoredSession(*row) for row in database.execute(query)]


def exports_of(path: Path, session: str) -> list[Object]:
    """A session, by default the latest, and its sub-agents."""
    session = session or next((each.id for each in sessions_in(path)), "")
    with _opened(path) as database:
        tree = database.execute(_WITH_SUB_AGENTS, (session,)).fetchall()
        if not tree:
            raise InspectorError("the database has no such session; `inspector open` lists them")
        return [
            {"info": {"id": own, "parentID": parent}, "messages": _messages(database, own)}
            for own, parent in tree
        ]


def _messages(database: sqlite3.Connection, session: str) -> list[Object]:
    parts = defaultdict(list)
    for message, data in database.execute(
        "SELECT message_id, data FROM part WHERE session_id = ? ORDER BY id", (session,)
    ):
        parts[message].append(try_loads(data))
    rows = database.execute(
        "SELECT id, data FROM message WHERE session_id = ? ORDER BY time_created, id", (session,)
    )
    return [
        {"info": {"id": key} | as_object(try_loads(data)), "parts": parts[key]}
        for key, data in rows
    ]
