import math
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

import reportgen
from reportgen.render.templating import loading, sandbox
from reportgen.runtime import worker
from tests.programs import require_pango

SAVED = loading.TEMPLATES.parent / "tests" / "results" / "format_2.json"


def test_calls_go_to_the_second_process_only_once_it_is_prepared():
    worker.prepare(os.getpid)
    assert worker.start(os.getpid)() == os.getpid()
    with worker.with_worker():
        assert worker.start(os.getpid)() == os.getpid()
        worker.prepare(print, "what a call prints is no answer")
        other = worker.start(os.getpid)()
        assert other != os.getpid()
        with pytest.raises(ValueError, match=r"math domain|nonnegative"):
            worker.start(math.sqrt, -1)()
        assert worker.start(os.getpid)() == other
    assert not psutil.pid_exists(other)


def test_the_work_of_a_second_process_that_dies_is_done_by_the_first():
    with worker.with_worker():
        worker.prepare(os.getpid)
        os.kill(worker.start(os.getpid)(), signal.SIGKILL)
        assert [worker.start(os.getpid)() for _ in "12"] == [os.getpid()] * 2


def test_the_second_process_ends_when_the_first_is_killed():
    code = "import os; from reportgen.runtime.worker import Worker; "
    code += "print(Worker().start(os.getpid)(), flush=True); os._exit(1)"
    other = int(subprocess.run([sys.executable, "-c", code], capture_output=True, check=False).stdout)
    for _ in range(600):
        if not psutil.pid_exists(other) or psutil.Process(other).status() == psutil.STATUS_ZOMBIE:
            return
        time.sleep(0.05)
    pytest.fail("it is still running")


@pytest.mark.slow
def test_two_processes_write_the_bytes_that_one_does_and_leave_no_temporary_file(tmp_path):
    require_pango()
    (temporary := tmp_path / "temporary").mkdir()
    command = [sys.executable, "-m", "reportgen", "render", SAVED, "--out", tmp_path / "two"]
    subprocess.run(command, check=True, capture_output=True, env=os.environ | {"TMPDIR": str(temporary)})
    for path in reportgen.load(SAVED).save(tmp_path / "one"):
        assert path.read_bytes() == (tmp_path / "two" / path.name).read_bytes(), path.name
    assert not list(temporary.iterdir())


@pytest.mark.parametrize("state", ["empty", "damaged", "unwritable"])
def test_a_template_reads_the_same_whatever_the_state_of_its_cache(tmp_path, monkeypatch, state):
    def rendered(name):
        return sandbox.Sandbox(loader=loading.loader(tmp_path)).get_template(name).render()

    wanted = rendered("explore/tables.js")
    monkeypatch.setattr(loading, "user_cache_path", lambda name: tmp_path / "cache")
    if state == "unwritable":
        (tmp_path / "cache").write_text("a file where the folder would go")
    elif state == "damaged":
        rendered("explore/tables.js")
        (cached,) = tmp_path.glob("cache/*/*")
        cached.write_bytes(cached.read_bytes()[:25])
    (tmp_path / "own.j2").write_text("The user's words are not cached.")
    assert (rendered("explore/tables.js"), rendered("own.j2")) == (wanted, "The user's words are not cached.")
    assert len(list(tmp_path.glob("cache/*/*"))) == (state != "unwritable")


@pytest.mark.parametrize("banner", ["print('Tracing is on', flush=True)", "os.write(1, b'T')", "print('buffered')"])
def test_what_python_prints_as_it_starts_is_no_answer(banner, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(f"import os; {banner}")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with worker.with_worker():
        worker.prepare(os.write, 1, b"Nor is what a compiled library prints")
        assert worker.start(os.getpid)() != os.getpid()


@pytest.mark.slow
def test_a_model_runs_with_the_users_garbage_collector(tmp_path):
    code = "import gc\ndef score(rows):\n    assert gc.get_threshold()[0] == 555 and gc.isenabled()\n    return rows.x"
    (tmp_path / "own.py").write_text(code)
    (tmp_path / "sitecustomize.py").write_text("import gc; gc.set_threshold(555)")
    (tmp_path / "test.csv").write_text("x,y\n" + "".join(f"{row},{row + row % 3}\n" for row in range(60)))
    options = ["--model", "own:score", "--data", "test.csv", "--target", "y"]
    for command in ["init"], ["run", "--format", "json"]:
        program = [sys.executable, "-m", "reportgen", *command, *options]
        subprocess.run(program, check=True, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(tmp_path)})
