"""The season's tables in PostGIS. No message here repeats any part of the address."""

import socket
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import TYPE_CHECKING, Any

from firesift.core.credits import SEASON_CREDIT
from firesift.core.errors import InputError, ServiceError
from firesift.core.season import Revision, SeasonTable, meaning
from firesift.core.settings import Settings

if TYPE_CHECKING:
    from psycopg import Connection

_CONNECT_SECONDS = 5
_SILENCE_SECONDS = 30
_TYPES = {
    "text": "text",
    "time": "timestamptz",
    "real": "double precision",
    "integer": "integer",
    "boolean": "boolean",
}
_CAUSES = {
    "password": "it refused the password",
    "does not exist": "it has no such database or user",
    "pg_hba.conf": "its pg_hba.conf does not let this machine in",
    "timeout": "it did not answer in time",
    "SSL": "no secure connection could be made",
}


@contextmanager
def transaction(settings: Settings) -> Iterator["Postgis"]:
    """Nothing is kept unless `commit` is called."""
    try:
        import psycopg
    except ImportError:
        raise InputError("PostGIS needs the extra: pip install 'firesift[gis]'") from None
    with closing(_connect(settings)) as connection:
        database = Postgis(connection, min(settings.timeout_seconds, _SILENCE_SECONDS))
        try:
            yield database
        except psycopg.Error as error:
            cause = error.diag.message_primary or "it fell silent, or the connection was lost"
            raise ServiceError(f"PostGIS failed: {cause}.") from None


def _connect(settings: Settings) -> "Connection[Any]":
    import psycopg

    address = settings.postgis.get_secret_value() if settings.postgis else ""
    seconds = max(int(min(settings.timeout_seconds, _CONNECT_SECONDS)), 1)
    try:
        return psycopg.connect(
            address,
            connect_timeout=seconds,
            client_encoding="utf8",
            fallback_application_name="firesift",
            prepare_threshold=None,  # PgBouncer may not keep prepared statements
        )
    except psycopg.OperationalError as error:
        # Its text has the host, and in a mistyped address that can be part of the password.
        causes = [cause for sign, cause in _CAUSES.items() if sign in str(error)]
        cause = causes[0] if causes else "nothing answers at that host and port"
        raise ServiceError(f"PostGIS can't be reached: {cause}.") from None
    except (psycopg.Error, ValueError):
        raise InputError(
            "The setting postgis is no address. Write postgresql://USER:PASSWORD@HOST/DATABASE, "
            "with any @, / or % in the password as %40, %2F or %25."
        ) from None


def _comment(table: SeasonTable, column: str) -> str:
    from psycopg.sql import quote

    return f'COMMENT ON COLUMN firesift_{table.name}."{column}" IS {quote(meaning(table, column))}'


class Postgis:
    def __init__(self, connection: "Connection[Any]", silence_seconds: float) -> None:
        self._connection, self._silence_seconds = connection, silence_seconds

    def probe(self, workspace: str, tables: Sequence[SeasonTable]) -> str:
        """Whether the tables can be written. It leaves them as they are, unless committed."""
        revision = self.prepare(workspace, tables)
        for table in tables:
            self._run(f"DELETE FROM firesift_{table.name} WHERE false")
        state = "its tables can be written" if revision else "the next run fills its tables"
        return f"PostGIS {self._run('SELECT postgis_lib_version()')[0][0]} answers, and {state}"

    def prepare(self, workspace: str, tables: Sequence[SeasonTable]) -> Revision | None:
        """Add missing tables and columns. Gives the revision that they hold, if all were there."""
        # So that the server lets go of its locks if this machine is cut off.
        self._run("SET LOCAL idle_in_transaction_session_timeout = '5min'")
        self._run(f"SET LOCAL lock_timeout = {int(self._silence_seconds * 500)}")
        self._run("SELECT pg_advisory_xact_lock(hashtext('firesift'))")
        missing = [table for table in tables if not self._has(table.name)]
        if missing:
            self._run("CREATE EXTENSION IF NOT EXISTS postgis")
        for table in missing:
            self._create(table)
        added = [column for table in tables for column in self._add_columns(table)]
        if missing or added:
            self._run("; ".join(_comment(each, name) for each in tables for name in each.columns))
        if not self._has("state"):
            self._run("CREATE TABLE firesift_state (workspace text, revision integer, token text)")
        for owner, number, token in self._run("SELECT * FROM firesift_state"):
            if owner != workspace:
                raise ServiceError(
                    f"The tables in PostGIS are those of the workspace {owner}. Use another "
                    "schema, or drop the table firesift_state to have this one replace their rows."
                )
            if not missing and not added:
                return Revision(number, token)
        return None

    def clear(self, table: SeasonTable) -> None:
        """Unlike TRUNCATE, it leaves readers the old rows until the commit."""
        name = f"firesift_{table.name}"
        some = f"SELECT id FROM {name} WHERE id > %s ORDER BY id LIMIT 50000"
        query = f"WITH gone AS (DELETE FROM {name} WHERE id IN ({some}) RETURNING id) "
        last = ""
        while last is not None:  # in steps, so that a long one is not taken for silence
            last = self._run(query + "SELECT max(id) FROM gone", [last])[0][0]

    def delete(self, table: SeasonTable, ids: list[str]) -> None:
        if ids:
            self._run(f"DELETE FROM firesift_{table.name} WHERE id = ANY(%s)", [ids])

    def upsert(self, table: SeasonTable, rows: Sequence[Sequence[Any]]) -> None:
        """Each row has the table's columns, and then its geometry as hexadecimal WKB."""
        name, columns = f"firesift_{table.name}", [f'"{each}"' for each in (*table.columns, "geom")]
        listed = ", ".join(columns)
        self._run(f"CREATE TEMPORARY TABLE incoming AS SELECT {listed} FROM {name} WITH NO DATA")
        with self._patience(), self._connection.cursor().copy("COPY incoming FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)
        changes = ", ".join(f"{column} = excluded.{column}" for column in columns)
        self._run(
            f"INSERT INTO {name} ({listed}) SELECT * FROM incoming "
            f"ON CONFLICT (id) DO UPDATE SET {changes}"
        )
        self._run("DROP TABLE pg_temp.incoming")

    def commit(self, workspace: str, revision: Revision) -> None:
        self._run("DELETE FROM firesift_state")
        values = [workspace, revision.number, revision.token]
        self._run("INSERT INTO firesift_state VALUES (%s, %s, %s)", values)
        with self._patience():
            self._connection.commit()

    def _has(self, name: str) -> bool:
        query = "SELECT 1 FROM pg_tables WHERE schemaname = current_schema() AND tablename = %s"
        return bool(self._run(query, [f"firesift_{name}"]))

    def _create(self, table: SeasonTable) -> None:
        from psycopg.sql import quote

        name = f"firesift_{table.name}"
        columns = ", ".join(f'"{each}" {_TYPES[kind]}' for each, kind in table.columns.items())
        shape = f"geom geometry({table.shape}, 4326)"
        statements = [
            f"CREATE TABLE {name} ({columns}, {shape}, PRIMARY KEY (id))",
            f"CREATE INDEX ON {name} USING gist (geom)",
            f"CREATE INDEX ON {name} ({table.start})",
            f"COMMENT ON TABLE {name} IS {quote(f'{table.description} {SEASON_CREDIT}')}",
        ]
        if "event_id" in table.columns:
            statements.append(f"CREATE INDEX ON {name} (event_id)")
        self._run("; ".join(statements))

    def _add_columns(self, table: SeasonTable) -> list[str]:
        name = f"firesift_{table.name}"
        query = "SELECT attname FROM pg_attribute WHERE attrelid = to_regclass(%s)"
        present = {column for (column,) in self._run(query, [name])}
        missing = [column for column in table.columns if column not in present]
        for column in missing:
            self._run(f'ALTER TABLE {name} ADD "{column}" {_TYPES[table.columns[column]]}')
        return missing

    def _run(self, query: str, values: Sequence[object] | None = None) -> list[Any]:
        with self._patience():
            cursor = self._connection.execute(query.encode(), values)
            return cursor.fetchall() if cursor.description else []

    @contextmanager
    def _patience(self) -> Iterator[None]:
        """Cut the connection if a step takes too long. libpq has no time-out for a reply."""
        with socket.socket(fileno=socket.dup(self._connection.fileno())) as line:

            def cut() -> None:
                with suppress(OSError):
                    line.shutdown(socket.SHUT_RDWR)

            timer = threading.Timer(self._silence_seconds, cut)
            timer.daemon = True
            timer.start()
            try:
                yield
            finally:
                timer.cancel()
