"""Stalls, lines and waste, on made-up traces whose counters follow from what each kernel does."""

import pytest
from browsing import reader  # noqa: F401
from made_up_kernels import ATOMIC, LOAD, LOCAL, NO_ACCESS, SHARED, issued, make, uncoalesced
from playwright.sync_api import expect

SCRIPT = '''import cupy
SOURCE = """
extern "C" __global__
void solve(const float *in, float *out) {
\tint i = threadIdx.x * 4096 + blockIdx.x;
\tout[i] = in[i]; // <b>\x1b[31m
}"""
cupy.RawKernel(SOURCE, "solve")(grid, block, arguments)
'''


def test_uncoalesced_access_is_found_at_its_line_in_the_script_that_holds_the_kernel(shell):
    (shell.folder / "job.py").write_bytes(b"\xef\xbb\xbf" + SCRIPT.replace("\n", "\r\n").encode())
    report = uncoalesced(shell)
    (finding,) = report["findings"]
    assert (finding["id"], finding["basis"]) == ("wasted-memory-traffic", "measured")
    assert (
        finding["site"]["text"] == "job.py:6 (solve)" and "4 of the 32 bytes" in finding["evidence"]
    )
    assert finding["gain_share"] == pytest.approx(0.85, abs=0.01)
    assert report["kernels"][0]["traffic"]["sectors_per_request"] == pytest.approx(32)
    assert r"91% 6 out[i] = in[i]; // <b>\x1B[31m".lower() in shell.view("stalls").lower()


def test_a_long_source_line_is_cut_between_characters(shell):
    (shell.folder / "job.py").write_text(SCRIPT.replace("<b>", "x" + "é" * 150))
    (line,) = (line for line in uncoalesced(shell)["kernels"][0]["lines"] if line["line"] == 6)
    assert line["text"].endswith("éé") and line["text"].count("é") < 150


def test_a_trace_with_few_pc_samples_is_not_said_to_have_none(shell):
    (group,) = make(shell, {"l1": 20}, {}, [("wait", 50, NO_ACCESS, 0, 4)])["kernel_groups"]
    assert not group["stalls"] and "too few PC samples" in group["stall_note"]


def test_without_the_script_the_line_is_that_of_the_kernels_own_source(shell):
    assert uncoalesced(shell)["findings"][0]["site"]["text"] == "abc.cubin.cu:5 (solve)"
    assert "Its source was not found" in shell.view("stalls")


def test_a_trace_cannot_make_the_report_show_a_file_that_is_not_source(shell):
    (secret := shell.folder / "notes.txt").write_text("private\n" * 9)
    assert "private" not in str(uncoalesced(shell, file=str(secret)))


# Each has the units' use, the rates, the access, and the waste with the share that a fix could save.
KERNELS = {
    "a stride that fills DRAM": (
        {"dram": 90, "l1": 30},
        {"sectors": 84, "requests": 2.625},
        LOAD,
        "strided",
        0.875,
    ),
    "a stencil by columns, whose stores keep the L2 busy": (
        {"l1": 91, "l2": 71, "dram": 15},
        {"sectors": 320, "l1_hits": 280},
        LOAD,
        "uncoalesced",
        0.82,
    ),
    "records that are read whole": (
        {"dram": 90, "l1": 60},
        {"sectors": 675, "l1_hits": 590, "requests": 21.1, "instructions": 211, "threads": 6752},
        LOAD,
        None,
        None,
    ),
    "coalesced loads": ({"dram": 90}, {"sectors": 40}, LOAD, None, None),
    "rightly reread data": (
        {"l1": 90, "dram": 5},
        {"sectors": 40, "l1_hits": 38},
        LOAD,
        None,
        None,
    ),
    "bank conflicts": (
        {"l1": 96, "shared": 96},
        {"wavefronts": 250, "conflicts": 200},
        SHARED,
        "bank-conflicts",
        0.8,
    ),
    "conflicts that hold nothing up": (
        {"dram": 90, "l1": 30, "shared": 30},
        {"wavefronts": 80, "conflicts": 70},
        SHARED,
        None,
        None,
    ),
    "a matrix product's conflicts": (
        {"l1": 80, "shared": 80, "tensor": 50},
        {"wavefronts": 200, "conflicts": 150},
        SHARED,
        None,
        None,
    ),
    "spills": ({"l1": 80, "l2": 70}, {"sectors": 40, "local_sectors": 18}, LOCAL, "spills", 0.9),
    "divergence": ({"issue": 90}, {"threads": 400}, NO_ACCESS, "idle-threads", 0.875),
}


@pytest.mark.parametrize("kernel", KERNELS)
def test_waste_counts_only_where_it_holds_the_kernel_back(shell, kernel):
    units, rates, access, waste, share = KERNELS[kernel]
    report = make(shell, units, rates, [*issued(access), ("lg_throttle", 2000, access, 4, 5)])
    traffic = report["kernels"][0]["traffic"]
    assert (traffic["waste"], traffic["waste_share"]) == (waste, pytest.approx(share, abs=0.01))
    wanted = "idle-threads" if waste == "idle-threads" else "wasted-memory-traffic"
    found = [(f["id"], f["site"]["line"]) for f in report["findings"] if f["id"] == wanted]
    assert found == ([(wanted, 5)] if waste else [])
    assert not waste or "well tuned" not in shell.dump().out


@pytest.mark.parametrize("kernel", KERNELS)
def test_the_widest_access_of_the_code_finds_the_same_waste_without_pc_samples(shell, kernel):
    units, rates, _, waste, share = KERNELS[kernel]
    traffic = make(shell, units, rates, widest=4)["kernels"][0]["traffic"]
    share = 1 - units["dram"] / 100 if waste == "uncoalesced" else share
    assert (traffic["waste"], traffic["waste_share"]) == (waste, pytest.approx(share, abs=0.01))


def test_without_the_code_only_what_no_width_can_explain_is_waste(shell):
    wide = make(shell, {"dram": 90}, {"sectors": 160})["kernels"][0]["traffic"]
    assert (wide["sectors_per_request"], wide["bytes_per_sector"], wide["waste"]) == (
        16,
        None,
        None,
    )
    (finding,) = make(shell, {"l1": 90, "dram": 15}, {"sectors": 320})["findings"]
    assert "at most 16 of the 32" in finding["evidence"] and finding["site"]["line"] == 8


def test_a_librarys_kernel_gets_a_finding_only_where_its_inputs_can_mend_it(shell):
    name = "at::native::elementwise_kernel<128, 2, direct_copy_kernel_cuda>"
    (finding,) = make(shell, {"l1": 90, "dram": 15}, {"sectors": 320}, name=name)["findings"]
    assert "contiguous" in finding["advice"] and "threadIdx" not in finding["advice"]
    report = make(shell, {"issue": 90}, {"threads": 400}, name=name)
    assert report["kernels"][0]["traffic"]["waste"] == "idle-threads" and not report["findings"]


@pytest.mark.parametrize("name", ["at::native::indexing_backward_kernel", "triton_red_fused_sum_3"])
def test_a_slow_kernel_of_a_library_is_promised_less_than_ones_own(shell, name):
    units = {"sm": 20, "dram": 20}
    (own,), (found,) = (make(shell, units, {}, name=each)["findings"] for each in ("solve", name))
    assert own["id"] == found["id"] == "dominant-kernel" and own["gain_ns"] == found["gain_ns"]
    assert found["predicted_gain_ns"] == pytest.approx(own["predicted_gain_ns"] / 2, rel=0.02)
    assert found["predicted_gain_low_ns"] == 0 < own["predicted_gain_low_ns"]
    assert "library kernel" in found["advice"] and "library" not in own["advice"]


def test_a_library_whose_caches_alone_are_busy_is_not_told_to_change_its_threads(shell):
    name = "at::native::_scatter_gather_elementwise_kernel<128, 8>"
    (finding,) = make(shell, {"l2": 90, "dram": 15}, {}, name=name)["findings"]
    assert (finding["id"], finding["basis"]) == ("wasted-memory-traffic", "inferred")
    assert "change its inputs" in finding["advice"] and "threadIdx" not in finding["advice"]


def test_the_ncu_command_takes_a_demangled_kernel_by_its_functions_name(shell):
    name = "void ns::(anonymous namespace)::scale<float, ns::Tile<4> >(float*, int)"
    command = make(shell, {}, {}, name=name)["kernel_groups"][0]["ncu_command"]
    assert "--kernel-name-base function --kernel-name scale --launch-skip" in command


def test_the_address_unit_can_decide_the_bound(shell):
    (kernel,) = make(shell, {"sm": 50, "dram": 40, "address": 70}, {})["kernels"]
    assert (kernel["bound"], kernel["sm_unit"]) == ("compute", "address unit")


def test_a_slow_kernel_is_told_what_it_waits_for(shell):
    (finding,) = make(shell, {}, {}, [("lg_throttle", 900, ATOMIC, 0, 5)])["findings"]
    assert finding["id"] == "dominant-kernel" and finding["site"]["line"] == 5
    assert "queueing for atomics" in finding["evidence"] and "one atomic" in finding["advice"]


def test_a_warp_specialised_kernel_is_not_told_to_mend_its_waits(shell):
    waits = [("barrier", 700, 0, 0, 0), ("gmma", 300, 0, 0, 0)]
    make(shell, {"tensor": 70}, {}, waits, file=None)
    assert "70% waiting at a barrier (barrier). 30%" in shell.view(
        "stalls"
    ) and "by design" in shell.view("stalls")
    make(shell, {"issue": 70}, {}, waits[:1], file=None)
    assert "equal work before the barrier" in shell.view(
        "stalls"
    ) and "by design" not in shell.view("stalls")


def test_the_page_shows_the_stalls_and_the_annotated_source(shell, reader):  # noqa: F811
    (shell.folder / "job.py").write_text(SCRIPT)
    uncoalesced(shell)
    page = reader.report_on(shell.trace)
    row = page.locator("#kernels tr.opens").first
    if row.get_by_label("Details").get_attribute("aria-expanded") == "false":
        row.get_by_label("Details").press("Enter")
    details = row.locator("+ tr")
    expect(details).to_contain_text("waiting for global memory")
    expect(details).to_contain_text("at most 4 of a sector's 32 bytes used")
    expect(details).to_contain_text("ncu --set full")
    expect(details.locator(".listing .hot").last).to_contain_text("out[i] = in[i]; // <b>")
