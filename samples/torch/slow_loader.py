"""Fault: one DataLoader worker waits on slow storage. Fixed: eight of them do."""

import time
from collections.abc import Iterator

import harness
import torch


class SlowStorage(torch.utils.data.IterableDataset):
    def __iter__(self) -> Iterator[torch.Tensor]:
        while True:
            time.sleep(0.030)
            yield torch.ones(8192)


def build(workers: int = 1) -> harness.Step:
    loader = iter(torch.utils.data.DataLoader(SlowStorage(), None, num_workers=workers))
    weights = torch.randn(8192, 8192, device="cuda", dtype=torch.bfloat16) / 90

    def step() -> None:
        batch = next(loader).cuda()  # FAULT
        x = weights * batch.bfloat16()
        for _ in range(8):
            x = x @ weights

    return step


if __name__ == "__main__":
    harness.run(build, lambda: build(workers=8))
