"""Fault: 1,500 tiny eager operations a step. Fixed: replayed as one CUDA graph."""

import harness
import torch


def build() -> harness.Step:
    start = torch.rand(1024, device="cuda")

    def step() -> torch.Tensor:
        x = start
        for _ in range(500):
            x = torch.relu(x * 0.5 + start)  # FAULT
        return x

    return step


def build_fixed() -> harness.Step:
    step = build()
    step()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    # The graph reads the tensor that `step` holds, so `step` must stay alive.
    return lambda: (graph.replay(), step)


if __name__ == "__main__":
    harness.run(build, build_fixed)
