"""A typed key-value cache in SQLite, safe under kill -9 and shared between processes."""

import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Generic, NamedTuple, TypeVar

import msgspec

from mrcbench.base.errors import InputError
from mrcbench.base.files import home

Value = TypeVar("Value")
CacheEntry = tuple[str, str, bytes]

FILE_NAME = "cache-v1.sqlite"
_KEYS_PER_QUERY = 900
_PAGE_CACHE_KIB = 64 * 1024
# The column "shelf" holds the name of a CacheTable.
_SCHEMA = """CREATE TABLE IF NOT EXISTS entries (
    shelf TEXT, key TEXT, value BLOB, PRIMARY KEY (shelf, key)) WITHOUT ROWID"""
_WRITES_SCHEMA = "CREATE TABLE IF NOT EXISTS writes (shelf TEXT PRIMARY KEY, time REAL) WITHOUT ROWID"


@contextmanager
def _transaction() -> Iterator[sqlite3.Connection]:
    path = home() / FILE_NAME
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        # The default journal, since write-ahead logging does not work on network file systems.
        with closing(sqlite3.connect(path, timeout=120)) as connection, connection:
            connection.execute(f"PRAGMA cache_size = -{_PAGE_CACHE_KIB}")
            connection.execute(_SCHEMA)
            connection.execute(_WRITES_SCHEMA)
            yield connection
    except (sqlite3.OperationalError, OSError) as error:
        raise InputError(
            f"Cannot use the cache {path}: {error}. Set MRCBENCH_HOME to a writable folder with free space."
        ) from None
    except (sqlite3.DatabaseError, msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InputError(
            f"The cache {path} is damaged ({error}). Delete that file: it is rebuilt, and runs are not in it."
        ) from None


def commit(*groups: Sequence[CacheEntry]) -> None:
    """Store entries, of any tables, all or none."""
    with _transaction() as connection:
        for entries in groups:
            connection.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?, ?)", entries)
            written = {(table, int(time.time())) for table in {entry[0] for entry in entries}}
            connection.executemany("INSERT OR REPLACE INTO writes VALUES (?, ?)", written)


class TableSize(NamedTuple):
    name: str
    bytes: int
    written: float


def table_sizes() -> list[TableSize]:
    query = """SELECT shelf, SUM(LENGTH(shelf) + LENGTH(key) + LENGTH(value)), COALESCE(time, 0)
        FROM entries LEFT JOIN writes USING (shelf) GROUP BY shelf"""
    with _transaction() as connection:
        return [TableSize(*row) for row in connection.execute(query)]


def drop_tables(names: Sequence[str]) -> None:
    with _transaction() as connection:
        for table in ("entries", "writes"):
            connection.executemany(f"DELETE FROM {table} WHERE shelf = ?", [[name] for name in names])


def compact() -> None:
    with _transaction() as connection:
        connection.execute("VACUUM")


class CacheTable(Generic[Value]):
    """The values of one type that are kept under one name."""

    def __init__(self, name: str, value_type: type[Value]) -> None:
        self.name = name
        self._decode = msgspec.json.Decoder(value_type).decode

    def get(self, keys: Iterable[str]) -> dict[str, Value]:
        wanted = list(keys)
        found = {}
        with _transaction() as connection:
            for start in range(0, len(wanted), _KEYS_PER_QUERY):
                some = wanted[start : start + _KEYS_PER_QUERY]
                query = f"SELECT key, value FROM entries WHERE shelf = ? AND key IN ({','.join('?' * len(some))})"
                for key, value in connection.execute(query, [self.name, *some]):
                    found[key] = self._decode(value)
        return found

    def everything(self) -> dict[str, Value]:
        with _transaction() as connection:
            rows = connection.execute("SELECT key, value FROM entries WHERE shelf = ?", [self.name])
            return {key: self._decode(value) for key, value in rows}

    def entries(self, values: Mapping[str, Value]) -> list[CacheEntry]:
        return [(self.name, key, msgspec.json.encode(value)) for key, value in values.items()]

    def clear(self) -> None:
        drop_tables([self.name])

    def remember(self, values: Mapping[str, Value]) -> None:
        """As `put`, for a convenience that a read-only cache can do without."""
        with suppress(InputError):
            self.put(values)

    def put(self, values: Mapping[str, Value]) -> None:
        commit(self.entries(values))
