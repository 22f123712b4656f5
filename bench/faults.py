"""Triton and CuPy kernels with one known fault each, and their fixed twins, launched in turn. The
line that holds a fault is marked, for bench/stalls.py to find."""

import argparse
import time
from collections.abc import Callable

import cupy
import torch
import triton
import triton.language as tl

SIDE, BLOCK = 4096, 256
COUNT = SIDE * SIDE

CUPY_SOURCE = """
template <bool FIXED> __global__ void cupy_transpose(const float *in, float *out)
{
    __shared__ float tile[32][32 + FIXED];
    int x = blockIdx.x * 32, y = blockIdx.y * 32;
    for (int row = threadIdx.y; row < 32; row += 8)
        tile[row][threadIdx.x] = in[(y + row) * 4096 + x + threadIdx.x];
    __syncthreads();
    for (int row = threadIdx.y; row < 32; row += 8)
        out[(x + row) * 4096 + y + threadIdx.x] = tile[threadIdx.x][row]; // planted: cupy_transpose
}

template <bool FIXED> __global__ void cupy_row_sums(const float *in, float *out)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x, rows = gridDim.x * blockDim.x;
    float sum = 0;
    for (int k = 0; k < 128; k++) {
        float x = in[FIXED ? k * rows + i : i * 128 + k]; // planted: cupy_row_sums
        sum += x * x;
    }
    out[i] = sum;
}
"""


@triton.jit
def triton_strided(records: tl.tensor, out: tl.tensor, stride: int, size: tl.constexpr) -> None:
    at = tl.program_id(0) * size + tl.arange(0, size)
    field = tl.load(records + at * stride)  # planted: triton_strided
    scaled = field * 2 + 1
    tl.store(out + at, scaled)


@triton.jit
def triton_strided_fixed(fields: tl.tensor, out: tl.tensor, size: tl.constexpr) -> None:
    at = tl.program_id(0) * size + tl.arange(0, size)
    tl.store(out + at, tl.load(fields + at) * 2 + 1)


@triton.jit
def triton_atomics(values: tl.tensor, totals: tl.tensor, size: tl.constexpr) -> None:
    at = tl.program_id(0) * size + tl.arange(0, size)
    x = tl.load(values + at)
    tl.atomic_add(totals + at % 64, x, sem="relaxed")  # planted: triton_atomics


@triton.jit
def triton_atomics_fixed(values: tl.tensor, totals: tl.tensor, size: tl.constexpr) -> None:
    at = tl.program_id(0) * size + tl.arange(0, size)
    tl.store(totals + tl.program_id(0), tl.sum(tl.load(values + at)))


def launchers(fixed: bool) -> list[Callable[[], object]]:
    names = [f"{name}<{str(fixed).lower()}>" for name in ("cupy_transpose", "cupy_row_sums")]
    module = cupy.RawModule(code=CUPY_SOURCE, options=("-lineinfo",), name_expressions=names)
    transpose, row_sums = map(module.get_function, names)
    # The twins are so fast that they need more blocks, for counter samples to fall inside them.
    more = 4 if fixed else 1
    data, out = torch.zeros(8 * COUNT, device="cuda"), torch.zeros(more * COUNT, device="cuda")
    pointers = (data.data_ptr(), out.data_ptr())
    grid = (more * COUNT // 1024,)
    return [
        lambda: transpose((SIDE // 32, SIDE // 32, more), (32, 8), pointers),
        lambda: row_sums((more * 2 * COUNT // 128 // BLOCK,), (BLOCK,), pointers),
        (lambda: triton_strided_fixed[grid](data, out, 1024))
        if fixed
        else (lambda: triton_strided[grid](data, out, 8, 1024)),
        lambda: (triton_atomics_fixed if fixed else triton_atomics)[grid](data, out, 1024),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=2, help="0 launches each kernel once")
    parser.add_argument("--fix", action="store_true", help="run the twins instead")
    parser.add_argument("--both", action="store_true", help="run the faulty kernels and the twins")
    options = parser.parse_args()
    kinds = (False, True) if options.both else (options.fix,)
    launches = [launch for fixed in kinds for launch in launchers(fixed)]
    end = None
    while end is None or time.perf_counter() < end:
        for launch in launches:
            launch()
        torch.cuda.synchronize()
        end = end or time.perf_counter() + options.seconds


if __name__ == "__main__":
    main()
