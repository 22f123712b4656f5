// Kernels whose widest access is known, and two of which it cannot be. README.md says how to
// compile them again.
extern __device__ float elsewhere(const float *in);

extern "C" __global__ void narrow(const short *in, float *out)
{
    __shared__ double tile[256];
    tile[threadIdx.x] = in[threadIdx.x];
    __syncthreads();
    out[threadIdx.x] = (float)tile[255 - threadIdx.x];
}

extern "C" __global__ void wide(const float4 *in, float4 *out)
{
    out[threadIdx.x] = in[threadIdx.x];
}

extern "C" __global__ void atomic(const float *in, float *out)
{
    atomicAdd(out, in[threadIdx.x]);
}

extern "C" __global__ void calling(float *data)
{
    data[threadIdx.x] = elsewhere(data);
}
