"""Training of a two-layer transformer on random tokens, large enough to keep the GPU busy."""

import harness
import torch

WIDTH, VOCABULARY, BATCH, LENGTH = 2048, 8192, 16, 1024


def build() -> harness.Step:
    with torch.device("cuda"):
        model = torch.nn.Sequential(
            torch.nn.Embedding(VOCABULARY, WIDTH),
            *(
                torch.nn.TransformerEncoderLayer(
                    WIDTH, 16, 4 * WIDTH, activation="gelu", batch_first=True
                )
                for _ in range(2)
            ),
            torch.nn.Linear(WIDTH, VOCABULARY),
        )
        tokens = torch.randint(VOCABULARY, (BATCH, LENGTH))
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-5)
    return lambda: harness.training_step(model, optimizer, tokens, tokens)


if __name__ == "__main__":
    harness.run(build)
