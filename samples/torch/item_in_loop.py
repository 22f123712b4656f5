"""Fault: `.item()` reads the loss after every batch. Fixed: it is added up on the GPU."""

import harness
import torch

BATCHES = 40


def build(fixed: bool = False) -> harness.Step:
    batch, weights = torch.randn(2, 4096, 4096, device="cuda", dtype=torch.bfloat16)

    def step() -> float:
        total: torch.Tensor | float = 0.0
        for _ in range(BATCHES):
            order = torch.randperm(8192)  # the CPU's share of a batch, which the GPU could hide
            loss = (batch @ weights).sum() * int(order[0])
            total = total + (loss if fixed else loss.item())  # FAULT
        return float(total)

    return step


if __name__ == "__main__":
    harness.run(build, lambda: build(fixed=True))
