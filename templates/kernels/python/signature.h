// The tables that a Python module gives the binding. templates/python/native.py mirrors them, and
// keeps every object that they point to alive.
#pragma once

#include "../packed.h"
#include "stable_abi.h"

namespace ks::python {

// One param or arg of a C function.
struct Parameter {
  enum Kind : std::int32_t {
    kConstant,  // An int32_t that has the value `number`.
    kChoice,    // An int32_t that `known` has for the value.
    kValue,     // A number of `dtype`.
    kExtent,    // An integer of `dtype`: the axis `number` of the buffer `source`.
    kFlags,     // An int32_t with a bit for each of `count` values.
    kEncoded,   // A pointer to the bytes that `convert` makes of `count` values, or null.
    kScalar,    // A pointer to a number.
    kStruct,    // A pointer to a user's struct.
    kBuffer,    // A pointer to contiguous device memory.
    kTensor,    // A pointer to a ks_tensor.
  };

  Kind kind;
  std::int32_t at;  // The call's values have this parameter's from this index on.
  std::int32_t count;
  // A scalar or a buffer has this dtype, or else that of the param `source`, or else the
  // instance's.
  ks_dtype dtype;
  std::int32_t source;
  std::int32_t number;
  std::int32_t rank;  // This is 0 unless the parameter is a buffer with a shape.
  bool is_optional, is_written, is_output, takes_scalar;
  bool is_filled;  // Only the module can allocate this output, since it must also fill it.
  const char* name;
  Object* known;
  // This takes a value that the binding does not convert itself, a dtype and a rank. It raises, or
  // gives the C value's bytes, None, or for a struct its address and size and an object to keep.
  Object* convert;
};

// This is DLPack's DLPackExchangeAPI.
struct ExchangeApi {
  std::uint32_t major, minor;
  void* unused[4];
  int (*describe)(Object* tensor, ks_tensor* view);
  int (*current_stream)(std::int32_t device_type, std::int32_t device, ks_stream* stream);
};

// What the binding needs to make a whole call on PyTorch's tensors.
struct Torch {
  const ExchangeApi* api;  // This is null until PyTorch is imported, and before version 2.10.
  Object *tensor_type, *parameter_type;
  Object *codes, *dtypes;  // These two dicts turn a torch.dtype into a ks_dtype, and back.
  Object *empty_strided, *increment_version;
  Object *is_neg, *is_conj, *is_transformed, *is_inference, *requires_grad_name;
  Object *is_grad_enabled, *is_inference_mode_enabled;
  // A trace is possible only if one of the functions in this tuple gives a true value.
  Object *signs_of_tracing, *is_traced;
  Object *forward_ad, *level_name;
  Object* held_memory;  // This is true if the module has memory to release.
  // A tensor's object points to its TensorImpl, which has the dispatch keys. These are the places
  // of both, in words of 8 bytes, or 0 if the module could not find them.
  std::int32_t impl_word, keys_word;
  std::uint64_t usual_keys;  // An ordinary tensor on a GPU has these.
};

struct Function {
  PackedFunction packed;
  Object* raise;  // This raises the library's last error, given its status.
  const Torch* torch;
  // The params come first. After the C function's own, a template may have its workspace.
  const Parameter* parameters;
  std::int32_t params, c_count, count;
  // These are the indices of some keywords among the call's values, or -1.
  std::int32_t stream_at, dtype_at, shape_at;
  bool has_workspace;
};

}  // namespace ks::python
