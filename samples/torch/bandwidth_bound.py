"""A large elementwise operation. Well tuned: there is nothing to mend."""

import harness
import torch


def build() -> harness.Step:
    a, b, out = (torch.rand(1 << 29, device="cuda") for _ in range(3))
    return lambda: [torch.add(a, b, out=out) for _ in range(4)]


if __name__ == "__main__":
    harness.run(build)
