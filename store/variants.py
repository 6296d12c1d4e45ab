"""Names that keep apart the different rankers which ran under one protocol."""

import json
from collections import defaultdict
from typing import Any

from duckdb import DuckDBPyConnection

# An imported order's config only identifies the order.
_RANKER = "CASE WHEN seed IS NULL THEN '' ELSE config END"


def name_variants(connection: DuckDBPyConnection) -> None:
    """Fill in `traces.variant`. A new or removed trace can change the names of the others."""
    stored = connection.execute(f"SELECT DISTINCT protocol, {_RANKER}, variant FROM traces")
    rows = stored.fetchall()
    configs: dict[str, set[str]] = defaultdict(set)
    for protocol, config, _ in rows:
        configs[protocol].add(config)
    for protocol, config, variant in rows:
        if (name := _variant(protocol, config, configs[protocol] - {config})) != variant:
            connection.execute(
                f"UPDATE traces SET variant = ? WHERE protocol = ? AND {_RANKER} = ?",
                [name, protocol, config],
            )


def _variant(protocol: str, config: str, others: set[str]) -> str:
    if not config:
        return f"{protocol}(imported)" if others else protocol
    rivals = [json.loads(other) for other in others if other]
    options = [
        f"{name}={_spelled(value)}"
        for name, value in json.loads(config).items()
        if any(rival.get(name) != value for rival in rivals)
    ]
    return f"{protocol}({','.join(options)})" if options else protocol


def _spelled(value: Any) -> str:
    return "+".join(map(str, value)) if isinstance(value, list) else str(value)
