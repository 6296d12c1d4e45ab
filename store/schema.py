"""Creates the tables and views of `schema.sql` and `views.sql`, and upgrades older stores."""

import re
from pathlib import Path

from duckdb import DuckDBPyConnection

from .variants import name_variants

SCHEMA_VERSION = 2


def create_schema(connection: DuckDBPyConnection) -> None:
    connection.begin()
    connection.execute(_script("schema") + _script("views") + _comments())
    connection.execute("INSERT INTO store_info VALUES (?)", [SCHEMA_VERSION])
    connection.commit()


def upgrade_schema(connection: DuckDBPyConnection, *, read_only: bool) -> None:
    """Bring a store from version 1 to today's.

    A reader leaves the file as it is: temporary tables and views hide the outdated ones.
    """
    create = "CREATE OR REPLACE TEMP" if read_only else "CREATE OR REPLACE"
    [vectors] = re.findall(r"^CREATE (TABLE vectors .*?^\);)", _script("schema"), re.M | re.S)
    connection.begin()
    if read_only:
        connection.execute(f"{create} TABLE traces AS FROM traces")
    connection.execute(
        "ALTER TABLE traces ADD COLUMN variant VARCHAR;"
        "ALTER TABLE traces ADD COLUMN priors INTEGER[] DEFAULT [];"
        f"{create} {vectors}"
    )
    connection.execute(re.sub(r"^CREATE", create, _script("views"), flags=re.M))
    name_variants(connection)
    if not read_only:
        connection.execute(_comments())
        connection.execute("UPDATE store_info SET schema_version = ?", [SCHEMA_VERSION])
    connection.commit()


def _script(name: str) -> str:
    return Path(__file__).with_name(f"{name}.sql").read_text(encoding="utf-8")


def _comments() -> str:
    """Statements that store the scripts' descriptions of their tables, views and columns."""
    statements = []
    descriptions: dict[tuple[str, str], str] = {}
    for kind, table, summary, body in re.findall(
        r"^CREATE (\w+) (\w+) .*? -- (.*?)\n(.*?)^\S",
        _script("schema") + _script("views"),
        re.MULTILINE | re.DOTALL,
    ):
        statements.append(f"COMMENT ON {kind} {table} IS {_literal(summary)};")
        for code, description in re.findall(r"^ +(.*?),? -- (.*)", body, re.MULTILINE):
            descriptions[table, code.split()[0 if kind == "TABLE" else -1]] = description
    for (table, column), description in descriptions.items():
        # "See traces." stands for that table's description of the same column.
        own = descriptions.get((description.removeprefix("See ").rstrip("."), column), description)
        statements.append(f'COMMENT ON COLUMN {table}."{column}" IS {_literal(own)};')
    return "\n".join(statements)


def _literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
