// The definitions behind call.h. One object of a library includes this.
#pragma once

#include <cinttypes>
#include <cstring>

#include "call.h"
#include "early_start.h"
#include "tensor.h"

namespace ks {
namespace {

// A workspace is aligned for the widest load that a thread can make.
constexpr std::size_t kWorkspaceAlignment = 16;
// CUDA allows these extents on every architecture.
constexpr Extent kLargestGrid{INT32_MAX, 65535, 65535}, kLargestBlock{1024, 1024, 64};

[[gnu::cold]] ks_status fault(const Call& call, const char* what, const char* name = nullptr) {
  fail(KS_INVALID_ARGUMENT, "%s: %s", call.table.entry, what);
  if (name != nullptr) explain(" `%s`", name);
  explain(" %s", call.math.cause());
  return KS_INVALID_ARGUMENT;
}

bool has_fault(const Call& call) { return call.math.fault != Math::kNone; }

ks_status check_pointer(const char* name, const void* pointer, std::size_t alignment) {
  if (pointer == nullptr) return fail(KS_INVALID_ARGUMENT, "`%s` is null", name);
  if (reinterpret_cast<std::uintptr_t>(pointer) % alignment == 0) return KS_OK;
  return fail(KS_INVALID_ARGUMENT, "`%s` is not aligned to %zu bytes", name, alignment);
}

// Gives the alignment that a pointer needs. `least` is what the spec's type needs, but the C++
// parameter may point to a wider type, such as `float4`.
std::size_t alignment_of(const Call& call, int parameter, std::size_t least) {
  const std::size_t own = call.choice.instance->alignments[parameter];
  return own > least ? own : least;
}

bool overlaps(const Buffer& buffer, const void* data, std::size_t bytes) {
  if (buffer.bytes == 0 || bytes == 0) return false;
  const auto one = reinterpret_cast<std::uintptr_t>(buffer.data);
  const auto other = reinterpret_cast<std::uintptr_t>(data);
  return one <= other ? other - one < buffer.bytes : one - other < bytes;
}

ks_status check_pair(const Buffer* buffers, int one, int other, const Overlap* allowed, int count) {
  const Buffer &written = buffers[one], &second = buffers[other];
  if (one == other || !overlaps(written, second.data, second.bytes)) return KS_OK;
  const bool is_in_place = written.data == second.data;
  for (const Overlap* pair = allowed; pair < allowed + count; ++pair) {
    const bool is_this =
        (pair->one == one && pair->other == other) || (pair->one == other && pair->other == one);
    if (is_this && (is_in_place || !pair->is_in_place)) return KS_OK;
  }
  return fail(KS_INVALID_ARGUMENT,
              "`%s` is written, and overlaps `%s`; pass separate buffers, or add `%s: {%s: %s}` to "
              "the spec if the kernel allows it",
              written.name, second.name, is_in_place ? "in_place" : "may_overlap", written.name,
              second.name);
}

ks_status check_claim(const Call& call, int index, const char* name, Claim needed) {
  if (call.claims == nullptr) return KS_OK;
  Claim& claim = call.claims[index];
  if (!call.launches) claim = needed;
  if (claim.dtype != needed.dtype) {
    return fail(KS_INVALID_DTYPE, "`%s` is %s, but this call takes %s", name,
                dtype_name(claim.dtype), dtype_name(needed.dtype));
  }
  if (claim.count >= needed.count) return KS_OK;
  return fail(KS_INVALID_SHAPE, "`%s` has %" PRId64 " elements, but this call needs %" PRId64, name,
              claim.count, needed.count);
}

ks_status check_device(const Call& call) {
  const cudaError_t error = call.choice.device.error;
  return error == cudaSuccess ? KS_OK : cuda_failure("finding the current device", error);
}

std::int64_t shortest(Extent extent) {
  const std::int64_t shorter = extent.x < extent.y ? extent.x : extent.y;
  return shorter < extent.z ? shorter : extent.z;
}

ks_status check_extent(const char* name, Extent extent, std::int64_t least, Extent most) {
  const auto [x, y, z] = extent;
  if (shortest(extent) >= least && x <= most.x && y <= most.y && z <= most.z) return KS_OK;
  return fail(KS_INVALID_SHAPE,
              "the %s would be %" PRId64 " x %" PRId64 " x %" PRId64 "; CUDA takes %" PRId64
              " to %" PRId64 " x %" PRId64 " x %" PRId64,
              name, x, y, z, least, most.x, most.y, most.z);
}

dim3 to_dim3(Extent extent) {
  return {static_cast<unsigned>(extent.x), static_cast<unsigned>(extent.y),
          static_cast<unsigned>(extent.z)};
}

// Opts the kernel in to all the shared memory that the device allows, so that threads with
// different needs cannot undo each other's setting.
ks_status opt_in(const Call& call, SharedMemory shared) {
  const void* kernel = call.choice.instance->kernel;
  const int device = call.choice.device.ordinal;
  int limit = 0;
  cudaFuncAttributes attributes;
  cudaError_t error =
      cudaDeviceGetAttribute(&limit, cudaDevAttrMaxSharedMemoryPerBlockOptin, device);
  if (error == cudaSuccess) error = cudaFuncGetAttributes(&attributes, kernel);
  if (error == cudaSuccess) {
    limit -= static_cast<int>(attributes.sharedSizeBytes);
    error = cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, limit);
  }
  if (error != cudaSuccess) return cuda_failure("opting in to large shared memory", error);
  if (shared.bytes <= limit) return KS_OK;
  return fail(shared.is_fixed ? KS_NOT_BUILT : KS_INVALID_SHAPE,
              "this call needs %" PRId64 " bytes of dynamic shared memory; device %d allows it %d",
              shared.bytes, device, limit);
}

// Every GPU with clusters takes those of the first size. Hopper takes the second if asked to.
constexpr std::int64_t kPortableCluster = 8, kLargestCluster = 16;

std::int64_t volume(Extent extent) { return extent.x * extent.y * extent.z; }

ks_status check_cluster(Extent grid, Extent cluster) {
  KS_TRY(check_extent("cluster", cluster, 1, {kLargestCluster, kLargestCluster, kLargestCluster}));
  const bool divides =
      grid.x % cluster.x == 0 && grid.y % cluster.y == 0 && grid.z % cluster.z == 0;
  if (divides && volume(cluster) <= kLargestCluster) return KS_OK;
  return fail(KS_INVALID_SHAPE,
              "a cluster of %" PRId64 " x %" PRId64 " x %" PRId64
              " must divide the grid of %" PRId64 " x %" PRId64 " x %" PRId64
              ", and have at most %" PRId64 " blocks",
              cluster.x, cluster.y, cluster.z, grid.x, grid.y, grid.z, kLargestCluster);
}

cudaError_t launch_scheduled(const void* kernel, void** arguments, cudaLaunchConfig_t config,
                             Scheduling scheduling) {
  cudaLaunchAttribute attributes[3] = {};
  config.attrs = attributes;
  if (volume(scheduling.cluster) > 1) {
    const dim3 cluster = to_dim3(scheduling.cluster);
    attributes[config.numAttrs].id = cudaLaunchAttributeClusterDimension;
    attributes[config.numAttrs++].val.clusterDim = {cluster.x, cluster.y, cluster.z};
  }
  if (scheduling.is_cooperative) {
    attributes[config.numAttrs].id = cudaLaunchAttributeCooperative;
    attributes[config.numAttrs++].val.cooperative = 1;
  }
  if (scheduling.starts_early) {
    attributes[config.numAttrs].id = cudaLaunchAttributeProgrammaticStreamSerialization;
    attributes[config.numAttrs++].val.programmaticStreamSerializationAllowed = 1;
  }
  if (volume(scheduling.cluster) > kPortableCluster) {
    const auto attribute = cudaFuncAttributeNonPortableClusterSizeAllowed;
    if (const cudaError_t error = cudaFuncSetAttribute(kernel, attribute, 1)) return error;
  }
  return cudaLaunchKernelExC(&config, kernel, arguments);
}

ks_status call_launcher(const Call& call, const void** arguments) {
  KS_TRY(check_device(call));
  // A launcher's `<<<>>>` reports failure only through CUDA's last error, so no earlier error may
  // be pending.
  if (const cudaError_t error = cudaPeekAtLastError())
    return cuda_failure("an earlier CUDA call", error);
  KS_TRY(call.choice.instance->launcher(arguments, call.stream));
  const cudaError_t error = cudaPeekAtLastError();
  return error == cudaSuccess ? KS_OK : cuda_failure("the launch", error);
}

}  // namespace

std::size_t find_case(const std::int64_t* cases, std::size_t count, const std::int64_t* keys,
                      std::uint64_t mask) {
  const int width = __builtin_popcountll(mask);
  const auto sorts_first = [&](const std::int64_t* values) {
    for (std::uint64_t rest = mask; rest != 0; rest &= rest - 1, ++values) {
      const std::int64_t key = keys[__builtin_ctzll(rest)];
      if (*values != key) return *values < key;
    }
    return false;
  };
  std::size_t low = 0;
  for (std::size_t high = count - 1; low < high;) {
    const std::size_t middle = (low + high) / 2;
    if (sorts_first(cases + middle * width)) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

bool find_by_rule(Call& call, const std::int64_t* keys) {
  call.is_by_rules = true;
  return find(call.table, keys, &call.choice) ||
         (call.left_out != nullptr && find(*call.left_out, keys, &call.choice));
}

ks_status check_selection(const Call& call, int key) {
  if (!has_fault(call)) return KS_OK;
  const char* name = call.table.keys[key].name;
  if (call.math.fault != Math::kNoArm) return fault(call, "`select` for", name);
  fail(KS_NOT_BUILT, "%s was not built for these arguments: `select` has no arm that gives `%s`.",
       call.table.entry, name);
  explain_built(call.table);
  return KS_NOT_BUILT;
}

ks_status check_preference(const Call& call, bool chosen, const std::int64_t* keys, int decisive) {
  if (has_fault(call)) return fault(call, "a `when` in `prefer`");
  if (!chosen) return not_built(call.table, keys, decisive);
  if (call.choice.instance != nullptr) return KS_OK;
  return left_out(call.table, keys, call.left_out->remedy);
}

ks_status force(Call& call, const std::int64_t* keys) {
  const std::int64_t* forced = call.table.values + *call.forced * call.table.key_count;
  for (int key = 0; key < call.table.decisive; ++key) {
    if (keys[key] != forced[key]) return fail(KS_NOT_BUILT, "`select` gives another request");
  }
  return choose(call.table, forced, &call.choice);
}

ks_status check_buffer(const Call& call, Buffer& buffer, ks_dtype dtype, std::int64_t length) {
  const char* const name = buffer.name;
  if (has_fault(call)) return fault(call, "the length of", name);
  if (length < 0 || length > INT64_MAX / size_of(dtype)) {
    return fail(KS_INVALID_SHAPE, "`%s` would have %" PRId64 " elements", name, length);
  }
  KS_TRY(check_claim(call, buffer.index, name, {length, dtype, 0, nullptr}));
  const std::size_t size = size_of(dtype);
  buffer.bytes = length * size;
  if (buffer.data == nullptr && (length == 0 || !call.launches)) return KS_OK;
  return check_pointer(name, buffer.data,
                       length == 0 ? size : alignment_of(call, buffer.parameter, size));
}

ks_status check_extents(Call& call, const Buffer& buffer, ks_dtype dtype,
                        std::initializer_list<Dimension> shape, const char* written,
                        bool is_output) {
  if (has_fault(call)) return fault(call, "the shape of", buffer.name);
  ks_output needed{dtype, 0, {}, {}};
  for (const auto [extent, formula] : shape) {
    if (extent < 0) {
      return fail(KS_INVALID_SHAPE, "`%s` would have the extent %" PRId64, buffer.name, extent);
    }
    needed.formulas[needed.ndim] = formula;
    needed.shape[needed.ndim++] = extent;
  }
  if (is_output && call.next_output != nullptr) *call.next_output++ = needed;
  const Claim* claim = call.claims != nullptr ? &call.claims[buffer.index] : nullptr;
  if (claim == nullptr || claim->shape == nullptr) return KS_OK;
  const std::size_t bytes = needed.ndim * sizeof *needed.shape;
  if (claim->ndim == needed.ndim && std::memcmp(claim->shape, needed.shape, bytes) == 0) {
    return KS_OK;
  }
  fail(KS_INVALID_SHAPE, "`%s` has shape ", buffer.name);
  explain_shape(ks_view(nullptr, dtype, 0, claim->ndim, claim->shape, nullptr));
  explain(", but [%s] is ", written);
  explain_shape(ks_view(nullptr, dtype, 0, needed.ndim, needed.shape, nullptr));
  return KS_INVALID_SHAPE;
}

ks_status check_overlaps(const Call& call, const Buffer* buffers, const Overlap* allowed,
                         int count) {
  for (int one = 0; call.launches && buffers[one].name != nullptr; ++one) {
    for (int other = 0; buffers[one].is_mutable && buffers[other].name != nullptr; ++other) {
      KS_TRY(check_pair(buffers, one, other, allowed, count));
    }
  }
  return KS_OK;
}

ks_status check_scalar(const Call& call, int index, const char* name, const void** value,
                       ks_dtype dtype) {
  alignas(16) static constexpr char kZero[16] = {};
  if (*value == nullptr && !call.launches) *value = kZero;
  // A binding gives only a scalar's dtype, so the count is filled in here.
  if (call.claims != nullptr) call.claims[index].count = 1;
  KS_TRY(check_claim(call, index, name, {1, dtype, 0, nullptr}));
  return check_pointer(name, *value, 1);
}

ks_status check_struct(const Call& call, int index, const char* name, const void* value,
                       std::size_t size, std::size_t alignment) {
  if (call.claims != nullptr && call.claims[index].count != static_cast<std::int64_t>(size)) {
    return fail(KS_INVALID_ARGUMENT, "`%s` has %" PRId64 " bytes, but the C++ struct has %zu", name,
                call.claims[index].count, size);
  }
  return check_pointer(name, value, alignment);
}

ks_status check_workspace(const Call& call, int parameter, const Buffer* buffers,
                          std::int64_t bytes) {
  if (has_fault(call)) return fault(call, "the size of the workspace");
  if (bytes < 0) return fail(KS_INVALID_SHAPE, "the workspace would have %" PRId64 " bytes", bytes);
  const auto needed = static_cast<std::size_t>(bytes);
  if (!call.launches) *call.workspace_bytes = needed;
  if (!call.launches || needed == 0) return KS_OK;
  if (*call.workspace_bytes < needed) {
    return fail(KS_INVALID_ARGUMENT, "`workspace` has %zu bytes, but this call needs %zu",
                *call.workspace_bytes, needed);
  }
  KS_TRY(check_pointer("workspace", call.workspace,
                       alignment_of(call, parameter, kWorkspaceAlignment)));
  for (; buffers->name != nullptr; ++buffers) {
    if (overlaps(*buffers, call.workspace, needed)) {
      return fail(KS_INVALID_ARGUMENT, "`workspace` overlaps `%s`", buffers->name);
    }
  }
  return KS_OK;
}

ks_status launch_kernel(Call& call, const void** arguments, Extent grid, Extent block,
                        SharedMemory shared, Scheduling scheduling) {
  if (has_fault(call)) return fault(call, "the", "launch");
  call.is_empty = shortest(grid) == 0;
  if (call.is_empty) return KS_OK;
  KS_TRY(check_extent("grid", grid, 0, kLargestGrid));
  KS_TRY(check_extent("block", block, 1, kLargestBlock));
  const auto [x, y, z] = scheduling.cluster;
  const bool has_cluster = x != 1 || y != 1 || z != 1;
  if (has_cluster) KS_TRY(check_cluster(grid, scheduling.cluster));
  if (shared.bytes < 0 || shared.bytes > INT32_MAX) {
    return fail(KS_INVALID_SHAPE, "a block would have %" PRId64 " bytes of shared memory",
                shared.bytes);
  }
  if (!call.launches) return KS_OK;
  KS_TRY(check_device(call));

  if (shared.bytes > 0) {
    // `OptedIn` has a bit for each of this many devices. Any further one opts in at every call.
    constexpr int kRememberedDevices = 8 * sizeof(OptedIn);
    const int device = call.choice.device.ordinal;
    const std::uint64_t bit = device < kRememberedDevices ? std::uint64_t{1} << device : 0;
    OptedIn& opted_in = shared.by_route[call.choice.route];
    if ((__atomic_load_n(&opted_in, __ATOMIC_ACQUIRE) & bit) == 0) {
      KS_TRY(opt_in(call, shared));
      __atomic_fetch_or(&opted_in, bit, __ATOMIC_RELEASE);
    }
  }
  scheduling.starts_early &= can_start_early(*call.choice.instance, call.choice.device);
  const auto launch = [&] {
    const void* const kernel = call.choice.instance->kernel;
    void** const values = const_cast<void**>(arguments);
    const auto bytes = static_cast<std::size_t>(shared.bytes);
    if (!has_cluster && !scheduling.is_cooperative && !scheduling.starts_early) {
      return cudaLaunchKernel(kernel, to_dim3(grid), to_dim3(block), values, bytes, call.stream);
    }
    const cudaLaunchConfig_t config{to_dim3(grid), to_dim3(block), bytes, call.stream, nullptr, 0};
    return launch_scheduled(kernel, values, config, scheduling);
  };
  cudaError_t error = launch();
  if (error == cudaErrorInvalidValue && shared.bytes > 0) {
    // Either the launch asks for too much shared memory, or the context is new and has lost the
    // opt-in. Opting in again reports the first case and mends the second.
    cudaGetLastError();
    KS_TRY(opt_in(call, shared));
    error = launch();
  }
  return error == cudaSuccess ? KS_OK : cuda_failure("the launch", error);
}

ks_status run_launcher(Call& call, const void** arguments) {
  return call.launches ? call_launcher(call, arguments) : KS_OK;
}

ks_status run_sizing_launcher(Call& call, const void** arguments, int parameter,
                              const Buffer* buffers) {
  void* const workspace = call.workspace;
  call.workspace = nullptr;
  KS_TRY(call_launcher(call, arguments));
  call.workspace = workspace;
  KS_TRY(check_workspace(call, parameter, buffers, static_cast<std::int64_t>(call.launcher_bytes)));
  // The launcher needs no workspace, but a null one would ask it for the size again. So it gets an
  // address that is aligned as cudaMalloc's are, and is never read.
  constexpr std::uintptr_t kUnusedAddress = 256;
  if (workspace == nullptr) call.workspace = reinterpret_cast<void*>(kUnusedAddress);
  return run_launcher(call, arguments);
}

ks_status order_streams(ks_stream earlier, ks_stream later) {
  const auto named = [](ks_stream stream) { return stream == nullptr ? cudaStreamLegacy : stream; };
  if (named(earlier) == named(later)) return KS_OK;
  cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  cudaError_t error = cudaStreamIsCapturing(earlier, &capture);
  if (error == cudaSuccess && capture != cudaStreamCaptureStatusNone) {
    return fail(KS_INVALID_ARGUMENT, "the launcher takes no stream, so a graph cannot capture it");
  }
  cudaEvent_t event = nullptr;
  if (error == cudaSuccess) error = cudaEventCreateWithFlags(&event, cudaEventDisableTiming);
  if (error == cudaSuccess) error = cudaEventRecord(event, earlier);
  if (error == cudaSuccess) error = cudaStreamWaitEvent(later, event, 0);
  if (event != nullptr) cudaEventDestroy(event);
  return error == cudaSuccess ? KS_OK : cuda_failure("waiting for the default stream", error);
}

ks_status function_of(const Call& call, void** function) {
  KS_TRY(check_device(call));
  cudaFunction_t found = nullptr;
  const cudaError_t error = cudaGetFuncBySymbol(&found, call.choice.instance->kernel);
  if (error != cudaSuccess) return cuda_failure("loading the kernel", error);
  *function = found;
  return KS_OK;
}

}  // namespace ks
