"""Batch-1 decoding: eight layers of a 7B-shaped language model with random weights, in bf16."""

import harness
import torch
from torch.nn import functional

WIDTH, HIDDEN, HEADS, LAYERS, VOCABULARY, CONTEXT = 4096, 11008, 32, 8, 32000, 2048


def weight(*shape: int) -> torch.Tensor:
    return torch.randn(shape, device="cuda", dtype=torch.bfloat16) * 0.02


class Layer:
    def __init__(self) -> None:
        self.qkv, self.out = weight(3 * WIDTH, WIDTH), weight(WIDTH, WIDTH)
        self.gate, self.up = weight(HIDDEN, WIDTH), weight(HIDDEN, WIDTH)
        self.down = weight(WIDTH, HIDDEN)
        self.keys, self.values = (weight(1, HEADS, CONTEXT, WIDTH // HEADS) for _ in range(2))

    def __call__(self, x: torch.Tensor) -> torch.Tensor:
        projected = functional.linear(functional.rms_norm(x, (WIDTH,)), self.qkv)
        query, key, value = projected.view(3, 1, HEADS, 1, -1)
        self.keys[:, :, -1:] = key
        self.values[:, :, -1:] = value
        attended = functional.scaled_dot_product_attention(query, self.keys, self.values)
        x = x + functional.linear(attended.reshape(1, WIDTH), self.out)
        normed = functional.rms_norm(x, (WIDTH,))
        gated = functional.silu(functional.linear(normed, self.gate)) * functional.linear(
            normed, self.up
        )
        return x + functional.linear(gated, self.down)


def build() -> harness.Step:
    layers = [Layer() for _ in range(LAYERS)]
    embedding, head = weight(VOCABULARY, WIDTH), weight(VOCABULARY, WIDTH)
    token = torch.zeros(1, dtype=torch.long, device="cuda")

    def step() -> None:
        x = functional.embedding(token, embedding)
        for layer in layers:
            x = layer(x)
        token.copy_(functional.linear(x, head).argmax(-1))

    return step


if __name__ == "__main__":
    harness.run(build)
