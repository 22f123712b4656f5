"""Models of many kinds, on which the bounds without counters were fitted: `models.py NAME`.

Each repeats one step for `--seconds`, and prints the median time of a step.
"""

import argparse
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
import torchvision
from torch import nn

DEVICE = "cuda"
Step = Callable[[], object]
Models = dict[str, Callable[[], Step]]


def training(model: Any, loss: Callable[[], torch.Tensor], dtype: Any, **options: Any) -> Step:
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-5, **options)

    def step() -> None:
        with torch.autocast(DEVICE, dtype, enabled=dtype is not None):
            value = loss()
        value.backward()
        optimizer.step()
        optimizer.zero_grad()

    return step


def classifier(name: str, batch: int, dtype: Any, last: bool, compiled: bool = False) -> Step:
    layout = torch.channels_last if last else torch.contiguous_format
    model = torchvision.models.get_model(name).to(memory_format=layout)
    images = torch.randn(batch, 3, 224, 224).to(memory_format=layout)
    labels = torch.randint(1000, (batch,))
    call = torch.compile(model) if compiled else model
    return training(model, lambda: F.cross_entropy(call(images), labels), dtype)


def serving(name: str, batch: int, dtype: Any, side: int = 224) -> Step:
    weights = {"weights_backbone": None} if name.startswith("deeplab") else {}
    model = torchvision.models.get_model(name, **weights).to(dtype).eval()
    images = torch.randn(batch, 3, side, side, dtype=dtype)
    model.requires_grad_(False)
    return lambda: model(images)


def language_model(kind: str, dtype: Any, compiled: bool = False, **options: Any) -> Step:
    import transformers

    sizes = {"num_hidden_layers": 1, "hidden_size": 2048, "intermediate_size": 8192}
    config, shape = {
        "llama": (transformers.LlamaConfig(**sizes, num_attention_heads=16), (8, 1024)),
        "gpt2": (transformers.GPT2Config(n_layer=3, attn_implementation="eager"), (8, 512)),
    }[kind]
    config.use_cache = False
    model = transformers.AutoModelForCausalLM.from_config(config).train()
    tokens = torch.randint(config.vocab_size, shape)
    call = torch.compile(model) if compiled else model
    return training(model, lambda: call(tokens, labels=tokens).loss, dtype, **options)


def recurrent() -> Step:
    model = nn.ModuleList(
        [nn.Embedding(10000, 1024), nn.LSTM(1024, 1024, 2), nn.Linear(1024, 10000)]
    )
    tokens = torch.randint(10000, (48, 256))

    def loss() -> torch.Tensor:
        logits = model[2](model[1](model[0](tokens))[0])
        return F.cross_entropy(logits.flatten(0, 1), tokens.flatten())

    return training(model, loss, None)


def decoder() -> Step:
    """The upper half of an image autoencoder, in float16."""
    layers: list[nn.Module] = []
    for before, after in ((512, 512), (512, 256), (256, 128)):
        layers += [nn.Upsample(scale_factor=2), nn.Conv2d(before, after, 3, padding=1)]
        layers += [nn.GroupNorm(32, after), nn.SiLU(), nn.Conv2d(after, after, 3, padding=1)]
    model = nn.Sequential(*layers, nn.Conv2d(128, 3, 3, padding=1)).half()
    latents = torch.randn(4, 512, 64, 64).half()
    model.requires_grad_(False)
    return lambda: model(latents)


MODELS: Models = {
    "resnet": lambda: classifier("resnet50", 64, torch.bfloat16, last=True),
    "resnet-compiled": lambda: classifier("resnet18", 128, torch.bfloat16, True, compiled=True),
    "convnext": lambda: classifier("convnext_tiny", 32, torch.bfloat16, last=False),
    "swin": lambda: classifier("swin_t", 32, torch.float16, last=False),
    "efficientnet": lambda: serving("efficientnet_b0", 128, torch.float16),
    "deeplab": lambda: serving("deeplabv3_resnet50", 4, torch.float32, 512),
    "decoder": decoder,
    "lstm": recurrent,
    "gpt2": lambda: language_model("gpt2", torch.bfloat16),
    "llama": lambda: language_model("llama", torch.bfloat16),
    "llama-fused": lambda: language_model("llama", torch.bfloat16, fused=True),
    "llama-compiled": lambda: language_model("llama", torch.bfloat16, compiled=True, fused=True),
}


def seconds_of(step: Step) -> float:
    start = time.perf_counter()
    step()
    torch.cuda.synchronize()
    return time.perf_counter() - start


def main(description: str | None, models: Models, fixed: Models | None = None) -> None:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("name", choices=models)
    parser.add_argument("--seconds", type=float, default=2)
    parser.add_argument("--fix", action="store_true", help="follow the report's first advice")
    parser.add_argument(
        "--turns", action="store_true", help="run as many steps as each line of input says"
    )
    options = parser.parse_args()
    if options.fix and options.name not in (fixed or {}):
        parser.error(f"{options.name} has no fix")
    with torch.device(DEVICE):
        step = (fixed if fixed and options.fix else models)[options.name]()
    step()
    if options.turns:
        for line in sys.stdin:
            median = statistics.median(seconds_of(step) for _ in range(int(line)))
            print(f"step_ms={median * 1e3:.4f}", flush=True)
        return
    times: list[float] = []
    while sum(times) < options.seconds:
        times.append(seconds_of(step))
    print(f"steps={len(times)} step_ms={statistics.median(times) * 1e3:.4f}")


if __name__ == "__main__":
    main(__doc__, MODELS)
