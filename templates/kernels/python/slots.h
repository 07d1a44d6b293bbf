// Holds the converted arguments of one call, and passes them to a C function.
#pragma once

#include <alloca.h>

#include "../packed.h"

namespace ks::python {

constexpr int kMaxRank = 8;

// A slot has no pointer into itself, so XLA can store a copy and run it later.
struct Slot {
  // This says what the C function gets.
  enum Passes : std::int32_t { kNull, kBytes, kPointerToBytes, kData, kTensor };

  alignas(16) char bytes[80];  // The largest value is a `ks_pool`.
  Passes passes;
  bool has_shape, has_strides;
  ks_tensor tensor;
  std::int64_t shape[kMaxRank], strides[kMaxRank];
  std::int64_t count;  // This and the tensor's dtype make up the argument's claim.
};

struct Arguments {
  PackedFunction function;
  Slot* slots;
  std::int32_t params, count;
};

namespace {

// Runs `packed.action`. Sizing the workspace also gives each slot without a dtype the one it needs.
ks_status run(const Arguments& arguments, Packed& packed) {
  const auto [function, slots, params, count] = arguments;
  struct Linked {
    const void* pointer;
    ks_tensor tensor;
  };
  auto* const linked = static_cast<Linked*>(alloca(count * sizeof(Linked)));
  auto* const values = static_cast<const void**>(alloca(count * sizeof(void*)));
  auto* const claims = static_cast<Claim*>(alloca(count * sizeof(Claim)));
  for (int index = 0; index < count; ++index) {
    Slot& slot = slots[index];
    ks_tensor& tensor = linked[index].tensor = slot.tensor;
    tensor.shape = slot.shape;
    tensor.strides = slot.has_strides ? slot.strides : nullptr;
    if (tensor.device_type == KS_DEVICE_CPU) tensor.data = slot.bytes;
    const void* const pointers[] = {nullptr, nullptr, slot.bytes, tensor.data, &tensor};
    linked[index].pointer = pointers[slot.passes];
    values[index] = &linked[index].pointer;
    if (slot.passes == Slot::kBytes) values[index] = slot.bytes;
    claims[index] = {slot.count, tensor.dtype, tensor.ndim, slot.has_shape ? slot.shape : nullptr};
  }
  packed.values = values;
  packed.claims = claims + params;
  const ks_status status = function(&packed);
  for (int index = params; packed.action == Packed::kSizeWorkspace && index < count; ++index) {
    if (slots[index].tensor.dtype == 0) slots[index].tensor.dtype = claims[index].dtype;
  }
  return status;
}

}  // namespace
}  // namespace ks::python
