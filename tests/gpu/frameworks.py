"""A small job in each framework, by name. Each prints a result that tracing must not change."""

import sys
import time


def data_loader():
    import torch

    torch.ones(1, device="cuda")
    loader = torch.utils.data.DataLoader(range(256), batch_size=8, num_workers=3, pin_memory=True)
    return sum(batch.cuda().square().sum().item() for _ in range(2) for batch in loader)


def compiled():
    import torch

    step = torch.compile(lambda x: torch.relu(x * 2 + 1).sum(), mode="reduce-overhead")
    x = torch.arange(1024.0, device="cuda")
    return sum(step(x).item() for _ in range(50))


def with_jax():
    import jax

    step = jax.jit(lambda x: (x * 2 + 1).sum())
    return sum(int(step(jax.numpy.arange(1024))) for _ in range(50))


def with_cupy():
    import cupy

    return sum(int((cupy.arange(1024) * 2).sum()) for _ in range(50))


def with_triton():
    import torch
    from triton_kernel import double

    x = torch.ones(1024, device="cuda")
    for _ in range(10):
        double[(4,)](x, 256)
    return x.sum().item()


def profiled_midway():
    import torch

    x = torch.ones(1024, device="cuda")
    x += 1
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]):
        x += 1
    with torch.cuda.nvtx.range("afterwards"):
        for _ in range(10):
            x += 1
    return x.sum().item()


def ranks():
    """Under torchrun. Rank 2 takes 20 ms longer to load each batch."""
    import torch
    import torch.distributed as distributed

    distributed.init_process_group("gloo")
    x, total = torch.ones(1024, 1024, device="cuda"), torch.zeros(1)
    for _ in range(60):
        with torch.cuda.nvtx.range("step"):
            with torch.cuda.nvtx.range("load"):
                time.sleep(0.025 if distributed.get_rank() == 2 else 0.005)
            with torch.cuda.nvtx.range("compute"):
                total[0] = (x @ x).mean().item()
            with torch.cuda.nvtx.range("all_reduce"):
                distributed.all_reduce(total)
    distributed.destroy_process_group()
    return total.item()


print(globals()[sys.argv[1]]())
