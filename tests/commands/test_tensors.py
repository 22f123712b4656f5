"""What the report makes of tensor memory, on made-up records."""

from typing import Any

import browsing
import pytest
from made_up_tensors import CALL, GIB, MS, OPTIMIZER, failing, kernels, level, live, trace_of
from shell import Shell

reader = browsing.reader


def memory_of(report: Any) -> Any:
    return report["devices"][0]["memory"]


@pytest.mark.parametrize(
    ("sizes", "shortage", "advice"),
    [
        ((77, 78, 1), "full", "fused attention"),
        ((74, 77, 2), "full", "fused attention"),  # it would just have fitted
        ((77, 78, 1, 1), "full", "fused attention"),
        ((50, 78, 1), "fragmented", "expandable_segments:True"),
        ((50, 78, 1, 1), "fragmented", "graphs share a pool"),
        ((38, 39, 40), "limit", "fused attention"),
        ((20, 39, 40), "fragmented", "expandable_segments:True"),
    ],
)
def test_fragmentation_is_told_from_a_full_card(
    shell: Shell, sizes: tuple[int, ...], shortage: str, advice: str
) -> None:
    report = shell.report(failing(shell, *sizes))
    memory, finding = memory_of(report), report["findings"][0]
    assert memory["tensors"]["at_failure"]["shortage"] == shortage
    assert (memory["failures"], memory["last_failure"]["shortage"]) == (1, shortage)
    assert finding["id"] == "out-of-memory" and advice in finding["advice"]
    assert ("expandable_segments" in finding["advice"]) == ("expandable" in advice)
    assert f"holding {sizes[1]}.0 GiB" in report["verdict"]["summary"]


def test_layers_are_added_up_in_the_text_and_on_the_page(shell: Shell, reader: Any) -> None:
    trace = failing(shell, 77, 78, 1)
    text = " ".join(shell.dump(trace, "--view", "memory").out.split())
    assert "76.0 GiB 99% 2 activations model.py:27 (forward)" in text
    assert "76.0 GiB 99% 2 activations layers.*.attn (2 × Attention)" in text  # noqa: RUF001
    page = reader.report_on(trace)
    assert reader.column("Kinds of tensor at the failure", "Kind") == [
        "activations",
        "optimizer state",
    ]
    assert (
        reader.column("Tensors by line at the failure", "Allocated at")[0]
        == "model.py:27 (forward)"
    )
    assert reader.column("Tensors by module at the failure", "Module") == ["layers.*.attn"]
    assert reader.column("Tensors by module at the failure", "Class")[0].endswith(" Attention")
    assert "GPU memory was full" in page.locator("#memory").inner_text()


@pytest.mark.parametrize(
    ("frames", "facts", "kind"),
    [
        ([("model.py", "__init__", 3)], {"module": ("head", "Linear")}, "weights"),
        ([("/env/site-packages/hub/load.py", "from_pretrained", 9)], {}, "weights"),
        ([CALL, ("cache.py", "__init__", 3)], {"module": ("attn", "Attention")}, "activations"),
        ([OPTIMIZER], {}, "optimizer_state"),
        ([OPTIMIZER], {"recurs": 1}, "other"),
        ([OPTIMIZER, CALL], {"module": ("head", "Linear"), "recurs": 1}, "activations"),
        ([], {"backward": 1}, "gradients"),
        ([CALL], {"backward": 1, "module": ("head", "Linear")}, "activations"),
        ([("data.py", "__init__", 3)], {}, "other"),
    ],
)
def test_the_stack_gives_the_kind(shell: Shell, frames: Any, facts: Any, kind: str) -> None:
    peak = ("tensor_snapshot", {"time": 50 * MS, "allocated": GIB, "reserved": GIB})
    trace = trace_of(shell, [*kernels(5), peak, live(50 * MS, GIB, *frames, **facts)])
    assert memory_of(shell.report(trace))["tensors"]["at_peak"]["kinds"][kind] == GIB


def test_a_window_has_its_own_peak(shell: Shell) -> None:
    rows = kernels(50)
    for time, size in ((500 * MS, 9 * GIB), (1500 * MS, 2 * GIB)):
        rows += [("tensor_snapshot", {"time": time, "allocated": size}), live(time, size)]
    for flags, size in (([], 9 * GIB), (["--from", "1s"], 2 * GIB)):
        tensors = memory_of(shell.report(trace_of(shell, rows), *flags))["tensors"]
        assert tensors["peak_allocated_bytes"] == tensors["at_peak"]["lines"][0]["bytes"] == size


@pytest.mark.parametrize("floor_rises", [True, False])
def test_only_memory_that_stays_is_a_leak(shell: Shell, floor_rises: bool) -> None:
    """Longer sequences raise the peak and the reserved memory, and leave nothing behind."""
    rows = kernels(100)
    for tenth in range(1, 40):
        time, grown = tenth * 100 * MS, tenth * GIB
        rows += [
            level(time, GIB + grown * floor_rises, 2 * GIB + grown),
            ("allocation", {"time": time, "address": grown, "bytes": GIB, "memory": 3}),
            ("tensor_growth", live(time, GIB, ("train.py", "step", 55))[1]),
        ]
    findings = shell.report(trace_of(shell, rows))["findings"]
    leaks = [row["site"]["line"] for row in findings if row["id"] == "memory-leak"]
    assert leaks == ([55] if floor_rises else [])


def test_a_tensor_that_failed_is_not_said_to_have_fitted_because_of_a_later_refusal(shell):
    full = {"allocated": 78 * GIB, "reserved": 79 * GIB}
    refusal = {"start": 900 * MS, "end": 900 * MS + 1, "name": "cudaMalloc", "result": 2}
    rows = [
        level(500 * MS, 0, 79 * GIB),
        ("tensor_snapshot", full | {"time": 500 * MS}),
        live(500 * MS, 78 * GIB),
        ("tensor_snapshot", full | {"time": 600 * MS, "failures": 1, "requested": 4 * GIB}),
        ("call", refusal | {"thread": 1, "correlation": 1}),
    ]
    for at in range(1000, 3000):  # the job goes on
        launch = {"start": at * MS, "end": at * MS + 1, "name": "cudaLaunchKernel"}
        rows.append(("call", launch | {"thread": 1, "correlation": at}))
    evidence = shell.report(trace_of(shell, kernels(300) + rows))["findings"][0]["evidence"]
    assert "CUDA refused 1 allocation" in evidence and "fitted" not in evidence
