"""Gray-Scott reaction and diffusion in CuPy's array expressions, with a diagnostic now and then.
The fix fuses the step into one kernel, which reads its neighbours through slices."""

import cupy as cp
from stopwatch import Stopwatch, parse_flags

SIDE, DIAGNOSE_EVERY = 4096, 50
DIFFUSION_U, DIFFUSION_V, FEED, KILL = 0.16, 0.08, 0.035, 0.06


def laplacian(field: cp.ndarray) -> cp.ndarray:
    vertical = cp.roll(field, 1, 0) + cp.roll(field, -1, 0)
    horizontal = cp.roll(field, 1, 1) + cp.roll(field, -1, 1)
    return vertical + horizontal - 4 * field


def neighbours(field: cp.ndarray) -> list[cp.ndarray]:
    padded = cp.pad(field, 1, "wrap")
    return [padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:]]


@cp.fuse()
def fused_step(*fields: cp.ndarray) -> tuple[cp.ndarray, cp.ndarray]:
    u, v, u_up, u_down, u_left, u_right, v_up, v_down, v_left, v_right = fields
    reaction = u * v * v
    spread_u = u_up + u_down + u_left + u_right - 4 * u
    spread_v = v_up + v_down + v_left + v_right - 4 * v
    return (
        u + DIFFUSION_U * spread_u - reaction + FEED * (1 - u),
        v + DIFFUSION_V * spread_v + reaction - (FEED + KILL) * v,
    )


def diagnose(u: cp.ndarray, v: cp.ndarray) -> str:
    return f"mean of u {float(u.mean()):.5f}, peak of v {float(v.max()):.5f}"


def main() -> None:
    flags = parse_flags(__doc__)
    u, v = cp.ones((SIDE, SIDE)), cp.zeros((SIDE, SIDE))
    middle = slice(SIDE * 7 // 16, SIDE * 9 // 16)
    u[middle, middle], v[middle, middle] = 0.5, 0.25

    watch, step = Stopwatch(), 0
    while watch.seconds < flags.seconds:
        if flags.fix:
            u, v = fused_step(u, v, *neighbours(u), *neighbours(v))
        else:
            reaction = u * v * v
            u += DIFFUSION_U * laplacian(u) - reaction + FEED * (1 - u)
            v += DIFFUSION_V * laplacian(v) + reaction - (FEED + KILL) * v
        step += 1
        if step % DIAGNOSE_EVERY == 0:
            print(f"step {step}: {diagnose(u, v)}")
            watch.lap("loop", DIAGNOSE_EVERY)
    watch.print_figures()


if __name__ == "__main__":
    main()
