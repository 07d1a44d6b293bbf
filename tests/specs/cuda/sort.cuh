#pragma once
#include <cub/device/device_radix_sort.cuh>

namespace demo {

template <typename Key>
cudaError_t sort(void* scratch, std::size_t& bytes, Key* out, const Key* keys, int n,
                 cudaStream_t stream) {
  return cub::DeviceRadixSort::SortKeys(scratch, bytes, keys, out, n, 0, 8 * sizeof(Key), stream);
}

}  // namespace demo
