"""Idle time goes to one cause, and the verdict and the findings agree on it."""

import pytest
from foreign import Export, call, gpu, host, kernel, write_torch
from made_up_models import AUTOGRAD, MAIN, Model
from shell import FIXTURES
from spec_writer import STREAM

LOADER = "enumerate(DataLoader)#_MultiProcessingDataLoaderIter.__next__"


class Loop:
    """A torch.profiler trace that is written as its host would run. Times are microseconds."""

    def __init__(self):
        self.events, self.now, self.free_at, self.calls = [], 1000, 0, 0

    def steps(self, count=12):
        for number in range(count):
            start = self.now
            yield number
            self.events.append(
                host("user_annotation", f"ProfilerStep#{number}", start, self.now - start)
            )

    def work(self, us, name=None):
        if name:
            self.events.append(host("user_annotation", name, self.now, us))
        self.now += us

    def call(self, name, us, line):
        self.calls += 1
        self.events.append(call(name, self.now + 0.5, us - 1, self.calls))
        if line:
            self.events.append(host("python_function", f"train.py({line}): main", self.now, us))
        self.now += us

    def queue(self, us):
        start = max(self.now, self.free_at)
        self.free_at = start + us
        return start

    def launch(self, us, line=None, name="model"):
        self.call("cudaLaunchKernel", 5, line)
        self.events.append(kernel(name, self.queue(us), us, self.calls))

    def replay(self, us, nodes):
        self.call("cudaGraphLaunch", 5, None)
        for node in range(nodes):
            event = kernel(f"node{node}", self.queue(us), us, self.calls)
            event["args"] |= {"graph id": 1, "graph node id": node + 1}
            self.events.append(event)

    def upload(self, us, memory="Pinned", line=None):
        self.call("cudaMemcpyAsync", 5, line)
        name = f"Memcpy HtoD ({memory} -> Device)"
        self.events.append(gpu("gpu_memcpy", name, self.queue(us), us, self.calls, bytes=8 << 20))

    def download(self, us, size, line):
        self.call("cudaMemcpy", max(self.free_at - self.now, 0) + us + 5, line)
        name, start = "Memcpy DtoH (Device -> Pageable)", self.now - us - 2
        self.events.append(gpu("gpu_memcpy", name, start, us, self.calls, bytes=size))

    def sync(self, line=None):
        self.call("cudaStreamSynchronize", max(self.free_at - self.now, 0) + 5, line)

    def report(self, shell):
        return shell.report(write_torch(shell.folder / "t.json", self.events))


def gains(report):
    return {finding["id"]: finding["gain_share"] for finding in report["findings"]}


def pausing(shell, pause, name, busy=4000):
    loop = Loop()
    for _ in loop.steps():
        loop.work(pause, name)
        loop.launch(busy, line=20)
        loop.sync(line=21)
    return loop.report(shell)


@pytest.mark.parametrize("name", [LOADER, "data_loading", "next batch"])
def test_time_in_a_range_that_loads_data_is_input(shell, name):
    report = pausing(shell, 6000, name)
    assert gains(report) == {"input-bound": pytest.approx(0.6, abs=0.04)}
    assert report["verdict"]["class"] == "host" and "for input" in report["verdict"]["summary"]
    assert name in report["findings"][0]["evidence"]


@pytest.mark.parametrize("name", [None, "metrics", "update_metadata", "batch_norm"])
def test_other_work_of_the_host_is_not_input_and_is_one_finding(shell, name):
    report = pausing(shell, 6000, name)
    assert gains(report) == {"host-bound": pytest.approx(0.6, abs=0.04)}
    assert "train.py:21" in report["findings"][0]["advice"]  # the wait that exposes it


@pytest.mark.parametrize(("size", "gain"), [(8 << 20, 0.9), (64, 0.5)])
def test_the_hosts_work_on_a_large_download_gains_the_download_too(shell, size, gain):
    loop = Loop()
    for _ in loop.steps():
        loop.launch(1000, line=20)
        loop.download(4000, size, line=21)
        loop.work(5000)
    (found,) = (row for row in loop.report(shell)["findings"] if row["id"] == "host-bound")
    assert found["gain_share"] == pytest.approx(gain, abs=0.04)
    assert ("copy back only" in found["advice"]) == (found["site"]["line"] == 21) == (gain > 0.5)


@pytest.mark.parametrize(
    ("caller", "cause"),
    [("torch/utils/data/_utils/fetch.py", "input-bound"), ("zoo/metrics.py", "host-bound")],
)
def test_samples_inside_a_data_loader_are_input(shell, caller, cause):
    model = Model()
    for _ in range(20):
        with model.frame("train.py", "main", 9):
            model.compute(8000, (f"/env/site-packages/{caller}", "run", 1), ("train.py", "item", 4))
            model.call("cudaMemcpyAsync", with_stack=True)
        copy = {"stream": STREAM, "correlation": model.calls, "bytes": 4096, "direction": 1}
        model.add("copy", start=model.at(3), end=model.at(8), **copy)
        model.now += 10
        model.step()
    (found,) = shell.report(model.write(shell))["findings"]
    assert found["id"] == cause and found["gain_share"] == pytest.approx(0.76, abs=0.05)
    assert found["site"]["line"] == (4 if cause == "input-bound" else 9)


def test_a_job_that_idles_a_third_of_its_time_is_not_headed_by_its_kernels(shell):
    report = pausing(shell, 2000, None)
    assert report["verdict"]["class"] == "host" and list(gains(report)) == ["host-bound"]
    assert "largest part is host computation" in report["verdict"]["summary"]


def test_the_largest_cause_is_the_largest_single_part(shell):
    """Launches and allocation together are more than the host's work, and each alone is less."""
    loop = Loop()
    for _ in loop.steps():
        loop.work(3000)
        loop.call("cudaMalloc", 2000, 10)
        for _ in range(40):
            loop.work(50)
            loop.launch(5, line=11)
    report = loop.report(shell)
    split = report["devices"][0]["steady_split_ns"]
    assert max(split["launch"], split["allocation"]) < split["host"]
    assert split["host"] < split["launch"] + split["allocation"]
    assert report["verdict"]["class"] == "host" and report["findings"][0]["id"] == "host-bound"
    assert "largest part is host computation" in report["verdict"]["summary"]


def test_a_gain_at_a_line_is_that_lines(shell):
    loop = Loop()
    for _ in loop.steps():
        for pause, line in [(5000, 30), (3000, 40)]:
            loop.work(pause)
            loop.launch(100, line, name=f"after_{line}")
    (finding,) = loop.report(shell)["findings"]
    assert finding["site"]["line"] == 30
    assert finding["gain_share"] == pytest.approx(4900 / 8010, abs=0.03)
    assert "Not in this gain: 38% of the time at train.py:40 (main)" in finding["evidence"]


def test_a_gain_that_no_line_leads_has_no_call_site(shell):
    loop = Loop()
    for _ in loop.steps():
        for line in (30, 40, 50, 60):
            loop.work(2000)
            loop.launch(100, line, name=f"after_{line}")
    (finding,) = loop.report(shell)["findings"]
    assert finding["site"] is None and "By line: " in finding["evidence"]
    assert finding["gain_share"] == pytest.approx(0.95, abs=0.03)


def test_a_frameworks_code_between_launches_is_part_of_launching(shell):
    loop = Loop()
    for _ in loop.steps():
        for launch in range(60):
            loop.work(300 if launch % 10 == 0 else 40)
            loop.launch(5, line=12)
    report = loop.report(shell)
    assert report["devices"][0]["steady_split_ns"]["host"] > 0.3 * report["steady"]["span_ns"]
    assert gains(report) == {"launch-bound": pytest.approx(0.92, abs=0.03)}
    assert "CUDA graph, with torch.compile" in report["findings"][0]["advice"]


def test_a_job_that_replays_graphs_is_not_told_to_start(shell):
    loop = Loop()
    for _ in loop.steps():
        loop.replay(2, nodes=50)
        for _ in range(50):
            loop.work(40)
            loop.launch(5, line=12)
    (finding,) = loop.report(shell)["findings"]
    assert finding["id"] == "launch-bound" and "already replays" in finding["advice"]
    assert "torch.cuda.graph" not in finding["advice"]


@pytest.mark.parametrize("pins", [False, True])
def test_a_job_that_pins_its_batches_is_not_told_to(shell, pins):
    loop = Loop()
    for _ in loop.steps():
        if pins:
            loop.upload(100)
        loop.upload(3000, "Pageable", line=15)
        loop.launch(3000)
        loop.sync()
    first = loop.report(shell)["findings"][0]
    assert first["id"] == "pageable-copies"
    assert ("pin_memory=True" in first["advice"]) != pins


def test_the_verdict_points_at_a_first_finding_of_another_kind(shell):
    loop = Loop()
    for _ in loop.steps():
        loop.work(3500)
        loop.launch(6500, name="ampere_sgemm_128x64_nn")
        loop.sync()
    report = loop.report(shell)
    assert list(gains(report)) == ["slow-precision", "host-bound"]
    assert report["verdict"]["class"] == "host"
    assert report["findings"][0]["title"] in report["verdict"]["summary"]


def test_a_kernel_built_for_each_shape_is_named_across_the_fill_before_it(shell):
    attention, loop = "cudnn_generated_fort_native_sdpa_sm90_flash_fprop", Loop()
    for _ in loop.steps():
        loop.launch(1000, line=10)
        loop.work(50_000)
        loop.call("cuLibraryLoadData", 300, 11)
        loop.call("cudaMemsetAsync", 5, 11)
        loop.events.append(gpu("gpu_memset", "Memset", loop.queue(1), 1, loop.calls, bytes=4))
        loop.launch(1000, line=11, name=attention)
    report = loop.report(shell)
    (finding,) = report["findings"]
    assert (finding["id"], finding["site"]["line"]) == ("compile-in-loop", 11)
    assert finding["subject"] == attention and "enable_cudnn_sdp(False)" in finding["advice"]
    assert "from compiling" in report["verdict"]["summary"] and "threads" not in finding["advice"]


def test_the_kernel_that_is_built_most_is_named_however_late_it_comes(shell):
    loop = Loop()
    for step in loop.steps(24):
        for each in range(8):
            late = step >= 12
            loop.call("cuLibraryLoadData", 3000 if late else 2000, 11)
            loop.launch(1000, line=11, name="late" if late else f"early_{step}_{each}")
    finding = loop.report(shell)["findings"][0]
    assert (finding["id"], finding["subject"]) == ("compile-in-loop", "late")


def test_an_allocation_and_its_free_have_one_gain(shell):
    loop = Loop()
    for _ in loop.steps():
        loop.call("cudaMalloc", 3000, 10)
        loop.launch(1000)
        loop.sync()
        loop.call("cudaFree", 2000, 13)
    finding = loop.report(shell)["findings"][0]
    assert (finding["id"], finding["site"]["line"]) == ("allocation-in-loop", 10)
    assert finding["gain_share"] == pytest.approx(5 / 6, abs=0.03)
    assert "train.py:13" in finding["evidence"]


@pytest.mark.parametrize(("allocation", "releases"), [(400, True), (3, False)])
def test_a_pool_that_releases_its_memory_is_no_matter_of_synchronisation(
    shell, allocation, releases
):
    loop = Loop()
    for _ in loop.steps():
        loop.call("cudaMallocAsync", allocation, 10)
        loop.launch(2000, line=11)
        loop.call("cudaFreeAsync", 3, 12)
        loop.call("cudaStreamSynchronize", 3500, 13)
    report = loop.report(shell)
    (finding,) = report["findings"]
    assert finding["id"] == ("allocation-in-loop" if releases else "needless-sync")
    assert ("ReleaseThreshold" in finding["advice"]) == releases
    assert ("memory pool" in report["verdict"]["summary"]) == releases


@pytest.mark.parametrize(
    ("wait", "uploads", "found"),
    [
        ("read", True, "input-bound"),
        ("poll", True, "input-bound"),
        ("read", False, "host-blocked"),
        ("write", True, "host-blocked"),
        ("fsync", True, "host-blocked"),
        ("nanosleep", True, "host-blocked"),
        ("pthread_mutex_lock", True, "host-blocked"),
    ],
)
def test_a_wait_is_input_only_if_it_is_for_data(shell, wait, uploads, found):
    export = Export()
    for step in range(12):
        at, number = step * 10_000_000, 2 * step + 1
        export.on_host("OSRT_API", at + 1000, at + 6_000_000, nameId=export.string(wait))
        at += 6_001_000
        if uploads:
            export.call("cudaMemcpyAsync", at, at + 4000, number)
            export.on_gpu("MEMCPY", at + 5000, at + 9000, number, copyKind=1, srcKind=1, bytes=9000)
        export.call("cudaLaunchKernel", at + 5000, at + 9000, number + 1)
        export.kernel("model", at + 10_000, at + 3_990_000, number + 1)
    report = shell.report(export.write(shell.folder / "t.sqlite"))
    assert gains(report) == {found: pytest.approx(0.6, abs=0.04)}
    assert wait in report["findings"][0]["evidence"]


@pytest.mark.parametrize(
    "module", ["libtorch_python.so", "xla_cuda_plugin.so", "site-packages/any.so"]
)
def test_an_offset_in_a_library_is_never_the_place_to_fix(shell, module):
    """A thread with no frame of the user's, as PyTorch has for its backward pass."""
    (shell.folder / "backward.c").write_text("""
        #include <pthread.h>
        #include <time.h>
        unsigned standin_call(const char *, long, long, unsigned, long);
        void standin_kernel(unsigned, const char *, long, long, unsigned, unsigned, int, int);
        static void *run(void *origin) {
            for (long step = 0; step < 20; step++) {
                long at = (long)origin + step * 10000000;
                unsigned launch = standin_call("cudaLaunchKernel", at, at + 4000, 0, 0);
                standin_kernel(launch, "gradient", at + 5000, at + 1000000, 7, 0, 10560, 0);
            }
            return 0;
        }
        void backward(long origin) {
            pthread_t thread;
            pthread_create(&thread, 0, run, (void *)origin);
            pthread_join(thread, 0);
        }
    """)
    cupti = FIXTURES / "libcupti.so.13"
    (shell.folder / "site-packages").mkdir()
    shell.run("cc", "-shared", "-fPIC", "-s", "backward.c", cupti, "-o", module)
    # The stack has the real time, and must come before the made-up calls.
    shell.python(f"ctypes.CDLL('{shell.folder / module}').backward(c_uint64(Gpu().at(5e6)))")
    report = shell.report()
    assert f"{module.split('/')[-1]}+0x" in report["kernels"][0]["site"]["text"]
    (finding,) = report["findings"]
    assert finding["id"] == "host-bound" and finding["site"] is None
    assert "a library's own thread" in finding["evidence"] and "threads" not in finding["advice"]


def test_python_that_a_backward_pass_calls_is_no_line_of_the_users(shell):
    loop, torch = Loop(), "/env/site-packages/torch"
    for _ in loop.steps():
        loop.work(6000)
        for margin, frame in enumerate(["nn/linear.py(9): forward", "utils/checkpoint.py(7): run"]):
            start = loop.now - margin
            loop.events.append(host("python_function", f"{torch}/{frame}", start, 5 + 2 * margin))
        loop.launch(1000)
    report = loop.report(shell)
    assert report["kernels"][0]["site"]["line"] == 9
    assert report["findings"][0]["site"] is None


@pytest.mark.parametrize(("after", "compiling"), [(2000, 22_000), (10_000, 20_000)])
def test_only_short_work_after_a_load_goes_with_it(shell, after, compiling):
    loop = Loop()
    for _ in loop.steps():
        loop.work(19_000)
        loop.call("cuLibraryLoadData", 1000, 11)
        loop.launch(10, line=11)
        loop.work(after)
        loop.launch(10, line=11, name="other")
    share = gains(loop.report(shell))["compile-in-loop"]
    assert share == pytest.approx(compiling / (20_000 + after), abs=0.03)


def test_a_kernel_that_a_library_loads_on_first_use_is_not_said_to_be_built(shell):
    loop = Loop()
    for _ in loop.steps():
        loop.call("cuLibraryLoadData", 3000, 11)
        loop.launch(1000, line=11, name="nvjet_sm90_tst_256x152_64x4")
    (finding,) = loop.report(shell)["findings"]
    assert finding["id"] == "compile-in-loop" and "load it on first use" in finding["advice"]


def test_a_card_that_is_full_of_mapped_pages_is_not_called_fragmented(shell):
    """The framework gives the request's pages back, so the next reading shows them as free."""
    shell.python(
        """
        gpu = Gpu()
        time.sleep(0.6)
        gpu.call("cuMemCreate", gpu.now() + 1e5, gpu.now() + 2e5, result=2, size=20 << 20)
        """,
        GPUPROBE_TELEMETRY="on",
    )
    (finding,) = shell.report()["findings"]
    assert finding["id"] == "out-of-memory" and "GPU memory was full" in finding["evidence"]
    assert "fragmented" not in finding["evidence"] and "expandable" not in finding["advice"]


@pytest.mark.parametrize(
    "samples",
    [
        [
            (-2000, MAIN, "futex"),
            (-1990, AUTOGRAD, "running"),
            (0, MAIN, "sleep"),
            (9, AUTOGRAD, "futex"),
        ],
        [
            (-2000, MAIN, "running"),
            (-1990, AUTOGRAD, "futex"),
            (0, MAIN, "futex"),
            (1000, MAIN, "sleep"),
        ],
    ],
    ids=["two threads block at once", "one wait follows another"],
)
def test_a_stall_in_a_sleep_is_not_taken_for_a_wait_for_a_thread(shell, samples):
    model = Model()
    model.steps(30)
    for after, thread, state in samples:
        model.add("thread_state", time=model.at(after), thread=thread, state=state)
    model.now += 900_000
    model.add("thread_state", time=model.at(), thread=MAIN, state="running")
    model.steps(30)
    trace = model.write(shell)
    evidence = shell.report(trace)["findings"][0]["evidence"]
    assert "sleep" in evidence and "futex" not in evidence
    # The middle of the run is in the stall, where a close-up would show nothing.
    text = shell.dump(trace).out
    assert "Timeline: " in text and "Timeline of two steps" not in text
