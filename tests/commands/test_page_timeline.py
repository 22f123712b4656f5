"""The HTML report's timeline, in Chromium."""

import re

import browsing
import pytest
from browsing import GUTTER
from foreign import call, kernel, write_torch
from playwright.sync_api import expect
from shell import RECORDINGS, eventually
from test_incidents import HANGS
from test_ranks import generate

reader = browsing.reader
LAUNCH_BOUND = RECORDINGS / "launch_bound.py.zst"


def test_wheel_drag_and_keys_go_from_the_whole_run_to_a_microsecond(shell, reader):
    page = reader.report_on(LAUNCH_BOUND)
    wall = shell.report(LAUNCH_BOUND)["summary"]["wall_ns"]
    page.get_by_role("button", name="Whole run").click()
    assert reader.view() == [0, wall]

    reader.canvas.hover(position={"x": round(reader.x_of(wall / 2)), "y": 60})
    page.mouse.wheel(0, -300)
    eventually(lambda: reader.span() < wall / 2)
    start, end = reader.view()
    assert (start + end) / 2 == pytest.approx(wall / 2, rel=0.01)

    box = reader.canvas.bounding_box()
    page.mouse.down()
    page.mouse.move(box["x"] + reader.x_of(wall / 2) - 100, box["y"] + 60)
    page.mouse.up()
    moved = (end - start) * 100 / (box["width"] - GUTTER)
    assert reader.view()[0] - start == pytest.approx(moved, rel=0.03)

    reader.press(*"w" * 36)
    start, end = reader.view()
    assert end - start == pytest.approx(1000)
    reader.press("d")
    assert reader.view()[0] == pytest.approx(start + 150, abs=0.01)
    reader.press("0")
    assert reader.view() == [0, wall]


def test_a_finding_leads_to_its_example_and_a_search_to_every_match(shell, reader):
    page = reader.report_on(LAUNCH_BOUND)
    report = shell.report(LAUNCH_BOUND)
    example = report["findings"][0]["example"]
    page.locator(".finding h4").first.click()
    expect(reader.canvas).to_be_in_viewport(ratio=0.9)
    start, end = reader.view()
    assert start < example["time_ns"] < example["time_ns"] + example["within_ns"] < end
    assert end - start < 1e6
    assert reader.painted("part-launch")["count"] > reader.painted("bound-latency")["count"] > 0

    assert not reader.painted("match")["count"]
    launches = sum(row["count"] for row in report["kernels"] if "MulFunctor" in row["name"])
    expect(reader.search("mulfunctor")).to_have_text(f"{launches:,} found")
    assert reader.painted("match")["count"]
    page.keyboard.press("Enter")
    expect(reader.picked).to_contain_text("MulFunctor")
    page.get_by_role("button", name="About this kernel").click()
    expect(page.locator("#kernels tr.opens:has(button:focus)")).to_contain_text("MulFunctor")


def test_spans_are_where_they_were_and_lead_to_their_launches(shell, reader):
    events = [
        call("cudaLaunchKernel", 1000, 5, 1),
        kernel("first", 1020, 80, 1),
        call("cuLaunchKernelEx", 1010, 7, 2),
        kernel("second", 1300, 100.123, 2),
    ]
    reader.report_on(write_torch(shell.folder / "t.json", events))
    reader.press("0")
    work = reader.painted("bound-unknown")
    assert work["xs"][0] == pytest.approx(reader.x_of(20_000), abs=2)
    gap = range(round(reader.x_of(101_000)), round(reader.x_of(299_000)))
    assert set(gap).isdisjoint(work["xs"])

    on_second = {"x": reader.x_of(350_000), "y": max(work["ys"]) - 2}
    reader.canvas.hover(position=on_second)
    expect(reader.tip).to_contain_text("secondLasts100 µsStarts0.000300000 s")
    reader.canvas.click(position=on_second)
    expect(reader.picked).to_contain_text("Launched by cuLaunchKernelEx, 290 µs before")
    reader.press("l")
    expect(reader.picked).to_contain_text("cuLaunchKernelExLasts7.00 µs")
    reader.press("ArrowLeft", "l")
    expect(reader.picked).to_contain_text("firstLasts80.0 µs")
    reader.press("ArrowDown")
    expect(reader.picked).to_contain_text("Idle: ")


def test_spans_too_small_to_draw_keep_their_share(shell, reader):
    events = []
    for i in range(1, 6000):
        events += [call("cudaLaunchKernel", 20 * i - 6, 5, i), kernel("small", 20 * i, 5, i)]
    reader.report_on(write_torch(shell.folder / "t.json", events))
    reader.press("0")
    work, stream_row = reader.painted(f"bound-{shell.report('t.json')['kernels'][0]['bound']}"), 34
    assert work["count"] / len(work["xs"]) / stream_row == pytest.approx(0.25, abs=0.03)


def test_time_that_was_not_observed_does_not_look_idle(shell, reader):
    shell.python("""
        gpu = Gpu()
        for _ in range(2):
            recorder().gpuprobe_start()
            start = gpu.now() + 10
            gpu.kernel(start, start + 50_000)
            time.sleep(0.06)
            recorder().gpuprobe_stop()
            time.sleep(0.2)
    """)
    reader.report_on()
    pause = min(shell.records("pause"), key=lambda record: record["start"])
    began = min(record["start"] for record in shell.records("kernel"))
    reader.press("0")
    work = reader.painted("bound-unknown")
    last = max(record["end"] for record in shell.records("kernel"))
    middle = (pause["start"] + pause["end"]) / 2
    x = work["xs"][0] + (work["xs"][-1] - work["xs"][0]) * (middle - began) / (last - began)
    for tone in ("part-host", "part-launch", "part-unknown"):
        assert round(x) not in reader.painted(tone)["xs"]
    reader.canvas.hover(position={"x": x, "y": max(work["ys"])})
    expect(reader.tip).to_contain_text("not observed")


def test_a_hang_opens_the_page_and_is_on_its_stream(shell, reader):
    with shell.job(HANGS, GPUPROBE_STALL="0.5s"):
        eventually(lambda: shell.report()["incidents"])
    page = reader.report_on()
    expect(page.locator("h1")).to_have_text("A hang on the GPU")
    expect(page.locator("#answer .incident")).to_contain_text("Never finishedstuck on GPU 0")
    assert reader.painted("unfinished")["count"]


def test_a_large_trace_keeps_windows_of_detail_and_says_so(shell, reader):
    page = reader.report_on(generate(shell, 9, 320_000, 8, 6000))
    assert reader.path.stat().st_size < 25e6
    note = page.locator(".partial").text_content()
    assert "too large for one page" in note and "window" in note and "rank 8" in note
    (summarised,) = [rank for rank in range(9) if f"rank {rank}" not in note]

    page.locator(".finding", has_text="straggler").get_by_role("button").click()
    expect(reader.search("ncclDevKernel")).to_contain_text("found in the detail")
    assert reader.painted("match")["count"]

    reader.search("")
    page.get_by_label("Rank", exact=True).select_option(f"Rank {summarised}")
    expect(page.locator("#memory")).to_contain_text(f"rank {summarised}")
    expect(reader.search("Functor")).to_have_text("0 found in the detail")
    reader.search("")
    reader.press("0")
    reader.canvas.hover(position={"x": 700, "y": reader.canvas.bounding_box()["height"] - 15})
    expect(reader.tip).to_contain_text("The page leaves out the detail here")
    expect(reader.tip).to_contain_text("up to")


def test_it_opens_on_steps_of_the_main_phase(shell, reader):
    """The middle one of this job's counter samples is in its evaluation."""
    trace = RECORDINGS / "predictions" / "trainer_reviews.zst"
    start = float(re.search(r"Timeline of two steps: .* from ([\d.]+)s", shell.dump(trace).out)[1])
    shown = re.search(r"ms from ([\d.]+) s", reader.report_on(trace).inner_text("#timeline"))
    assert float(shown[1]) == pytest.approx(start, abs=0.001)
