// A little of all that an audit tells apart.

#define TIMES_4(make, i) make(i), make(i + 1), make(i + 2), make(i + 3)
#define TIMES_16(make, i) \
  TIMES_4(make, i), TIMES_4(make, i + 4), TIMES_4(make, i + 8), TIMES_4(make, i + 12)
#define TIMES_64(make, i) \
  TIMES_16(make, i), TIMES_16(make, i + 16), TIMES_16(make, i + 32), TIMES_16(make, i + 48)
#define TIMES_256(make, i) \
  TIMES_64(make, i), TIMES_64(make, i + 64), TIMES_64(make, i + 128), TIMES_64(make, i + 192)
#define TIMES_1024(make, i) \
  TIMES_256(make, i), TIMES_256(make, i + 256), TIMES_256(make, i + 512), TIMES_256(make, i + 768)
#define SQUARE(i) ((i) * 2654435761u * (i))
#define NOISE(i) ((SQUARE(i) ^ SQUARE(i) >> 15) * 2246822519u)

// 8,192 bytes that do not compress.
__device__ unsigned noise_table[2048] = {TIMES_1024(NOISE, 1u), TIMES_1024(NOISE, 1025u)};
__constant__ float weights[4] = {1, 2, 3, 4};

__device__ __noinline__ float blend(float x, int i) { return x * weights[i & 3] + 1; }

template <typename T, int Block>
__global__ void reverse(T* values) {
  __shared__ T tile[Block];
  tile[threadIdx.x] = values[threadIdx.x];
  __syncthreads();
  values[threadIdx.x] = tile[Block - 1 - threadIdx.x];
}

template <typename Function>
__global__ void apply(float* values, Function function) {
  values[threadIdx.x] = function(values[threadIdx.x]);
}

extern "C" __global__ void look_up(unsigned* values) {
  values[threadIdx.x] = noise_table[values[threadIdx.x] % 2048];
}

namespace {
// Indices known only at run time force a stack frame.
__global__ void shuffle(float* values, const int* order) {
  float frame[64];
  for (int i = 0; i < 64; ++i) frame[order[i] & 63] = values[i];
  values[threadIdx.x] = blend(frame[order[threadIdx.x] & 63], order[0]);
}
}  // namespace

void launch_all(void* values, const int* order) {
  float* floats = static_cast<float*>(values);
  reverse<float, 128><<<1, 128>>>(floats);
  reverse<float, 1024><<<1, 1024>>>(floats);
  reverse<double, 128><<<1, 128>>>(static_cast<double*>(values));
  reverse<double, 1024><<<1, 1024>>>(static_cast<double*>(values));
  apply<<<1, 32>>>(floats, [] __device__(float x) { return 2 * x; });
  look_up<<<1, 32>>>(static_cast<unsigned*>(values));
  shuffle<<<1, 32>>>(floats, order);
}

int main() { return 0; }
