"""What it takes to repeat a study."""

import json
import shlex
from importlib.metadata import version
from typing import Any

import polars as pl

from .results import Results, installed_rule


def provenance(study: Results) -> dict[str, Any]:
    return {
        "program": f"tarstop {version('tarstop')}",
        "commands": "\n".join(_commands(study)),
        "designs": _designs(study.traces).to_dicts(),
        "datasets": study.datasets.to_dicts(),
        "rules": [_rule(study, method) for method in study.settings["method"].unique().sort()],
    }


def _designs(traces: pl.DataFrame) -> pl.DataFrame:
    """An imported order has no seed, and its config only identifies that one order."""
    config = pl.when(pl.col("seed").is_not_null()).then("config")
    return (
        traces.group_by(config, "seed", "versions", protocol="family")
        .agg(pl.col("dataset").unique().sort(), n_runs=pl.len(), repeats=pl.col("repeat").max())
        .sort("protocol", "config", "seed", "versions")
    )


def _commands(study: Results) -> list[str]:
    commands = []
    for design in _designs(study.traces).to_dicts():
        protocol = f"--protocol={design['protocol']}"
        if design["seed"] is None:
            commands.append(["trace", "import", "ORDERS_FILE", protocol])
            continue
        options = [
            f"--option={name}={','.join(value) if isinstance(value, list) else value}"
            for name, value in json.loads(design["config"]).items()
            if name != "version"
        ]
        study_size = [f"--repeats={design['repeats']}", f"--seed={design['seed']}"]
        commands.append(["rank", protocol, *study_size, *options, "--", *design["dataset"]])
    for (every,), replays in study.replays.sort("every").group_by("every", maintain_order=True):
        others, grids = set(replays["setting"]), []
        for rule in filter(None, map(installed_rule, replays["method"].unique().sort())):
            if (grid := set(map(str, rule.grid()))) <= others:
                grids.append(rule.key)
                others -= grid
        commands += [
            ["stop", f"--every={every}", *flags, *(f"--method={name}" for name in names)]
            for flags, names in ((["--grid"], grids), ([], sorted(others)))
            if names
        ]
    return [shlex.join(["tar", *words]) for words in [*commands, ["report"]]]


def _rule(study: Results, method: str) -> dict[str, Any]:
    rule, replays = installed_rule(method), study.replays.filter(method=method)
    return {
        "method": method,
        "n_settings": study.settings.filter(method=method).height,
        "version": replays["rule_version"].unique().sort().to_list(),
        "every": replays["every"].unique().sort().to_list(),
        "summary": rule.definition.partition("\n")[0] if rule else "Not installed here.",
        "guarantee": rule.guarantee if rule else "",
        "citation": rule.citation if rule else "",
    }
