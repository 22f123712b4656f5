"""The page's flame graph, and its tables of sources, in Chromium."""

import browsing
import pytest
from made_up_models import Model, training
from playwright.sync_api import expect
from programs import GPUPROBE

reader = browsing.reader


def frames(page, name):
    return page.locator(".flame").get_by_role("button", name=name, exact=True)


def share_of(page, name):
    widths = [frame.bounding_box()["width"] for frame in frames(page, name).all()]
    return sum(widths) / page.locator(".flame").bounding_box()["width"]


def with_idle_time():
    model = training(after=2)
    for _ in range(20):
        model.compute(2000, ("train.py", "collate", 4))
        model.step()
    return model


def test_frames_are_as_wide_as_their_time(shell, reader):
    path = with_idle_time().write(shell)
    page, report = reader.report_on(path), shell.report(path)
    span = report["steady"]["span_ns"]
    assert share_of(page, "idle") == pytest.approx(1 - report["steady"]["busy"], abs=0.005)
    assert share_of(page, "train.py:4 (collate)") == pytest.approx(40e6 / span, abs=0.005)
    assert share_of(page, "net (Net)") == pytest.approx(
        report["modules"][0]["gpu_ns"] / span, abs=0.005
    )
    assert frames(page, "layers.* (Block)").count() == 2
    page.get_by_label("Merge numbered modules").uncheck()
    assert frames(page, "layers.5 (Block)").count() == 2
    assert reader.column("Operators", "Operator")[0] == report["operator_groups"][0]["name"]
    assert reader.column("Python while the GPU was idle", "Function") == ["collate"]


def test_it_zooms_searches_and_leads_to_the_timeline(shell, reader):
    path = with_idle_time().write(shell)
    page, report = reader.report_on(path), shell.report(path)
    page.get_by_label("Search the flame graph").fill("GELU")
    ns = sum(row["gpu_ns"] for row in report["operators"] if "gelu" in row["name"])
    expect(page.locator(".matched")).to_contain_text(f"{ns / 1e6:.2f} ms")
    frames(page, "optimizer").click()
    assert share_of(page, "aten::_fused_adam_") == pytest.approx(1, abs=0.005)
    assert not frames(page, "idle").count()
    page.get_by_role("button", name="Show on the timeline").last.click()
    start, end = reader.view()
    assert end - start == pytest.approx(150_000, rel=0.01)
    page.get_by_role("button", name="Show all", exact=True).click()
    assert frames(page, "idle").count() == 1


def test_names_stay_text(shell, reader):
    name = '<img src=x onerror="alert(1)">'
    model = Model()
    with model.inspection(), model.module(name, name, 1), model.operator(name, [[1]]):
        model.run("kernel", 100)
    page = reader.report_on(model.write(shell))
    assert frames(page, name).count() == 2 and not page.locator("main img").count()


def test_the_page_of_a_comparison_has_operators_and_modules(shell, reader):
    path, page = training().write(shell), shell.folder / "diff.html"
    shell.run(GPUPROBE, "diff", "-o", page, path, training(after=30).write(shell, "after.zst"))
    reader.open(page)
    assert "aten::mm" in reader.column("Operators", "Operator")
    assert set(reader.column("Modules", "Result")) == {"noise"}
