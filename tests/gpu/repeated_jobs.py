"""`repeated_jobs.py JOB SECONDS` does a small PyTorch job again and again, from the same start, and
prints each distinct result. However it is traced, that must be the one line of an untraced run."""

import concurrent.futures
import os
import sys
import threading
import time

os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"
os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"

import torch  # noqa: E402


def model_and_data():
    torch.manual_seed(0)
    layers = [torch.nn.Linear(256, 512), torch.nn.GELU(), torch.nn.Linear(512, 256)]
    return torch.nn.Sequential(*layers).cuda(), torch.randn(64, 256, device="cuda")


def training(batches=None):
    model, x = model_and_data()
    optimizer = torch.optim.AdamW(model.parameters())
    for batch in batches or [x] * 20:
        batch = batch.cuda(non_blocking=True)
        loss = (model(batch) - batch).square().mean()
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    return loss.item()


@torch.no_grad()
def graphs():
    model, x = model_and_data()
    graph = torch.cuda.CUDAGraph()
    model(x)
    with torch.cuda.graph(graph):
        x.copy_(model(x).tanh())
    total = 0
    for _ in range(300):
        graph.replay()
        total += x.sum().item()
    return total


def brief_thread():
    results = []

    def launch_at_odd_times():
        with torch.cuda.stream(STREAM):
            x = torch.zeros(1024, device="cuda")
            for i in range(30):
                x = (x + i).clone()
                time.sleep(0.0002 * (i % 7))
            results.append(x.sum().item())

    thread = threading.Thread(target=launch_at_odd_times)
    thread.start()
    loss = training()
    thread.join()
    return loss, results


def launch_until_exit():
    with torch.cuda.stream(STREAM):
        x, launches = torch.zeros(1024, device="cuda"), 0
        while threading.main_thread().is_alive():
            x, launches = (x + 1).clone(), launches + 1
            time.sleep(0.0002 * (launches % 7))
        if x[0].item() != launches:
            print("the second thread counted wrong")


def lasting_thread():
    loss = training()
    if not LAUNCHER.ident:
        LAUNCHER.start()
    return loss


def loading():
    """Two threads launch many kernels for the first time, each of which the driver has to load."""
    names = ["sin", "tan", "exp", "sqrt", "abs", "sigmoid", "erf", "floor", "sign", "relu"]
    names += ["sum", "mean", "argmax", "std", "prod", "asin"]
    types = [torch.float16, torch.bfloat16, torch.float32, torch.float64]

    def launch(order):
        x = torch.linspace(0, 1, 1000, device="cuda")
        return [
            getattr(torch, name)(x.to(t)).sum().item() for name in names[::order] for t in types
        ]

    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        other = pool.submit(launch, -1)
        return sum(launch(1)), sum(other.result())


def data_loader():
    rows = torch.arange(640 * 256.0).view(640, 256).sin()
    return training(torch.utils.data.DataLoader(rows, 16, num_workers=2, pin_memory=True))


@torch.compile(mode="reduce-overhead", dynamic=True)
def compiled_step(x):
    return (x * 2 + 1).sin().roll(1)


@torch.no_grad()
def compiling():
    """Each size is captured as a graph of its own, and is captured anew after the reset."""
    from torch._inductor.cudagraph_trees import reset_cudagraph_trees

    total = 0
    for size in range(100, 106):
        x = torch.arange(float(size), device="cuda")
        total += sum(compiled_step(x).sum().item() for _ in range(30))
    torch._dynamo.reset()
    reset_cudagraph_trees()
    return total


STREAM = torch.cuda.Stream()
LAUNCHER = threading.Thread(target=launch_until_exit)
job = globals()[sys.argv[1]]
results = {repr(job())}
end = time.monotonic() + float(sys.argv[2])
while time.monotonic() < end:
    results.add(repr(job()))
print(*results, sep="\n")
