"""torch.profiler's JSON as an input."""

import gzip
import json
import random
import subprocess

import pytest
from foreign import (
    EPOCH,
    H100,
    PID,
    by_path,
    call,
    document,
    gpu,
    host,
    kernel,
    refusal,
    totals,
    training,
    write_torch,
)
from shell import by_name, caveats

TRAINED = {"gemm": (4, 400_000), "relu": (4, 120_000)}


def zstd(content):
    return subprocess.check_output(["zstd", "-c"], input=content)


CLEAN = json.dumps(document(training())).encode()


@pytest.fixture
def path(shell):
    return shell.folder / "trace.json"


def report_of(shell, content):
    shell.trace.write_bytes(content)
    report = shell.report()
    del report["trust"]["bytes"]
    return report


def test_kernels_copies_calls_and_steps(shell, path):
    report = shell.report(write_torch(path, training(), rank=1, host_name="node7"))
    assert totals(report) == TRAINED
    (device,) = report["devices"]
    assert (device["name"], device["rank"], device["uuid"]) == (H100["name"], 1, None)
    assert (device["busy_ns"], device["span_ns"]) == (4 * 152_000, 3_282_000)
    assert by_name(report["calls"])["cudaLaunchKernel"]["count"] == 8
    assert report["steps"]["median_ns"] == 1_000_000
    meta = report["processes"][0]["meta"]
    assert (meta["source"], meta["host"], meta["world_size"]) == ("torch.profiler", "node7", "2")
    assert report["trust"]["clean_end"] and not report["trust"]["without_launch"]
    assert "torch.profiler's traces have no counters" in caveats(report)
    assert all(row["sm_throughput"] is None for row in report["kernels"])
    copy = shell.records("copy", path)[0]
    assert [copy[key] for key in ("bytes", "direction", "from_memory", "to_memory")] == [
        4096,
        1,
        1,
        3,
    ]


def test_kernels_carry_the_operator_that_launched_them(shell, path):
    regions = by_path(shell.report(write_torch(path, training())))
    assert regions["ProfilerStep/aten::linear/aten::addmm"]["gpu_ns"] == 400_000
    assert regions["ProfilerStep/aten::linear"]["own_ns"] == 40_000
    assert regions["ProfilerStep/aten::relu"]["gpu_ns"] == 120_000
    assert regions["ProfilerStep"]["gpu_ns"] == 608_000


def test_a_kernel_finds_its_launch_when_the_gpus_clock_is_ahead(shell, path):
    events = [kernel("k", 900, 10, 5), call("cudaLaunchKernel", 1000, 5, 5)]
    assert shell.report(write_torch(path, events))["trust"]["without_launch"] == 0


def test_occupancy_is_our_own_and_unknown_without_the_gpus_limits(shell, path):
    def occupancy(devices):
        report = shell.report(write_torch(path, training(), deviceProperties=devices))
        return by_name(report["kernels"])["gemm"]["occupancy"]

    known = occupancy([H100])
    assert (known["theoretical"], known["limiter"]) == (4 / 64, "shared memory")
    assert occupancy([])["theoretical"] is None
    assert occupancy([H100 | {"name": "Instinct MI250X", "warpSize": 64}])["theoretical"] is None


@pytest.mark.parametrize(
    ("written", "ns"),
    [
        ("1682725898082228.001", 1_682_725_898_082_228_001),
        ("1682725898082228.25", 1_682_725_898_082_228_250),
        ("1682725898082228.0005", 1_682_725_898_082_228_001),
        ("1.682725898082228999e+15", 1_682_725_898_082_228_999),
        ('"1682725898082228"', 1_682_725_898_082_228_000),
    ],
)
def test_nanoseconds_are_exact(shell, path, written, ns):
    path.write_text(json.dumps([kernel("k", "TS", 0.003)]).replace('"TS"', written))
    (record,) = shell.records("kernel", path)
    assert (record["start"], record["end"]) == (ns, ns + 3)


def test_the_base_time_counts_though_it_comes_last(shell, path):
    (record,) = shell.records("kernel", write_torch(path, [kernel("k", 1419247333430.849, 1)]))
    assert record["start"] == EPOCH + 1_419_247_333_430_849


def with_old_names(events):
    names = {
        "cpu_op": "Operator",
        "user_annotation": "Operator",
        "cuda_runtime": "Runtime",
        "kernel": "Kernel",
        "gpu_memcpy": "Memcpy",
        "gpu_memset": "Memset",
    }
    for event in events:
        tid = f"stream {event['tid']}" if event["pid"] == 0 else str(event["tid"])
        event |= {"cat": names.get(event["cat"], event["cat"]), "tid": tid}
        event.get("args", {}).pop("stream", None)
    return events


FORMS = {
    "gzip": gzip.compress(CLEAN),
    "zstd": zstd(CLEAN),
    "zstd-in-parts": zstd(CLEAN[:999]) + zstd(CLEAN[999:]),
    "gzip-in-parts": gzip.compress(CLEAN[:999]) + gzip.compress(CLEAN[999:]),
    "pretty": b"\n" * 300 + json.dumps(document(training()), indent="\t").encode(),
    "sorted-keys": json.dumps(document(training()), sort_keys=True).encode(),
    "shuffled": json.dumps(document(random.Random(1).sample(training(), len(training())))).encode(),
    "bom": b"\xef\xbb\xbf" + CLEAN,
    "gzipped-bom": gzip.compress(b"\xef\xbb\xbf" + CLEAN),
    "crlf": json.dumps(document(training()), indent=1).encode().replace(b"\n", b"\r\n"),
    "old-names": json.dumps(document(with_old_names(training()))).encode(),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_result_of_the_clean_file(shell, form):
    clean = report_of(shell, CLEAN)
    assert totals(clean) == TRAINED and report_of(shell, FORMS[form]) == clean


def test_a_bare_array_lacks_only_the_devices_and_the_date(shell):
    whole = report_of(shell, json.dumps(document(training(), deviceProperties=[])).encode())
    undated = whole | {"run": whole["run"] | {"began": None, "began_ns": None}}
    assert totals(whole) == TRAINED and whole["run"]["began"] == "2025-07-01T23:00:36Z"
    assert report_of(shell, json.dumps(training()).encode()) == undated


def test_odd_names_stay_apart_and_inert(shell):
    long = "x" * 140_000
    names = ["a@1", "a@2", "nul\0a", "nul\0b", "esc\x1b[2J", "half\ud800", long + "1", long + "2"]
    text = json.dumps(document([kernel(name, 10 * n + 1, 5) for n, name in enumerate(names)]))
    found = totals(report_of(shell, text.encode().replace(b"@1", b"\xff").replace(b"@2", b"\xfe")))
    assert len(found) == len(names)
    assert {"a\\xff", "a\\xfe", "nul\\x00a", "esc\\x1b[2J"} <= set(found)


@pytest.mark.parametrize("packed", [False, True])
def test_a_file_cut_short_gives_what_it_holds_with_a_warning(shell, packed):
    kept = CLEAN[: CLEAN.rindex(b'"gemm"')]
    # Level 0 stores the text as it is, after 15 bytes of headers.
    shell.trace.write_bytes(gzip.compress(CLEAN, 0)[: 15 + len(kept)] if packed else kept)
    done = shell.dump("--format", "json")
    report = json.loads(done.out)
    assert "cut short" in done.err and "cut short" in caveats(report)
    assert totals(report) == TRAINED | {"gemm": (3, 300_000)} and not report["trust"]["clean_end"]


@pytest.mark.parametrize(
    "name", ['Library("a", "b")(1): f', "two\nlines", 'x", "dur": inf, "y": "']
)
def test_an_event_that_pytorch_wrote_badly_costs_only_itself(shell, name):
    # One of the broken ones lies across the first boundary between the chunks that are read.
    events = [host("python_function", "NAME", 1, 1)] * 12_000 + training()
    lines = ",".join(f"\n  {json.dumps(event)}" for event in events).replace("NAME", name)
    report = report_of(shell, f'{{"traceEvents": [{lines}\n], "host_name": "n"}}'.encode())
    assert totals(report) == TRAINED and "not valid JSON: 12,000." in caveats(report)
    assert report["trust"]["clean_end"] and report["processes"][0]["meta"]["host"] == "n"


@pytest.mark.parametrize("stride", [1, 10])
def test_a_trace_with_events_taken_out_says_so(shell, path, stride):
    events = [host("cpu_op", "op", 1 + n, 1, **{"Ev Idx": n}) for n in range(50, 151, stride)]
    said = caveats(shell.report(write_torch(path, events)))
    assert ("removed from the file" in said) == (stride > 1)


def damaged_gzip():
    packed = bytearray(gzip.compress(CLEAN))
    packed[-6] ^= 1
    return bytes(packed)


REFUSED = {
    "other-json": (b'{"learning_rate": 0.1}', "it is JSON, but not a gpuprobe trace"),
    "other-array": (b"[1, [2], {}]", "it is JSON, but not"),
    "other-tracer": (
        json.dumps({"traceEvents": [host("v8", "gc", 1, 2)]}).encode(),
        "it is JSON, but not",
    ),
    "other-gzip": (gzip.compress(b"hello"), "not a gpuprobe trace"),
    "no-events-yet": (CLEAN[:60], "cut short before any event"),
    "syntax": (CLEAN.replace(b'"gemm"', b'\n\n"ge"mm"', 1), "broken at line 3"),
    "two-documents": (CLEAN + CLEAN, "broken at line 1"),
    "other-zstd": (zstd(b"hello"), "not a gpuprobe trace"),
    "zstd-checksum": (zstd(CLEAN)[:-1] + bytes([zstd(CLEAN)[-1] ^ 1]), "zstd data is damaged"),
    "checksum": (damaged_gzip(), "gzip data is damaged"),
    "deep": (b"[" * 1_000_000, "deeper than 128"),
    "long-string": (gzip.compress(b'[{"name": "' + b"a" * (18 << 20), 1), "longer than 16 MiB"),
    "merged": (json.dumps(training() + training(pid=9)).encode(), "several processes"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_what_cannot_be_read_gets_one_line_that_says_why(shell, case):
    content, cause = REFUSED[case]
    shell.trace.write_bytes(content)
    assert cause in refusal(shell)


def test_operations_with_unusable_times_are_counted_and_left_out(shell, path):
    at = 5e12
    good = [kernel("k", at, 100), kernel("k", at + 60, 90)]
    bad = [(0, at), (0, 0), (at, -5), (at, 2**63), (2**63, 1), (-1, 5), (None, 1), (at, "soon")]
    events = good + [kernel("k", ts, dur) for ts, dur in bad] + [host("cpu_op", "op", 0, at)]
    report = shell.report(write_torch(path, events))
    assert report["trust"]["untimed"] == len(bad) and "unusable times: 1." in caveats(report)
    assert (report["devices"][0]["busy_ns"], report["devices"][0]["span_ns"]) == (150_000, 150_000)


def test_a_trace_may_count_from_zero(shell, path):
    path.write_text(json.dumps([kernel("k", 0, 100), kernel("k", 60, 90)]))
    assert shell.report(path)["devices"][0]["busy_ns"] == 150_000


def test_a_range_that_outlasts_its_parent_is_cut_and_upsets_no_other(shell, path):
    spans = [("one", 100, 100), ("late", 150, 100), ("two", 200, 100), ("rounded", 290, 11)]
    report = shell.report(write_torch(path, [host("user_annotation", *span) for span in spans]))
    lengths = {name: row["total_ns"] // 1000 for name, row in by_path(report).items()}
    assert lengths == {"one": 100, "one/late": 50, "two": 100, "two/rounded": 10}
    assert "their enclosing range: 1." in caveats(report)
    assert report["trust"]["unmatched_pops"] == report["trust"]["unended_ranges"] == 0
    assert "ProfilerActivity.CUDA" in report["verdict"]["summary"]


def test_python_functions_give_call_sites_and_modules_give_regions(shell, path):
    frames = [
        "train.py(12): main",
        "nn.Module: Net_0",
        "my (old) models/net.py(88): forward",
        "torch/nn/modules/linear.py(124): forward",
        "<built-in function linear>",
    ]
    events = [host("python_function", name, 10 + n, 100 - 2 * n) for n, name in enumerate(frames)]
    write_torch(path, [*events, call("cudaLaunchKernel", 50, 5, 1), kernel("k", 60, 10, 1)])
    (stack,) = shell.records("stack", path)
    assert [(site["file"], site["line"], site["function"]) for site in stack["python"]] == [
        ("my (old) models/net.py", 88, "forward"),
        ("train.py", 12, "main"),
    ]
    regions = by_path(shell.report(path))
    assert list(regions) == ["nn.Module: Net_0"] and regions["nn.Module: Net_0"]["gpu_ns"] == 10_000


def test_kernels_of_a_graph_are_known_by_their_launch(shell, path):
    events = [call("cudaGraphLaunch", 10, 5, 1), call("cudaLaunchKernel", 20, 5, 2)]
    events += [kernel("node", 30, 5, 1), kernel("node", 35, 5, 1), kernel("eager", 40, 5, 2)]
    kernels = by_name(shell.report(write_torch(path, events))["kernels"])
    assert (kernels["node"]["graph_launches"], kernels["eager"]["graph_launches"]) == (2, 0)


def test_memory_is_what_pytorch_holds_of_the_device(shell, path):
    def instant(name, ts, reserved, kind=1):
        args = {"Device Type": kind, "Device Id": 0, "Total Reserved": reserved, "Bytes": 3 << 30}
        return {"ph": "i", "name": name, "pid": PID, "tid": PID, "ts": ts, "args": args}

    events = [instant("[memory]", 1100 + n, mib << 20) for n, mib in enumerate([8, 8, 20, 4, 12])]
    events += [instant("[memory]", 1200, 1 << 30, kind=0), instant("[OutOfMemory]", 1300, 0)]
    report = shell.report(write_torch(path, training() + events))
    assert report["devices"][0]["memory"]["peak_bytes"] == 20 << 20
    assert "out of GPU memory 1 time. The last request was for 3.00 GiB" in caveats(report)


def test_a_peer_copy_is_on_the_device_that_made_it(shell, path):
    copy = gpu("gpu_memcpy", "Memcpy PtoP (Device -> Device)", 5, 5, 1, fromDevice=2, toDevice=3)
    copy["args"]["inDevice"] = copy["args"].pop("device") + 2
    (record,) = shell.records("copy", write_torch(path, [copy]))
    assert (record["stream"]["device"], record["direction"], record["to_device"]) == (2, 4, 3)


def test_more_events_than_are_sorted_in_memory_leave_no_file_behind(shell, path):
    count, scratch = 400_000, shell.folder / "scratch"
    line = '{"ph":"X","cat":"kernel","name":"k","ts":%d,"dur":2}'
    path.write_text("[" + ",".join(line % (n * 7919 % count * 3 + 1) for n in range(count)) + "]")
    assert "TMPDIR" in refusal(shell, path, TMPDIR=scratch)
    scratch.mkdir()
    (device,) = json.loads(shell.dump("--format", "json", path, TMPDIR=scratch).out)["devices"]
    assert (device["busy_ns"], device["span_ns"]) == (count * 2000, count * 3000 - 1000)
    assert not list(scratch.iterdir())
