"""A large matrix product. Well tuned: there is nothing to mend."""

import harness
import torch


def build() -> harness.Step:
    a, b, out = (torch.randn(8192, 8192, device="cuda", dtype=torch.bfloat16) for _ in range(3))
    return lambda: [torch.mm(a, b, out=out) for _ in range(6)]


if __name__ == "__main__":
    harness.run(build)
