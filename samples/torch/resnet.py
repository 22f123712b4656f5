"""ResNet-50 training on random images: batch 128, bf16, channels last."""

import harness
import torch
import torchvision


def build() -> harness.Step:
    model = torchvision.models.resnet50().cuda().to(memory_format=torch.channels_last)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    images = torch.randn(128, 3, 224, 224, device="cuda").to(memory_format=torch.channels_last)
    labels = torch.randint(1000, (128,), device="cuda")
    return lambda: harness.training_step(model, optimizer, images, labels)


if __name__ == "__main__":
    harness.run(build)
