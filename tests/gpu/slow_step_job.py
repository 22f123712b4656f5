"""Trains a small model with no NVTX range. `stall` has one late batch, and `capture` captures three
steps. Marks of random text fill the ring at a known rate."""

import os
import sys
import time

import gpuprobe
import torch

SECONDS, STALL_AT, STALL, BYTES_A_SECOND = 15, 6, 3, 750_000

layers = [layer for _ in range(8) for layer in (torch.nn.Linear(256, 256), torch.nn.GELU())]
model = torch.nn.Sequential(*layers).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=1e-3)


def load_batch(late):
    if late:
        time.sleep(STALL)
    return torch.randn(64, 256, device="cuda")


def step(late=False):
    optimizer.zero_grad()
    model(load_batch(late)).square().mean().backward()
    optimizer.step()


for _ in range(5):
    step()
if sys.argv[1] == "capture":
    with gpuprobe.capture() as capturing:
        for _ in range(3):
            step()
        torch.cuda.synchronize()
    report = gpuprobe.read(os.environ["GPUPROBE_OUTPUT"])
    step()
    torch.cuda.synchronize()
    print(capturing, sum(report.kernels["count"].to_pylist()))
else:
    began, written, stalled = time.monotonic(), 0, False
    while (now := time.monotonic() - began) < SECONDS:
        late = now > STALL_AT and not stalled
        stalled |= late
        step(late)
        began += STALL * late
        for _ in range(min(20, int(now * BYTES_A_SECOND - written) // 1000)):
            torch.cuda.nvtx.mark(os.urandom(1000).hex())
            written += 1000
    print(written)
