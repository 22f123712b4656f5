"""gpuprobe catalogue."""

import os
import shutil

import browsing
from foreign import training, write_torch
from playwright.sync_api import expect
from programs import GPUPROBE
from shell import RECORDINGS
from test_ranks import generate

reader = browsing.reader
SMALL = RECORDINGS / "serial_copy.cu.zst"
ODD = "a #1?%20 <b>&\"'.zst"


def test_each_run_is_listed_once_and_leads_to_its_report(shell, reader):
    runs = shell.folder / "runs"
    (runs / "deep" / "imported").mkdir(parents=True)
    generate(shell, 3, 3000, folder="runs/job")
    for rank in (0, 1):
        write_torch(runs / "deep" / "imported" / f"{rank}.json", training(pid=rank + 1), rank=rank)
    shutil.copy(SMALL, runs / ODD)
    shutil.copy(RECORDINGS / "graph.zst", runs / ODD.replace("#", "$"))
    shutil.copy(RECORDINGS / "host_bound.cu.zst", runs / os.fsdecode(b"\xff.zst"))
    for label in ("first", "second"):
        shell.python("Gpu().run()", GPUPROBE_OUTPUT="runs/again.zst", GPUPROBE_LABELS=label)
    (runs / "empty.zst").touch()
    (runs / "notes.txt").write_text("no trace")
    (runs / "loop").symlink_to(".")
    before = {path: path.read_bytes() for path in runs.glob("*.zst")}

    for _ in range(2):
        done = shell.run(GPUPROBE, "catalogue", "runs/")
        assert done.out == "runs/catalogue/index.html lists 7 runs, and 1 that cannot be read.\n"
    assert before == {path: path.read_bytes() for path in runs.glob("*.zst")}
    assert len(list((runs / "catalogue").iterdir())) == 8

    page = reader.open(runs / "catalogue" / "index.html")
    ranks = dict(zip(reader.column("Runs", "Run"), reader.column("Runs", "Ranks"), strict=True))
    assert ranks.items() >= {("job", "3"), ("deep/imported", "2"), (r"\xff.zst", "1")}
    assert "again.zstsecond" in ranks
    assert any(name.startswith("again.old-") and name.endswith("first") for name in ranks)
    expect(page.locator(".facts")).to_contain_text("empty.zst: the file is empty.")

    page.get_by_label("Filter").fill("#1")
    assert reader.column("Runs", "Hardware") == ["NVIDIA H100 80GB HBM3"]
    page.get_by_role("link", name=ODD).click()
    expect(page.locator(".verdict p")).to_have_text(shell.report(SMALL)["verdict"]["summary"])


def test_ranks_with_run_ids_of_their_own_are_one_run_if_they_ran_together(shell):
    (shell.folder / "runs").mkdir()

    def job(name, **variables):
        return shell.job("Gpu().run(); converse()", GPUPROBE_OUTPUT=f"runs/{name}.zst", **variables)

    with (
        job("t", RANK=0, WORLD_SIZE=2) as first,
        job("t", RANK=1, WORLD_SIZE=2) as second,
        job("stranger") as stranger,
    ):
        for process in (first, second, stranger):
            process.communicate()
    assert "lists 2 runs." in shell.run(GPUPROBE, "catalogue", "runs", "-o", "pages").out
    assert sorted(os.listdir(shell.folder / "pages")) == [
        "index.html",
        "run-stranger.zst.html",
        "run-t.rank0.zst.html",
    ]


def test_no_trace_is_overwritten_and_bad_usage_is_named(shell):
    def refusal(*arguments):
        return shell.run(GPUPROBE, "catalogue", *arguments, status=2).err

    assert "no trace in this folder" in refusal(".") and not os.listdir(shell.folder)
    assert "name one folder" in refusal()
    assert "No such file" in refusal("absent")
    shutil.copy(SMALL, shell.folder / "index.html")
    assert "is not a folder" in refusal("index.html")
    assert "is a trace" in refusal(".", "-o", ".")
    assert (shell.folder / "index.html").read_bytes() == SMALL.read_bytes()
