import triton
import triton.language as tl


@triton.jit
def double(data, size: tl.constexpr):
    places = data + tl.program_id(0) * size + tl.arange(0, size)
    tl.store(places, tl.load(places) * 2)
