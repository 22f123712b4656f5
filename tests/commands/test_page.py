"""The HTML report's sections, and the page of a comparison, in a browser."""

import itertools
import math
import re
import select
import socket

import browsing
import pytest
from exports import LIMITS, TRAINING
from foreign import Export, call, host, kernel, write_torch
from playwright.sync_api import expect
from programs import GPUPROBE, ROOT
from shell import RECORDINGS
from test_ranks import generate

reader = browsing.reader


def sections(page):
    return page.locator("nav a").all_text_contents()


def test_the_page_says_what_the_report_says(shell, reader):
    page, report = reader.report_on(TRAINING), shell.report(TRAINING)
    expect(page.locator(".verdict p")).to_have_text(report["verdict"]["summary"])
    cards = page.locator(".finding").all_text_contents()
    assert cards
    for card, finding in zip(cards, report["findings"], strict=True):
        assert all(finding[key] in card for key in ("title", "evidence", "advice"))
        assert finding["site"]["text"] in card and f"{finding['gain_share']:.0%}" in card
    step = page.locator(".card", has_text="Step time").locator("b").text_content()
    assert f"median step {step}" in shell.dump(TRAINING).out
    holder = report["devices"][0]["memory"]["at_peak"][0]
    assert reader.column("Live at the peak", "Allocated at")[0] == holder["site"]["text"]
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_the_page_and_a_comparison_show_the_phases(shell, reader):
    trace = RECORDINGS / "jobs" / "timm_classifier.first.zst"
    page, phases = reader.report_on(trace, "--phase", "eval"), shell.report(trace)["phases"]
    assert reader.column("Phases", "Phase") == [phase["name"] for phase in phases]
    expect(page.locator("#phases .hint")).to_contain_text("this page shows eval")
    shell.run(GPUPROBE, "diff", trace, trace, "-o", "diff.html")
    reader.open(shell.folder / "diff.html")
    assert reader.column("Phases", "Phase") == ["train", "eval", "checkpoint"]


def test_kernels_sort_and_open_to_their_charts(shell, reader):
    page, kernels = reader.report_on(LIMITS), shell.report(LIMITS)["kernels"]
    measured = [row for row in kernels if row["sm_throughput"] is not None]
    expect(page.locator(".bubble")).to_have_count(len(measured))
    page.locator("#kernels").get_by_role("button", name="more").click()
    assert reader.column("Kernels", "Kernel") == [row["short_name"] for row in kernels]

    heading = page.locator("#kernels").get_by_role("button", name="Count", exact=True)
    counts = sorted(row["count"] for row in kernels)
    for wanted in (counts[::-1], counts):
        heading.press("Enter")
        assert reader.column("Kernels", "Count") == [f"{count:,}" for count in wanted]

    held = next(row for row in kernels if "registers" in row["occupancy"]["flags"])
    answer = shell.run(GPUPROBE, "occupancy", LIMITS, "--kernel", held["short_name"]).out
    registers, share = re.search(r"(\d+) registers: (\d+%)", answer).groups()
    row = page.locator("#kernels tr.opens", has_text=held["short_name"]).first
    if row.get_by_label("Details").get_attribute("aria-expanded") == "false":
        row.get_by_label("Details").press("Enter")
    details = row.locator("+ tr")
    expect(details).to_contain_text("limited by registers")
    expect(details).to_contain_text(f"{registers} registers would give {share}")
    expect(details.locator("svg")).to_have_count(4)


def test_a_slow_rank_stands_out_and_the_tree_folds(shell, reader):
    page = reader.report_on(generate(shell, 4, 15_000, 2, 6000))
    expect(page.locator("#ranks .lead")).to_contain_text("The others wait for rank 2")
    expect(page.locator(".card", has_text="Imbalance")).to_contain_text("rank 2, in kernels")
    assert [text[0] for text in reader.column("Ranks", "Against the mean")] == list("−−+−")
    assert reader.column("Collectives", "Straggler") == ["2"]
    page.get_by_role("button", name="Rank 3", exact=True).click()
    expect(page.get_by_label("Rank", exact=True)).to_have_value("Rank 3")
    expect(page.locator("#memory")).to_contain_text(
        "no allocations or readings for GPU 0 of rank 3"
    )

    assert len(reader.column("Regions", "Region")) == 8
    page.locator("#regions").get_by_label("Children").first.press("Enter")
    assert reader.column("Regions", "Region") == ["+step"]
    page.locator("#regions .bar-chart button", has_text="mlp").first.click()
    assert reader.column("By rank", "Rank") == list("0123")


def test_a_gpu_that_ranks_share_counts_once(shell, reader):
    for rank in range(3):
        shell.python("Gpu().run(b'work')", RANK=rank, WORLD_SIZE=3, GPUPROBE_RUN_ID="job")
    for job, words, card in [
        (".", "per process, on 1 shared GPU", "on 1 GPU"),
        (generate(shell, 3, 2000), "on each of 3 GPUs", "on 3 GPUs"),
    ]:
        assert words in shell.dump(job).out
        page = reader.report_on(job)
        expect(page.locator(".split")).to_contain_text(words)
        expect(page.locator(".card", has_text="Ranks")).to_contain_text(card)


def test_unfolding_a_region_shows_its_children(shell, reader):
    events = [host("user_annotation", f"layer {i}", 1000 + 10 * i, 5) for i in range(20)]
    events += [host("user_annotation", "all", 900, 400)]
    page = reader.report_on(write_torch(shell.folder / "t.json", events))
    assert reader.column("Regions", "Region") == ["+all"]
    page.locator("#regions").get_by_label("Children").click()
    assert len(reader.column("Regions", "Region")) == 21


def test_a_region_is_known_by_its_domain_too(shell, reader):
    export = Export()
    export.kernel("k", 100, 200)
    export.nvtx("lib", 0, None, kind=75, domainId=1)
    export.nvtx("outer", 0, 1000, domainId=1)
    export.nvtx("step", 100, 900, domainId=1)
    export.nvtx("step", 2000, 2100)
    declared = ["--flops", "step=80", "--peak-flops", "1e9"]
    page = reader.report_on(export.write(shell.folder / "t.sqlite"), *declared)
    expect(page.locator("#regions .bar-chart button").first).to_have_text("step  in lib:outer")
    for name, mfu in [("lib:step", "10%"), ("step", "80%")]:
        row = page.locator("#regions tr.opens", has=page.get_by_text(name, exact=True))
        row.click()
        expect(row.locator("+ tr")).to_contain_text(f"MFU{mfu}")


def test_ranks_with_no_gpu_have_their_balance(shell, reader):
    for rank, us in enumerate([67_600, 70_200, 72_500, 67_200]):
        events = [host("user_annotation", "solve", 1000, us, pid=rank + 1, tid=rank + 1)]
        write_torch(shell.folder / f"{rank}.json", events, rank=rank, world=4)
    page = reader.report_on(".")
    assert sections(page) == ["Answer", "Timeline", "Regions", "Ranks", "The run"]
    row = [reader.column("Load balance", title)[0] for title in ("Min", "Mean", "Max", "Imbalance")]
    assert row == ["67.2 ms", "69.4 ms", "72.5 ms", "+4.5%"]
    expect(page.locator(".heatmap")).to_contain_text("67.6 ms70.2 ms72.5 ms67.2 ms")
    assert "GPU busy" not in page.locator(".cards").text_content()


def test_what_is_missing_is_left_out_or_explained(shell, reader):
    page = reader.report_on(RECORDINGS / "limits.cu.off.zst")
    expect(page.locator("#kernels")).to_contain_text("No kernel has counter samples")
    assert not page.locator(".bubble").count()
    shell.python("Gpu()")
    page = reader.report_on()
    assert "Timeline" not in sections(page) and "Kernels" not in sections(page)
    expect(page.locator(".verdict p")).to_have_text(shell.report()["verdict"]["summary"])
    assert not re.search("NaN|undefined|null", page.locator("body").inner_text())


TO_LETTERS = str.maketrans("0123456789", "abcdefghij")  # names that count would be one region


def test_too_many_rows_are_cut_and_counted(shell, reader):
    events = []
    for i in range(1, 2501):
        events += [
            host("user_annotation", f"range {i}".translate(TO_LETTERS), 5000 * i, 10 + i),
            call("cudaLaunchKernel", 5000 * i + 1, 5, i),
            kernel(f"kernel {i}", 5000 * i + 8, i, i),
        ]
    page = reader.report_on(write_torch(shell.folder / "t.json", events))
    expect(page.locator("#kernels .lead")).to_contain_text("2,500, by name")
    expect(page.locator("#kernels .lead")).to_contain_text("has the 2,000 with most time")
    expect(page.locator("#regions .lead")).to_contain_text("has the top 2,000")
    assert reader.column("Kernels", "Kernel")[0] == "kernel 2500"
    expect(reader.search("kernel 17")).to_have_text("111 found")


HOSTILE = [
    b"</script><script>document.title='taken'</script>",
    b"<!--<script>",
    b"<img src=x onerror=alert(1)><b id=taken>",
    b"\"' onclick=alert(1) `${alert(1)}` %n \\",
    b"__proto__",
    b"constructor",
    b"bad \xff\xfe\x1b[31m \xe2\x80\xa8",
    b"x" + "é".encode() * 35_000,
]


def test_hostile_names_stay_text(shell, reader):
    shell.python(
        f"""
        gpu = Gpu()
        for name in {HOSTILE!r} * 3:
            nvtx.nvtxNameOsThreadA(os.getpid(), name[:50])
            with span(name):
                nvtx.nvtxMarkA(name)
                gpu.run(name)
        """,
        GPUPROBE_LABELS=HOSTILE[2].decode(),
    )
    shown = [name.decode() for name in HOSTILE[:6]] + [r"bad \xff\xfe\x1b[31m", "xéé"]
    page = reader.report_on()
    page.evaluate(
        "document.querySelectorAll('.twist[aria-expanded=false]').forEach(b => b.click())"
    )
    kernels = "".join(reader.column("Kernels", "Kernel"))
    regions = "".join(reader.column("Regions", "Region"))
    for name in shown:
        assert name.split("(")[0] in kernels and name in regions
    expect(reader.search("<img src")).to_have_text("9 found")
    page.keyboard.press("Enter")
    expect(reader.picked).to_contain_text(shown[2])
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert not page.locator("img, #taken").count() and "taken" not in page.title()
    assert b"onerror" not in reader.path.read_bytes()

    shell.run(GPUPROBE, "diff", "-o", "diff.html", "trace.zst", "trace.zst")
    page = reader.open(shell.folder / "diff.html")
    assert shown[0] in reader.column("Kernels", "Kernel") and not page.locator("img").count()


REFUSAL = """(address) => new Promise((done) => {
  addEventListener("securitypolicyviolation", (event) => done(event.effectiveDirective));
  fetch(address).then(() => done("loaded"), () => {});
  setTimeout(() => done("not refused"), 30000);
})"""


def test_the_policy_forbids_loading_anything(shell, reader):
    page = reader.report_on(RECORDINGS / "graph.zst")
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}/"
        assert page.evaluate(REFUSAL, address) == "connect-src"
        assert select.select([server], [], [], 0)[0] == []
    if not browsing.FIREFOX:  # which does not apply the policy to files on disk
        (shell.folder / "beside.js").write_text("")
        assert page.evaluate(REFUSAL, "beside.js") == "connect-src"
    with pytest.raises(Exception, match="TrustedHTML|Sink type mismatch"):
        page.evaluate("document.body.innerHTML = '<b>'")
    page.evaluate(browsing.FRAMES)
    assert re.search("Content Security Policy|settings blocked", " ".join(reader.complaints))
    reader.complaints.clear()


def test_the_button_switches_the_theme_and_the_timeline_follows(reader):
    page = reader.report_on(RECORDINGS / "graph.zst")
    light = reader.painted("surface")["count"]
    page.get_by_label("Switch between light and dark").click()
    expect(page.locator("html")).to_have_class("dark")
    assert reader.painted("surface")["count"] > light / 2 > 0


@pytest.mark.skipif(bool(browsing.FIREFOX), reason="its driver cannot set the system's theme")
def test_the_theme_follows_the_system_and_print_is_light(reader):
    page = reader.report_on(RECORDINGS / "graph.zst")
    light = reader.painted("surface")["count"]
    page.emulate_media(color_scheme="dark")
    expect(page.locator("html")).to_have_class("dark")
    assert reader.painted("surface")["count"] > light / 2 > 0
    page.evaluate(
        "addEventListener('beforeprint', () => window.printed = document.documentElement.className)"
    )
    assert page.pdf().startswith(b"%PDF") and page.evaluate("window.printed") == ""
    page.get_by_label("Switch between light and dark").press("Enter")
    expect(page.locator("html")).to_have_class("")


# Machado, Oliveira and Fernandes (2009), at full severity; then Ottosson's Oklab, times 100.
EYES = [
    [[1, 0, 0], [0, 1, 0], [0, 0, 1]],
    [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
]
CONES = [[0.4122, 0.5363, 0.0514], [0.2119, 0.6807, 0.1074], [0.0883, 0.2817, 0.6300]]
OKLAB = [[21.05, 79.36, -0.41], [197.80, -242.86, 45.06], [2.59, 78.28, -80.87]]


def as_seen(colour, eye):
    def times(matrix, vector):
        return [sum(a * b for a, b in zip(row, vector, strict=True)) for row in matrix]

    light = [((byte / 255 + 0.055) / 1.055) ** 2.4 for byte in bytes.fromhex(colour)]
    seen = [min(1, max(0, value)) for value in times(eye, light)]
    return times(OKLAB, [value ** (1 / 3) for value in times(CONES, seen)])


def test_colours_that_meet_differ_for_every_kind_of_eye():
    blocks = (ROOT / "tools/output/html/page/theme.css").read_text().split("}")
    light, dark = (dict(re.findall(r"--([\w-]+): #(\w{6});", block)) for block in blocks[:2])
    on_streams = [name for name in light if re.match("bound-|part-copies|surface", name)]
    in_bars = [name for name in light if re.match("part-(?!unobserved)|bound-comm|surface", name)]
    assert (len(on_streams), len(in_bars)) == (8, 13)
    for theme, names, eye in itertools.product([light, light | dark], [on_streams, in_bars], EYES):
        for a, b in itertools.combinations(names, 2):
            assert math.dist(as_seen(theme[a], eye), as_seen(theme[b], eye)) > 7, (a, b)


def test_a_comparison_shows_both_runs_and_keeps_its_gate(shell, reader):
    slow, fast = RECORDINGS / "launch_bound.py.zst", RECORDINGS / "launch_bound.py.fixed.zst"
    shell.run(GPUPROBE, "diff", "--fail-above", "5%", "-o", "diff.html", fast, slow, status=1)
    page = reader.open(shell.folder / "diff.html")
    expect(page.locator("h1")).to_contain_text("Slower")
    expect(page.locator(".notice").first).to_contain_text("The gate of 5.0% failed")
    for side, trace in zip(page.locator(".side").all(), (fast, slow), strict=True):
        expect(side).to_contain_text(shell.report(trace)["verdict"]["summary"])
    expect(page.locator(".side .finding", has_text="launches kernels too slowly")).to_contain_text(
        "new"
    )
    assert reader.column("Regions", "Result") == ["slower"]
