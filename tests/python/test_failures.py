"""What a user sees when a function, or the Python under it, goes wrong."""

import ctypes
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from harness import eventually

import weir

NOTEBOOK = '''
from IPython.core.interactiveshell import InteractiveShell
from IPython.lib.pretty import pretty
shell = InteractiveShell.instance()
shell.run_cell("""
import weir
def inverse(n):
    return 1 / n  # in a cell
""")
shell.run_cell("""
numbers = weir.Job(parallelism=1).source([{"n": 0}]).map(lambda row: {"n": inverse(row["n"])}, name="inverses")
try:
    numbers.collect()
except weir.JobFailed as failure:
    print(failure, failure.status["state"])
""")
print(pretty(shell.user_ns["numbers"]))
'''

ENDLESS = """
import os, time, weir
def hang(row):
    print(os.getpid())
    time.sleep(1000)
weir.Job(parallelism=1).source("datagen", schema={"n": "int"}).map(hang).collect()
"""


def one_number(name="job"):
    job = weir.Job(name, parallelism=1)
    return job, job.source("datagen", schema={"n": "int"}, rows=1)


def test_traceback_has_the_lines_of_a_notebooks_cells(tmp_path):
    shown = subprocess.run([sys.executable, "-c", NOTEBOOK], env={**os.environ, "IPYTHONDIR": str(tmp_path)},
                           capture_output=True, text=True, check=True).stdout
    assert "inverses" in shown.splitlines()[0] and "ZeroDivisionError: division by zero" in shown.splitlines()[0]
    assert "in inverse\n    return 1 / n  # in a cell\n" in shown and "_runner.py" not in shown
    assert shown.endswith("FAILED\n<weir.Stream inverses>\n  n bigint\n")


def test_crash_is_reported_as_one():
    with pytest.raises(weir.JobFailed, match="crasher.*(SIGSEGV|Segmentation)") as failure:
        one_number()[1].map(lambda row: ctypes.string_at(0), name="crasher").collect()
    assert failure.value.status["restarts"] == 0


def test_function_that_cannot_travel_is_refused():
    lock = threading.Lock()
    with pytest.raises(weir.InvalidJob, match="locked cannot be sent to the workers: .*lock"):
        one_number()[1].filter(lambda row: lock.locked(), name="locked").collect()


def test_pickle_of_another_python_is_refused(monkeypatch):
    monkeypatch.setattr("weir._packing.PYTHON", "3.9")
    with pytest.raises(weir.Error, match=r"pickled by Python 3\.9, and .* set WEIR_PYTHON to a Python 3\.9"):
        one_number()[1].map(dict).collect()


def test_module_is_found_by_a_local_run_and_named_where_a_worker_lacks_it(cli, monkeypatch):
    cli.write("lib/house_rules.py", "def keeps(row):\n    return True\n")
    monkeypatch.syspath_prepend("lib")
    job, numbers = one_number()
    numbers.filter(__import__("house_rules").keeps).sink("blackhole")
    assert job.run()["ledger"]["keeps"]["out"] == 1
    cli.start_cluster(1)
    with pytest.raises(weir.JobFailed, match=f"the module house_rules is not installed for {sys.executable}"):
        job.submit().wait()


def test_worker_without_python_says_so_and_runs_other_jobs(cli, monkeypatch):
    with monkeypatch.context() as elsewhere:
        elsewhere.setenv("WEIR_PYTHON", str(cli.folder / "no-python"))
        cli.start_cluster(1)
    plain = weir.Job("plain", checkpoint={"interval": "50ms"})
    plain.source("datagen", schema={"n": "int"}, rate=1000).sink("blackhole")
    job, numbers = one_number()
    numbers.map(dict).sink("blackhole")
    with plain.submit() as other:
        with pytest.raises(weir.JobFailed, match="no-python.*WEIR_PYTHON"):
            job.submit().wait(60)
        cli.await_count("datagen", "read", other.status()["ledger"].get("datagen", {}).get("read", 0) + 1, "plain")
        assert (other.status()["state"], other.status()["restarts"]) == ("RUNNING", 0)
    assert other.wait()["state"] == "STOPPED"


def family_of(pid):
    children = " ".join(file.read_text() for file in Path(f"/proc/{pid}/task").glob("*/children")).split()
    return [pid] + [member for child in children for member in family_of(int(child))]


def is_alive(pid):
    try:
        return "State:\tZ" not in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return False


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGKILL])
def test_interrupt_leaves_no_process_even_of_a_function_that_hangs(tmp_path, signal_number):
    # A shell's background job ignores SIGINT, and passes that on.
    code = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)" + ENDLESS
    with subprocess.Popen([sys.executable, "-c", code], stderr=subprocess.PIPE, text=True,
                          env={**os.environ, "TMPDIR": str(tmp_path)}) as script:
        try:
            host = int(script.stderr.readline())
            family = family_of(script.pid)
            assert host in family
            script.send_signal(signal_number)
            assert script.wait(60) == -signal_number
        finally:
            script.kill()
    eventually(lambda: not any(map(is_alive, family)), 30)
    assert signal_number == signal.SIGKILL or os.listdir(tmp_path) == []
