import errno
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import pytest

from reportgen import InputError, OutputError
from reportgen.outputs.folder import check_replaceable, replace_report


def edition(mark, *more):
    return dict.fromkeys(["report.json", "report.html", *more], mark.encode() * 1000)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize(
    ("trouble", "raised"),
    [(OSError(errno.ENOSPC, "No space left"), OutputError), (KeyboardInterrupt(), KeyboardInterrupt)],
)
def test_a_full_disk_or_an_interrupt_leaves_the_earlier_report_whole(tmp_path, monkeypatch, trouble, raised):
    replace_report(tmp_path, edition("old"))
    before, calls = contents(tmp_path), []

    def second_write_fails(_):
        calls.append(1)
        if len(calls) == 2:
            raise trouble

    monkeypatch.setattr(os, "fsync", second_write_fails)
    with pytest.raises(raised):
        replace_report(tmp_path, edition("new"))
    assert contents(tmp_path) == before


def test_files_of_other_results_go_and_the_users_own_stay(tmp_path):
    replace_report(tmp_path, edition("old", "report.pdf", "report.md"))
    (tmp_path / "notes.txt").write_text("mine")
    (tmp_path / "report.md").write_text("edited since")
    replace_report(tmp_path, edition("old"))
    assert (tmp_path / "report.pdf").exists()
    replace_report(tmp_path, edition("new"))
    assert set(contents(tmp_path)) == {"report.json", "report.html", "manifest.json", "notes.txt", "report.md"}


def test_runs_into_one_folder_never_mix(tmp_path):
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda mark: replace_report(tmp_path, edition(mark, "report.pdf")), "abcdef" * 3))
    assert len({content for name, content in contents(tmp_path).items() if name.startswith("report")}) == 1


def test_a_run_killed_while_writing_leaves_the_earlier_report_and_the_next_clears_up(tmp_path):
    replace_report(tmp_path, edition("old"))
    before = contents(tmp_path)
    killed = (
        "import os, pathlib, sys; from reportgen.outputs.folder import replace_report\n"
        "os.fsync = lambda _: os._exit(9)\n"
        "replace_report(pathlib.Path(sys.argv[1]), {'report.html': b'new', 'report.json': b'new'})"
    )
    assert subprocess.run([sys.executable, "-c", killed, tmp_path]).returncode == 9
    assert {name: (tmp_path / name).read_bytes() for name in before} == before
    replace_report(tmp_path, edition("old"))
    assert contents(tmp_path) == before


def test_a_file_that_appears_while_a_report_is_made_is_not_replaced(tmp_path):
    check_replaceable(tmp_path, ["report.json", "report.html"])
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(InputError, match=r"report\.html is not reportgen's own"):
        replace_report(tmp_path, edition("new"))
    assert contents(tmp_path) == {"report.html": b"mine"}


def test_the_lock_leaves_no_file(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    replace_report(tmp_path / "out", edition("old"))
    assert {path.name for path in tmp_path.rglob("*")} == {"out", "report.json", "report.html", "manifest.json"}


@pytest.mark.parametrize("mark", ["new", "old"])
@pytest.mark.parametrize("steps", range(4))
def test_a_kill_between_any_two_renames_leaves_one_runs_files_and_the_next_run_knows_them(
    tmp_path, monkeypatch, steps, mark
):
    replace_report(folder := tmp_path / "out", edition("old", "report.pdf", "report.md"))
    rename, renames = Path.replace, count()

    def copying_what_a_kill_would_leave(path, target):
        if next(renames) == steps:
            shutil.copytree(folder, tmp_path / "killed")
        return rename(path, target)

    monkeypatch.setattr(Path, "replace", copying_what_a_kill_would_leave)
    replace_report(folder, edition(mark, "junit.xml"))
    killed = tmp_path / "killed"
    assert {path.read_bytes() for path in killed.glob("report.*")} == {(killed / "report.json").read_bytes()}
    replace_report(killed, edition("next", "junit.xml"))
    assert set(contents(killed)) == {"report.json", "report.html", "junit.xml", "manifest.json"}
