// A checked tensor argument in device memory, for families whose tensors differ in shape.
#pragma once

#include <cstdlib>
#include <initializer_list>

#include "stride_sum.h"
#include "tensor.h"

namespace ks {

struct Region {
  static constexpr int kMaxRank = 8;

  const char* name;
  char* data;  // null if it is absent or has no elements
  int size;
  int rank;
  std::int64_t extents[kMaxRank];
  std::int64_t strides[kMaxRank];  // in bytes; 0 along an extent of 1

  std::uintptr_t lowest() const {
    auto address = reinterpret_cast<std::uintptr_t>(data);
    for (int axis = 0; axis < rank; ++axis) {
      if (strides[axis] < 0) address += strides[axis] * (extents[axis] - 1);
    }
    return address;
  }

  // From its lowest byte to just past its highest.
  std::int64_t span() const {
    std::int64_t bytes = size;
    for (int axis = 0; axis < rank; ++axis) bytes += std::abs(strides[axis]) * (extents[axis] - 1);
    return bytes;
  }

  bool is_same_view(const Region& other) const {
    bool same = data == other.data && size == other.size && rank == other.rank;
    for (int axis = 0; same && axis < rank; ++axis) {
      same = extents[axis] == other.extents[axis] && strides[axis] == other.strides[axis];
    }
    return same;
  }

  // Each axis must step over all those with shorter strides.
  bool may_overlap_itself() const {
    for (int axis = 0; data != nullptr && axis < rank; ++axis) {
      std::int64_t inner = size;
      for (int other = 0; other < rank; ++other) {
        if (other == axis || std::abs(strides[other]) > std::abs(strides[axis])) continue;
        inner += std::abs(strides[other]) * (extents[other] - 1);
      }
      if (extents[axis] > 1 && std::abs(strides[axis]) < inner) return true;
    }
    return false;
  }

  // Counted from this one's lowest byte up, and from the other's highest down, the two meet exactly
  // when their offsets add up to the distance between those bytes.
  bool may_overlap(const Region& other) const {
    if (data == nullptr || other.data == nullptr) return false;
    const auto distance = static_cast<std::int64_t>(other.lowest() + other.span() - 1 - lowest());
    if (distance < 0 || distance > span() + other.span() - 2) return false;
    StrideSum sum(size + other.size - 2);
    for (const Region* region : {this, &other}) {
      for (int axis = 0; axis < region->rank; ++axis) {
        sum.add(std::abs(region->strides[axis]), region->extents[axis] - 1);
      }
    }
    return sum.may_reach(distance);
  }
};

// `argument` has passed `check_description`, or is null. `region` starts zeroed.
inline ks_status bind_region(Argument argument, const Device& device, Region& region) {
  constexpr std::int64_t kMaxElements = std::int64_t{1} << 56;
  region.name = argument.name;
  if (argument.tensor == nullptr) return KS_OK;
  const ks_tensor& tensor = *argument.tensor;
  KS_TRY(check_device(argument, device));
  region.size = size_of(tensor.dtype);
  region.rank = tensor.ndim;
  bool empty = false;
  std::int64_t elements = 1;
  for (int axis = 0; axis < tensor.ndim; ++axis) {
    const std::int64_t extent = region.extents[axis] = tensor.shape[axis];
    empty |= extent == 0;
    if (extent > 0 &&
        (__builtin_mul_overflow(elements, extent, &elements) || elements > kMaxElements)) {
      return fail(KS_INVALID_SHAPE, "`%s` has over 2^56 elements; check its shape", argument.name);
    }
  }
  if (empty) return KS_OK;
  region.data = first_element(tensor);
  return byte_strides(argument, region.strides);
}

// An output must share no byte with itself or with any of `others`.
inline ks_status check_apart(const Region& output, std::initializer_list<const Region*> others) {
  if (output.may_overlap_itself()) {
    return fail(KS_INVALID_ARGUMENT,
                "the strides of `%s` may put two of its elements at one address; write to a tensor "
                "that is not broadcast",
                output.name);
  }
  for (const Region* other : others) {
    if (output.may_overlap(*other)) {
      return fail(KS_INVALID_ARGUMENT, "`%s` overlaps `%s`; give it memory of its own", output.name,
                  other->name);
    }
  }
  return KS_OK;
}

struct Workspace {
  void* data;
  std::size_t bytes;
};

// `tensors` are all those of the call.
inline ks_status check_workspace(Workspace workspace, std::size_t needed,
                                 std::initializer_list<const Region*> tensors) {
  constexpr std::size_t kAlignment = 16;
  if (needed == 0) return KS_OK;
  if (workspace.bytes < needed) {
    return fail(KS_INVALID_ARGUMENT, "`workspace` has %zu bytes, but this call needs %zu",
                workspace.bytes, needed);
  }
  KS_TRY(check_result("workspace", workspace.data));
  if (reinterpret_cast<std::uintptr_t>(workspace.data) % kAlignment != 0) {
    return fail(KS_INVALID_ARGUMENT, "`workspace` is not aligned to %zu bytes", kAlignment);
  }
  const auto bytes = static_cast<std::int64_t>(needed);
  return check_apart({"workspace", static_cast<char*>(workspace.data), 1, 1, {bytes}, {1}},
                     tensors);
}

// A null `argument` passes.
inline ks_status check_dtype(Argument argument, ks_dtype dtype) {
  if (argument.tensor == nullptr || argument.tensor->dtype == dtype) return KS_OK;
  return fail(KS_INVALID_DTYPE, "`%s` is %s, but it must be %s", argument.name,
              dtype_name(argument.tensor->dtype), dtype_name(dtype));
}

// A null `argument` passes. `why` finishes the message.
inline ks_status check_shape(Argument argument, int rank, const std::int64_t* shape,
                             const char* why) {
  if (argument.tensor == nullptr) return KS_OK;
  bool fits = argument.tensor->ndim == rank;
  for (int axis = 0; fits && axis < rank; ++axis)
    fits = argument.tensor->shape[axis] == shape[axis];
  if (fits) return KS_OK;
  fail(KS_INVALID_SHAPE, "`%s` has shape ", argument.name);
  explain_shape(*argument.tensor);
  explain(", but it must be ");
  explain_shape(ks_view(nullptr, 0, 0, rank, shape, nullptr));
  explain(": %s", why);
  return KS_INVALID_SHAPE;
}

}  // namespace ks
