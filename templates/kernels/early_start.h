// Launches a kernel so that it starts while the stream's previous one ends, which CUDA calls a
// programmatic dependent launch. That hides much of a small kernel's time.
#pragma once

#include "dispatch.h"

namespace ks {

// The next kernel's blocks wait in the places that this one's leave, which pays only if both fit.
inline bool leaves_room_for_next(dim3 grid) {
  constexpr std::int64_t kMostBlocks = 512;
  return std::int64_t{grid.x} * grid.y * grid.z <= kMostBlocks;
}

// Code for an earlier architecture cannot wait, even where the driver compiles its PTX for Hopper.
inline bool can_start_early(const Instance& instance, const Device& device) {
  constexpr int kFirstSm = 90;
  for (const Arch* arch = instance.archs; arch->sm != 0; ++arch) {
    if (arch->sm < kFirstSm && arch->runs_on(device.sm)) return false;
  }
  return device.sm >= kFirstSm;
}

struct Launch {
  dim3 grid, block;
  ks_stream stream;
  std::size_t shared_bytes = 0;
  dim3 cluster = {};
  bool may_start_early = true;

  // The kernel takes one struct, and calls `await_previous_kernel`.
  cudaError_t run(const Instance& instance, const Device& device, void* params) const {
    cudaLaunchAttribute attributes[2];
    cudaLaunchConfig_t config{grid, block, shared_bytes, stream, attributes, 0};
    if (cluster.x * cluster.y > 1) {
      attributes[config.numAttrs].id = cudaLaunchAttributeClusterDimension;
      attributes[config.numAttrs++].val.clusterDim = {cluster.x, cluster.y, 1};
    }
    if (may_start_early && can_start_early(instance, device)) {
      attributes[config.numAttrs].id = cudaLaunchAttributeProgrammaticStreamSerialization;
      attributes[config.numAttrs++].val.programmaticStreamSerializationAllowed = 1;
    }
    return cudaLaunchKernelExC(&config, instance.kernel, &params);
  }
};

}  // namespace ks
