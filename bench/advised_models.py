"""Models of kinds that samples/jobs/ lacks. With `--fix`, one follows its report's first advice.

The simulator and the bounds without counters were fitted to them.
"""

import functools
import math

import gpytorch
import numpy as np
import torch
import torch.nn.functional as F
import torchaudio
import torchdiffeq
import torchvision
import transformers
from models import Models, Step, main, training
from torch import nn
from torch_geometric.nn import GAT


def speech(fix: bool = False) -> Step:
    """Trains a small Whisper on half-minute clips."""
    sizes = {"encoder_layers": 3, "decoder_layers": 3, "use_cache": False}
    model = transformers.WhisperForConditionalGeneration(transformers.WhisperConfig(**sizes))
    clips, words = torch.randn(24, 80, 3000), torch.randint(50000, (24, 128))
    call = torch.compile(model) if fix else model
    return training(model.train(), lambda: call(clips, labels=words).loss, torch.bfloat16)


def graph(fix: bool = False) -> Step:
    """Trains a network that passes gated messages along a random graph's edges."""
    nodes, edges, width = 100_000, 1_000_000, 128
    layers = nn.ModuleList(nn.Linear(width, 3 * width) for _ in range(2))
    model = nn.ModuleList([layers, nn.LayerNorm(width), nn.Linear(width, 40)])
    features, classes = torch.randn(nodes, width), torch.randint(40, (nodes,))
    senders, receivers = torch.randint(nodes, (2, edges))

    def loss() -> torch.Tensor:
        x = features
        for layer in layers:
            message, sent, received = layer(x).chunk(3, -1)
            gates = torch.sigmoid(sent[senders] + received[receivers])
            x = model[1](x.index_add(0, receivers, gates * message[senders])).relu()
        return F.cross_entropy(model[2](x), classes)

    return training(model, torch.compile(loss) if fix else loss, None)


def video(fix: bool = False) -> Step:
    """Trains a classifier of 3D convolutions."""
    model = torchvision.models.video.r3d_18()
    clips, classes = torch.randn(8, 3, 16, 112, 112), torch.randint(400, (8,))
    if fix:
        model.to(memory_format=torch.channels_last_3d)
        clips = clips.to(memory_format=torch.channels_last_3d)
    return training(model, lambda: F.cross_entropy(model(clips), classes), torch.float16)


def radiance() -> Step:
    """Fits a radiance field to rays, with the network and the rendering compiled."""
    rays, samples, bands = 4096, 192, 2.0 ** torch.arange(10)
    hidden = [part for _ in range(4) for part in (nn.Linear(256, 256), nn.ReLU())]
    model = nn.Sequential(nn.Linear(60, 256), nn.ReLU(), *hidden, nn.Linear(256, 4))
    origins, directions, colours = torch.rand(3, rays, 3)
    depths = torch.linspace(2, 6, samples)

    def loss() -> torch.Tensor:
        points = origins[:, None] + directions[:, None] * depths[:, None]
        angles = (points[..., None] * bands).flatten(-2)
        field = model(torch.cat([angles.sin(), angles.cos()], -1)).float()
        absorbed = F.softplus(field[..., 3]) * (4 / samples)
        weights = (1 - torch.exp(-absorbed)) * torch.exp(absorbed - absorbed.cumsum(-1))
        return F.mse_loss((weights[..., None] * field[..., :3].sigmoid()).sum(1), colours)

    return training(model, torch.compile(loss), torch.bfloat16, fused=True)


def experts(fix: bool = False) -> Step:
    """Scores texts with a mixture of experts."""
    config = transformers.MixtralConfig(
        hidden_size=2048, intermediate_size=4096, num_hidden_layers=2, use_cache=False
    )
    model = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).eval()
    tokens = torch.randint(config.vocab_size, (8, 1024))
    model.requires_grad_(False)
    call = torch.compile(model) if fix else model
    return lambda: call(tokens, labels=tokens).loss


def detection(fix: bool = False) -> Step:
    """Trains Faster R-CNN on images that come from the host."""
    model = torchvision.models.detection.fasterrcnn_resnet50_fpn(
        weights_backbone=None, num_classes=21
    )
    images = [torch.rand(3, 600, 800, device="cpu") for _ in range(8)]
    corners = torch.rand(8, 6, 2) * 300
    boxes = torch.cat([corners, corners + 50 + torch.rand(8, 6, 2) * 200], -1)
    targets = [{"boxes": each, "labels": torch.randint(1, 21, (6,))} for each in boxes]
    return training(
        model,
        lambda: sum(model([i.cuda() for i in images], targets).values()),
        torch.bfloat16 if fix else None,
    )


def attention_graph(fix: bool = False) -> Step:
    """Trains PyTorch Geometric's graph attention network on one whole graph."""
    nodes, edges = 170_000, 1_200_000
    model = GAT(128, 256, 3, 40, heads=4, dropout=0.1)
    features, classes = torch.randn(nodes, 128), torch.randint(40, (nodes,))
    links = torch.randint(nodes, (2, edges))
    call = torch.compile(model) if fix else model
    return training(model, lambda: F.cross_entropy(call(features, links), classes), None)


def conformer(fix: bool = False) -> Step:
    """Trains torchaudio's Conformer by CTC, on batches of different lengths."""
    front = torchaudio.transforms.MelSpectrogram(n_mels=80, hop_length=640, n_fft=1024)
    model = nn.ModuleList(
        [nn.Linear(80, 512), torchaudio.models.Conformer(512, 8, 2048, 8, 31), nn.Linear(512, 500)]
    )
    sound, words = torch.randn(32, 320_000), torch.randint(1, 500, (32, 40))
    random = np.random.default_rng(1)
    torch.backends.cuda.enable_cudnn_sdp(not fix)

    def loss() -> torch.Tensor:
        frames = front(sound[:, : 640 * int(random.integers(300, 500))]).add(1e-5).log().mT
        lengths = torch.full((32,), frames.shape[1], device="cuda")
        scores = model[2](model[1](model[0](frames), lengths)[0]).log_softmax(-1)
        return F.ctc_loss(scores.transpose(0, 1), words, lengths, torch.full_like(lengths, 40))

    return training(model, loss, torch.bfloat16)


def gaussian_process() -> Step:
    """Fits GPyTorch's exact Gaussian process to 12,000 points."""
    points = torch.rand(12_000, 8)
    values = torch.sin(2 * math.pi * points).sum(1) + 0.1 * torch.randn(12_000)

    class Regression(gpytorch.models.ExactGP):
        def __init__(self) -> None:
            super().__init__(points, values, gpytorch.likelihoods.GaussianLikelihood())
            self.mean = gpytorch.means.ConstantMean()
            self.kernel = gpytorch.kernels.ScaleKernel(gpytorch.kernels.MaternKernel())

        def forward(self, x: torch.Tensor) -> object:
            return gpytorch.distributions.MultivariateNormal(self.mean(x), self.kernel(x))

    model = Regression().cuda().train()
    likelihood = gpytorch.mlls.ExactMarginalLogLikelihood(model.likelihood, model)
    return training(model, lambda: -likelihood(model(points), values), None)


def neural_ode() -> Step:
    """Trains a small vector field through torchdiffeq's Runge-Kutta solver."""
    model = nn.Sequential(
        nn.Linear(16, 128), nn.Tanh(), nn.Linear(128, 128), nn.Tanh(), nn.Linear(128, 16)
    )
    start, wanted, times = torch.randn(512, 16), torch.randn(20, 512, 16), torch.linspace(0, 1, 20)

    def loss() -> torch.Tensor:
        return F.mse_loss(
            torchdiffeq.odeint(lambda _, x: model(x), start, times, method="rk4"), wanted
        )

    return training(model, loss, None)


FIXABLE = (speech, graph, video, experts, detection, attention_graph, conformer)
MODELS: Models = {model.__name__: model for model in FIXABLE}
MODELS |= {model.__name__: model for model in (radiance, gaussian_process, neural_ode)}
FIXED: Models = {model.__name__: functools.partial(model, True) for model in FIXABLE}

if __name__ == "__main__":
    main(__doc__, MODELS, FIXED)
