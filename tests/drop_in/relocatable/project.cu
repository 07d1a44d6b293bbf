__device__ int bias = 100;

__device__ int twice(int value) { return 2 * value; }
