"""Packs the bundle of `make dist` as a wheel. pip calls this to install from source.

The Python package goes to site-packages, and the rest to the environment's own folders.
The wheel requires no other package, since the command line needs none.
"""

import os
import platform
import subprocess
import sys
from pathlib import Path

from wheel.wheelfile import WheelFile

ROOT = Path(__file__).resolve().parent.parent
PACKAGES = Path("share/gpuprobe/python")
# pip writes this one anew, with the environment's own interpreter.
SCRIPT = Path("bin/gpuprobe-python")
EXTRAS = {"arrow": ["pyarrow>=15"], "duckdb": ["pyarrow>=15", "duckdb>=1.2"]}


def pack(bundle: Path, folder: Path) -> str:
    version = subprocess.check_output(
        [bundle / "bin" / "gpuprobe", "--version"], text=True
    ).split()[1]
    glibc = (bundle / "share" / "gpuprobe" / "glibc").read_text().strip().replace(".", "_")
    tag = f"py3-none-manylinux_{glibc}_{platform.machine()}"
    name = f"gpuprobe-{version}"
    extras = "".join(
        f"Provides-Extra: {extra}\n"
        + "".join(f'Requires-Dist: {package}; extra == "{extra}"\n' for package in packages)
        for extra, packages in EXTRAS.items()
    )
    with WheelFile(folder / f"{name}-{tag}.whl", "w") as wheel:
        for path in sorted(bundle.rglob("*")):
            place = path.relative_to(bundle)
            if not path.is_file() or place == SCRIPT:
                continue
            if place.is_relative_to(PACKAGES):
                wheel.write(str(path), str(place.relative_to(PACKAGES)))
            else:
                wheel.write(str(path), f"{name}.data/data/{place}")
        # `pip install --target` leaves out lib/.
        wheel.write(str(bundle / "lib/libgpuprobe.so"), f"{name}.data/data/libexec/libgpuprobe.so")
        wheel.writestr(
            f"{name}.dist-info/entry_points.txt",
            f"[console_scripts]\n{SCRIPT.name} = gpuprobe._commands:main\n",
        )
        wheel.writestr(
            f"{name}.dist-info/METADATA",
            f"Metadata-Version: 2.1\nName: gpuprobe\nVersion: {version}\n"
            "Summary: Says what bounds a CUDA program, from one ordinary run\n"
            f"{extras}Description-Content-Type: text/markdown\n\n{(ROOT / 'README.md').read_text('utf-8')}",
        )
        wheel.writestr(
            f"{name}.dist-info/WHEEL",
            f"Wheel-Version: 1.0\nGenerator: gpuprobe\nRoot-Is-Purelib: false\nTag: {tag}\n",
        )
    return f"{name}-{tag}.whl"


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    # pip's isolation would hide the standard library's venv, and pip itself, from the set-up.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    # pip installs from source on any Linux, and only Debian's notices can be found.
    environment["FOR_OWN_USE"] = "1"
    for command in (
        ["scripts/setup.sh", "--no-root"],
        ["make", "-s", f"-j{os.cpu_count()}", "dist"],
    ):
        if subprocess.run(command, cwd=ROOT, env=environment, check=False).returncode:
            sys.exit(f"gpuprobe: `{' '.join(command)}` failed; the lines above say why.")
    return pack(ROOT / "build" / "dist" / "gpuprobe", Path(wheel_directory))


if __name__ == "__main__":
    dist = Path(sys.argv[1])
    print("wheel: made", dist / pack(dist / "gpuprobe", dist))
