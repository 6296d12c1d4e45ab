"""Replays stopping rules over the stored traces, and stores every decision."""

import logging
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import polars as pl
from tqdm import tqdm

from ..data.errors import InputError
from ..data.trace import Trace
from ..defaults import DECIDE_EVERY
from ..rankings.jobs.workers import n_workers, raise_failures, run_all
from ..stopping import Setting, parse_setting
from ..store.changes import open_merged
from ..store.connection import Store
from ..store.files import StorePath
from ..store.replays import Replays, insert_replays, replayed
from ..store.traces import load_trace, select_traces
from .grids import choose_settings
from .histories import inputs_of, mismatch
from .scoring import replay_trace

log = logging.getLogger(__name__)

DECISIONS_PER_JOB = 2_000_000  # bounds memory, however long the trace
DECISIONS_PER_WORKER = 500_000  # fewer take less time than starting a process

_parsed = cache(parse_setting)


@dataclass(frozen=True)
class _Job:
    trace: Trace
    review: str
    settings: list[str]
    every: int


def stop(
    *methods: str | Setting,
    grid: bool = False,
    params: Mapping[str, Any] | None = None,
    every: int = DECIDE_EVERY,
    datasets: Sequence[str] = (),
    protocols: Sequence[str] = (),
    traces: Sequence[str] = (),
    jobs: int | None = None,
    db: StorePath = None,
) -> pl.DataFrame:
    """Replay what is missing, asking each rule `every` so many records; return counts by rule.

    See `choose_settings` for `methods`, `grid` and `params`.
    """
    if not 1 <= every < 2**31:
        raise InputError(f"--every must be at least 1 and below 2^31, not {every}.")
    settings = {str(s): s for s in choose_settings(list(map(str, methods)), grid, params)}
    for caveat in dict.fromkeys(text for s in settings.values() for text in s.caveats):
        log.warning(caveat)
    counts: Counter[tuple[str, str]] = Counter()
    failures, n_fallbacks = [], 0
    with open_merged(db) as store:
        chosen = select_traces(store, datasets, protocols, traces).sort("n_total", descending=True)
        if chosen.is_empty():
            raise InputError("There are no traces to replay. Run `tar rank` or `tar trace import`.")
        todo = _missing(store, chosen.to_dicts(), settings, every, counts)
        n_decisions = sum(row["n_total"] // every * len(texts) for row, texts in todo)
        workers = n_workers(jobs, 1 + n_decisions // DECISIONS_PER_WORKER)
        total = sum(len(texts) for _, texts in todo)
        with tqdm(total=total, desc="Replaying", disable=None if total else True) as bar:
            for job, result in run_all(_replay, _jobs(store, todo, every), workers):
                if isinstance(result, Exception):
                    failures.append((f"trace {job.trace.id}", result))
                else:
                    n_fallbacks += result.first_stops.filter("fell_back").height
                    with store.transaction():
                        insert_replays(store, result)
                bar.update(len(job.settings))
    if n_fallbacks:
        log.info(
            "CMH made %d of CALIBRATED's stops, where its calibration does not apply.", n_fallbacks
        )
    raise_failures(failures, "replays")
    return pl.DataFrame(
        {"method": key, "n_settings": n_settings}
        | {f"n_{state}": counts[key, state] for state in ("replayed", "already_stored", "skipped")}
        for key, n_settings in Counter(s.rule.key for s in settings.values()).items()
    )


def _missing(
    store: Store,
    traces: list[dict[str, Any]],
    settings: Mapping[str, Setting],
    every: int,
    counts: Counter[tuple[str, str]],
) -> list[tuple[dict[str, Any], list[str]]]:
    """Each trace that lacks replays, with the settings to run. The rest is only counted."""
    keys = {text: setting.rule.key for text, setting in settings.items()}
    rules = {setting.rule for setting in settings.values()}
    skipped: Counter[tuple[str, str]] = Counter()
    todo, n_replaced = [], 0
    for row in traces:
        lacking = {r.key: " and ".join(sorted(set(r.needs) - inputs_of(row))) for r in rules}
        gaps = {text: lacking[keys[text]] or mismatch(row, s) for text, s in settings.items()}
        skipped.update({(keys[text], gap) for text, gap in gaps.items() if gap})
        stored = replayed(store, row["trace_id"])
        texts = []
        for text, setting in settings.items():
            if gaps[text]:
                counts[keys[text], "skipped"] += 1
            elif stored.get(text) == (every, setting.rule.version):
                counts[keys[text], "already_stored"] += 1
            else:
                counts[keys[text], "replayed"] += 1
                n_replaced += text in stored
                texts.append(text)
        if texts:
            todo.append((row, texts))
    for (key, gap), n_traces in sorted(skipped.items()):
        log.info("Skipping %s on %d of %d traces: it needs %s.", key, n_traces, len(traces), gap)
    if n_replaced:
        log.info("Replacing %d replays made with another --every or rule version.", n_replaced)
    return todo


def _jobs(store: Store, todo: list[tuple[dict[str, Any], list[str]]], every: int) -> Iterator[_Job]:
    for row, texts in todo:
        trace = load_trace(store, row["trace_id"])
        size = max(1, DECISIONS_PER_JOB * every // row["n_total"])
        for start in range(0, len(texts), size):
            yield _Job(trace, row["review"], texts[start : start + size], every)


def _replay(job: _Job) -> Replays:
    return replay_trace(job.trace, list(map(_parsed, job.settings)), job.every, job.review)
