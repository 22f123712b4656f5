"""Each way to install, tried outside the checkout by recording and reporting."""

import re
import shutil
import sys
import zipfile
from pathlib import Path

import pytest
from programs import BUILD, GPUPROBE, ROOT
from shell import FIXTURES, RECORDINGS

SYSROOTS = list((ROOT / ".deps" / "portable").glob("*-conda-linux-gnu/sysroot"))


def make(shell, *arguments, **variables):
    return shell.run(
        "make", "-s", "-C", ROOT, f"BUILD={BUILD}", *arguments, MAKEFLAGS="", **variables
    )


def record_and_report(shell, prefix):
    done = shell.run(prefix / "bin" / "gpuprobe", "run", FIXTURES / "host", "threads", 20)
    assert "Verdict" in done.err and "libunwind" not in done.err
    assert "work()" in shell.run(prefix / "bin" / "gpuprobe-dump", "--full-names").out


def test_make_install_and_uninstall(shell):
    where = [f"DESTDIR={shell.folder}/my stage", "PREFIX=/opt/gp"]
    prefix = shell.folder / "my stage/opt/gp"
    make(shell, "install", *where)
    record_and_report(shell, prefix)
    recorder = shell.run(
        "pkg-config", "--variable=recorder", "gpuprobe", PKG_CONFIG_PATH=prefix / "lib/pkgconfig"
    )
    assert recorder.out.strip().endswith("libgpuprobe.so")
    assert (prefix / "include/gpuprobe/gpuprobe.h").exists()
    assert r"\-\-fail\-above" in (prefix / "share/man/man1/gpuprobe-diff.1").read_text()
    make(shell, "uninstall", *where)
    assert [path for path in prefix.rglob("*") if not path.is_dir()] == []


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("d", ["dump", "diff", "doctor"]),
        ("run --ri", ["--ring-size"]),
        ("ctl 1 sn", ["snapshot"]),
        ("run -- ls --r", []),
    ],
)
def test_completion(shell, line, offered):
    script = f"""
        . {ROOT}/share/gpuprobe.bash
        COMP_WORDS=({GPUPROBE} {line}) COMP_CWORD={len(line.split())}
        _gpuprobe; echo "${{COMPREPLY[@]}}"
        """
    assert shell.run("bash", "-c", script).out.split() == offered


def test_the_tools_need_no_cuda_to_build(shell):
    commands = make(shell, "-nB", "tools").out
    assert "tools/cli/main.c" in commands and "cuda" not in commands.lower().replace(str(BUILD), "")


@pytest.fixture
def bundle(shell):
    (archive,) = (BUILD / "dist").glob("*.tar.gz")
    (shell.folder / "my tools").mkdir()
    shell.run("tar", "-xf", archive, "-C", "my tools")
    return shell.folder / "my tools" / "gpuprobe"


def test_the_bundle_runs_from_any_folder_on_its_own_libraries(shell, bundle):
    lines = shell.run("ldd", bundle / "bin" / "gpuprobe").out.splitlines()
    outside = {
        line.split(".")[0].strip() for line in lines if "=>" in line and str(bundle) not in line
    }
    assert outside <= {"libc", "libm", "libdl", "libpthread", "librt"}
    record_and_report(shell, bundle)


def notices_in(folder):
    """The text of each library's notice, by the library's name."""
    return {
        library: "".join(path.read_text() for path in (folder / place).iterdir())
        for library, place in map(str.split, (folder / "INDEX").read_text().splitlines())
    }


def test_the_bundle_and_the_wheel_carry_every_librarys_notice(shell, bundle):
    folder = bundle / "share/gpuprobe/licenses"
    notices = notices_in(folder)
    shared = {path.name for path in (bundle / "libexec/gpuprobe").iterdir()}
    assert set(notices) == shared | {"libzstd.a", "libiberty.a", "uthash.h", "utlist.h"}
    assert all(re.search("copyright|permission", text, re.I) for text in notices.values())
    assert "Hanson" in notices["uthash.h"] and "Hilaiel" in notices["libyajl.so.2"]
    assert "GNU GENERAL PUBLIC LICENSE" in (folder / "common-licenses/GPL-3").read_text()

    flags = make(shell, "--eval", "show:;@echo $(TOOL_LIBS) $(LIB_LIBS)", "show").out
    linked = set(re.findall(r"-l(?::lib)?(\w+)", flags)) - {"dl", "m"}
    assert linked and linked <= {name.removeprefix("lib").split(".")[0] for name in notices}

    with zipfile.ZipFile(next((BUILD / "dist").glob("*.whl"))) as wheel:
        wheel.extractall(shell.folder / "wheel")
    (packed,) = shell.folder.glob("wheel/*.data/data/share/gpuprobe/licenses")
    shell.run("diff", "-r", folder, packed)


def test_a_library_of_the_system_brings_its_packages_notice_and_what_that_cites(shell):
    library = shell.run("cc", "-print-file-name=libdw.so.1").out.strip()
    shell.run(ROOT / "packaging/notices.sh", "my notices", library)
    (text,) = notices_in(shell.folder / "my notices").values()
    assert "elfutils" in text
    cited = [Path(path) for path in re.findall(r"/usr/share/common-licenses/[\w.-]*\w", text)]
    assert cited
    for path in cited:
        kept = shell.folder / "my notices/common-licenses" / path.name
        assert kept.read_text() == path.read_text()


def test_no_bundle_is_made_until_every_library_has_a_notice(shell):
    stage = shell.folder / "stage/gpuprobe"
    for folder in (stage / "bin", stage / "lib", stage / "share/gpuprobe", shell.folder / "mine"):
        folder.mkdir(parents=True)
    (shell.folder / "main.c").write_text('int puts(const char *); int main() { puts("it 1"); }')
    shell.run("cc", "-shared", "-xc", "/dev/null", "-o", "libstranger.so")
    shutil.copy(shell.folder / "libstranger.so", stage / "lib/libgpuprobe.so")
    needs = ["-Wl,--no-as-needed", "-L.", "-lstranger", f"-Wl,-rpath,{shell.folder}"]
    shell.run("cc", "main.c", *needs, "-o", stage / "bin/gpuprobe")

    done = shell.run(ROOT / "packaging/bundle.sh", "stage", status=1)
    assert re.findall(r"no licence notice for (\S+)", done.err) == ["libstranger.so"]
    assert "NOTICES" in done.err and not list(shell.folder.glob("stage/*.tar.gz"))

    done = shell.run(ROOT / "packaging/notices.sh", "own", "libstranger.so", FOR_OWN_USE=1)
    assert "libstranger.so" in done.err and "do not give it to anyone" in done.err

    (shell.folder / "mine/libstranger.so").write_text("Use it freely.")
    shell.run(ROOT / "packaging/bundle.sh", "stage", NOTICES="mine")
    assert list(shell.folder.glob("stage/*.tar.gz"))
    assert notices_in(stage / "share/gpuprobe/licenses")["libstranger.so"] == "Use it freely."


@pytest.mark.skipif(not SYSROOTS, reason="`scripts/setup.sh --portable` brings glibc 2.28")
def test_the_bundle_records_and_reports_on_glibc_2_28(shell, bundle):
    (sysroot,) = SYSROOTS
    libraries = sysroot / "lib64"
    old = [libraries / "ld-2.28.so", "--library-path", f"{libraries}:{shell.folder}"]
    flags = [f"--sysroot={sysroot}", f"-B{sysroot}/usr/lib64", "-D_GNU_SOURCE", f"-I{ROOT}/include"]
    flags += make(
        shell, "--eval", "show:;@echo $(addprefix -I,$(abspath $(CUDA_FOLDERS)))", "show"
    ).out.split()
    standin = sorted((ROOT / "tests" / "standin").glob("*.c"))
    shell.run(
        "cc",
        *flags,
        "-shared",
        "-fPIC",
        *standin,
        "-Wl,-soname,libcupti.so.13",
        "-ldl",
        "-pthread",
        "-olibcupti.so.13",
    )
    shell.run(
        "cc", *flags, ROOT / "tests/hosts/host.c", "libcupti.so.13", "-ldl", "-pthread", "-ohost"
    )
    recorder = bundle / "lib" / "libgpuprobe.so"
    assert shell.run(*old, "./host", "threads", 20, CUDA_INJECTION64_PATH=recorder).err == ""
    tool = [*old, bundle / "bin" / "gpuprobe", "dump"]
    assert re.search(r"100% .* 160 ", shell.run(*tool, "--view", "kernels").out)
    assert "[launch-bound]" in shell.run(*tool, RECORDINGS / "launch_bound.py.zst").out


def test_the_wheel_puts_gpuprobe_on_the_path_and_finds_the_environments_cupti(shell):
    (wheel,) = (BUILD / "dist").glob("*.whl")
    venv = shell.folder / "venv"
    shell.run(sys.executable, "-m", "venv", "--without-pip", venv)
    pip = [sys.executable, "-m", "pip", "--python", venv / "bin" / "python", "-q"]
    shell.run(*pip, "install", "--no-index", wheel)
    record_and_report(shell, venv)

    (packages,) = venv.glob("lib/python3*/site-packages")
    (packages / "nvidia/cu13/lib").mkdir(parents=True)
    shutil.copy(FIXTURES / "libcupti.so.13", packages / "nvidia/cu13/lib")
    script = f"import ctypes; ctypes.CDLL('{FIXTURES}/libcuda.so.1').cuInit(0); print(open('/proc/self/maps').read())"
    done = shell.run(
        venv / "bin/gpuprobe", "run", venv / "bin/python", "-c", script, LD_LIBRARY_PATH=""
    )
    assert f"{packages}/nvidia/cu13/lib/libcupti.so.13" in done.out
    shell.run(*pip, "uninstall", "-y", "gpuprobe")
    assert not list(venv.rglob("*gpuprobe*.so")) and not (venv / "bin/gpuprobe").exists()


def test_the_wheel_works_from_the_folder_of_pips_target(shell):
    (wheel,) = (BUILD / "dist").glob("*.whl")
    site = shell.folder / "site"
    shell.run(sys.executable, "-m", "pip", "-q", "install", "--no-index", "--target", site, wheel)
    record_and_report(shell, site)
