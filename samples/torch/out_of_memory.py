"""Fault: the batch's activations do not fit. Fixed: gradients are accumulated over 16 parts."""

import harness
import torch

WIDTH, LAYERS = 4096, 24


def build(parts: int = 1) -> harness.Step:
    weights = torch.eye(WIDTH, device="cuda", dtype=torch.bfloat16, requires_grad=True)
    # Each layer keeps a twentieth of the card's memory for the backward pass.
    rows = torch.cuda.mem_get_info()[1] // 20 // (2 * WIDTH) // 1024 * 1024

    def step() -> None:
        for _ in range(parts):
            x = torch.ones(rows // parts, WIDTH, device="cuda", dtype=torch.bfloat16)
            for _ in range(LAYERS):
                x = x @ weights  # FAULT
            x.sum().backward()

    return step


if __name__ == "__main__":
    harness.run(build, lambda: build(parts=16))
