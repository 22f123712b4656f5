"""The page's plan and critical path, in a browser."""

import browsing
from playwright.sync_api import expect
from programs import GPUPROBE
from shell import RECORDINGS

reader = browsing.reader

CHAT = RECORDINGS / "jobs" / "chat_generate.first.zst"


def test_ticking_findings_gives_what_predict_gives_for_them(shell, reader):
    page, plan = reader.report_on(CHAT), shell.report(CHAT)["prediction"]["plan"]
    assert reader.column("Plan", "Fix, in order") == [step["title"] for step in plan]
    flags = []
    for step in plan[1::-1]:
        page.get_by_label(step["title"]).check()
        flags.append(f"--fix={step['id']}")
        answer = shell.run(GPUPROBE, "predict", CHAT, *flags).out
        expect(page.locator(".joint b")).to_have_text(answer.split(",")[0].split(": ")[1])
    for step in plan[:2]:
        page.get_by_label(step["title"]).uncheck()
    expect(page.locator(".joint")).to_contain_text("Tick findings")


def test_the_critical_path_is_on_the_timeline(shell, reader):
    trace = RECORDINGS / "host_bound.cu.zst"
    page = reader.report_on(trace)
    assert reader.column("Critical path by cause", "Cause")[:2] == ["host computation", "kernels"]
    page.get_by_role("button", name="Show it on the timeline").click()
    start, end = reader.view()
    bottom = reader.canvas.bounding_box()["height"] - 18
    reader.canvas.hover(position={"x": reader.x_of((start + end) / 2), "y": bottom})
    expect(reader.tip).to_contain_text("Critical path: host computation")


def test_a_click_on_the_empty_row_of_the_critical_path_goes_to_the_path(reader):
    reader.report_on(RECORDINGS / "host_bound.cu.zst")
    reader.press("0", *"w" * 12, *"d" * 3)
    on_row = {"x": reader.x_of(sum(reader.view()) / 2)}
    on_row["y"] = reader.canvas.bounding_box()["height"] - 18
    reader.canvas.hover(position=on_row)
    expect(reader.tip).to_be_hidden()
    reader.canvas.click(position=on_row)
    reader.canvas.hover(position=on_row | {"x": on_row["x"] + 1})
    expect(reader.tip).to_contain_text("Critical path: ")
