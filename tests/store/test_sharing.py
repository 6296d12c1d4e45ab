"""A store among other programs, other users, damage and interruption."""

import os
import random
import signal
import subprocess
import sys
import time

import duckdb
import pytest

from tarstop import InputError, Study
from tarstop.data.synthetic import synthetic_review
from tarstop.data.trace import Trace
from tarstop.store import add_traces, connection


@pytest.fixture
def study(db):
    review = synthetic_review(3000, 0.05)
    add_traces([(review, Trace.imported(review, range(3000), "rows", n)) for n in range(9)], db=db)
    return Study(db)


def test_looking_at_a_store_leaves_this_programs_lock_on_it(study):
    with duckdb.connect(study.db):
        with pytest.raises(InputError, match="held by"):
            study.sql("SELECT 1")
        script = "import duckdb, sys; duckdb.connect(sys.argv[1])"
        second = subprocess.run([sys.executable, "-c", script, study.db], capture_output=True)
    assert b"Conflicting lock" in second.stderr


def test_everyone_in_a_shared_folder_can_queue(study):
    with connection.open_store(study.db):
        assert study.db.with_name("store.duckdb.lock").stat().st_mode & 0o666 == 0o666


def test_another_users_lock_file_does_not_keep_a_reader_out(study, monkeypatch):
    opened = os.open

    def refuse_the_lock(path, *args, **kwargs):
        if str(path).endswith(".lock"):
            raise PermissionError(13, "Permission denied")
        return opened(path, *args, **kwargs)

    monkeypatch.setattr(os, "open", refuse_the_lock)
    assert study.sql("SELECT count(*) FROM traces").item() == 9


def test_a_damaged_store_is_named_as_such(study):
    content = bytearray(study.db.read_bytes())
    for start in range(20_000, len(content), 100_000):
        content[start : start + 50] = random.Random(start).randbytes(50)
    study.db.write_bytes(content)
    for attempt in (study.stop, study.evaluate, study.traces):
        with pytest.raises(InputError, match="damaged"):
            attempt()


WAITS = {
    "a query": "Study(sys.argv[1]).sql('SELECT sum(hash(range)) FROM range(10000000000000)')",
    "a worker": "list(run_all(time.sleep, [600], 1, isolate=True))",
}


@pytest.mark.parametrize("wait", WAITS)
def test_ctrl_c_does_not_wait_for(wait, study):
    script = f"""
import os, signal, sys, threading, time
from tarstop import Study
from tarstop.rankings.jobs.workers import run_all

signal.signal(signal.SIGINT, signal.default_int_handler)
import polars
threading.Timer(2, os.kill, [os.getpid(), signal.SIGINT]).start()
try:
    {WAITS[wait]}
except KeyboardInterrupt:
    print("interrupted")
"""
    assert (
        subprocess.check_output([sys.executable, "-Pc", script, study.db], timeout=60)
        == b"interrupted\n"
    )


@pytest.mark.parametrize("delay", [0, 0.1, 0.6])
def test_ctrl_c_ends_a_replay_quietly_and_leaves_the_store_whole(study, tar, delay):
    process = tar.start("stop", "--grid", "--every=1", "--jobs=1")
    assert "Skipping" in process.stderr.readline()
    time.sleep(delay)
    process.send_signal(signal.SIGINT)
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode == 130
    unscored = "FROM replays ANTI JOIN first_stops USING (trace_id, setting)"
    assert study.sql(unscored).is_empty()


def test_ctrl_c_inside_a_compiled_librarys_callback_is_not_lost(tar, tmp_path):
    (tmp_path / "slow.py").write_text(
        "import ctypes, signal, time\n"
        "ctypes.CFUNCTYPE(None)(lambda: signal.raise_signal(signal.SIGINT))()\n"
        "for _ in range(3000): time.sleep(0.01)\n"
    )
    tar("methods", "--plugin=slow.py", status=130)
