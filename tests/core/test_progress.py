import os
import subprocess
import sys
from contextlib import suppress

import pytest

SCRIPT = """
import multiprocessing, time
from qcore.progress import Progress, working

def count(label):
    with Progress(label, 2) as progress:
        time.sleep(0.6)
        progress.update(1, {"loss": 0.25})
"""
NESTED = """
if __name__ == "__main__":
    with working("[outer]"):
        count("inner")
        worker = multiprocessing.get_context("spawn").Process(target=count, args=["worker"])
        worker.start()
        worker.join()
        assert worker.exitcode == 0
    print("done")
"""


@pytest.fixture
def command(tmp_path):
    (script := tmp_path / "work.py").write_text(SCRIPT + NESTED)
    return [sys.executable, script]


def test_a_terminal_gets_a_running_clock_and_the_bars_of_one_process(command):
    ours, theirs = pytest.importorskip("pty").openpty()
    terminal = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=theirs, env=terminal) as process:
        os.close(theirs)
        shown = b""
        with suppress(OSError):  # How Linux ends a terminal.
            while more := os.read(ours, 4096):
                shown += more
        os.close(ours)
        assert process.stdout.read() == b"done\n"
    assert all(part in shown for part in (b"[outer]", b"1 s", b"inner", b"50%", b"loss 0.25"))
    assert b"worker" not in shown


def test_a_pipe_gets_nothing(command):
    done = subprocess.run(command, capture_output=True, env=os.environ | {"FORCE_COLOR": "1"})
    assert (done.stdout, done.stderr) == (b"done\n", b"")


def test_a_notebook_gets_a_bar_that_is_cleared():
    pytest.importorskip("ipykernel")
    from jupyter_client.manager import run_kernel

    messages = []
    with run_kernel() as kernel:
        kernel.execute_interactive(SCRIPT + "count('<b>')", output_hook=messages.append, timeout=60)
    bar, cleared = (each["content"]["data"]["text/html"] for each in messages if "data" in each["content"])
    assert '&lt;b&gt; <progress value="1" max="2"></progress> loss 0.25' in bar
    assert cleared == ""
