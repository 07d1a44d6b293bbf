// Works out the dtype keys of a call from its tensors, and the dtypes of the outputs that it lacks.
#pragma once

#include <cstdint>

#include "launch.h"

namespace ks::ew {

constexpr int kMaxKeys = kMaxInputs + kMaxOutputs;

inline ks_dtype dtype_of(const Slot& input, const std::int64_t* keys) {
  return input.key == Slot::kNoKey ? input.dtype : static_cast<ks_dtype>(keys[input.key]);
}

// Sets the key of each input on the GPU. A host scalar takes any dtype, and so sets none.
inline ks_status read_input_keys(const Call& call, std::int64_t* keys) {
  bool has_tensor = false;
  for (const Slot* input = call.inputs; input < call.inputs + call.input_count; ++input) {
    const auto [name, tensor] = input->argument;
    KS_TRY(check_description(input->argument, kMaxRank));
    if (is_host_scalar(*tensor)) continue;
    has_tensor = true;
    if (input->key == Slot::kNoKey) {
      if (tensor->dtype == input->dtype) continue;
      return fail(KS_INVALID_DTYPE, "`%s` is %s, but this kernel takes it as %s", name,
                  dtype_name(tensor->dtype), dtype_name(input->dtype));
    }
    const Slot* first = call.inputs;
    while (first->key != input->key || is_host_scalar(*first->argument.tensor)) ++first;
    if (tensor->dtype != first->argument.tensor->dtype) {
      return fail(KS_INVALID_DTYPE, "`%s` is %s but `%s` is %s; convert one of them",
                  first->argument.name, dtype_name(first->argument.tensor->dtype), name,
                  dtype_name(tensor->dtype));
    }
    keys[input->key] = tensor->dtype;
  }
  if (has_tensor) return KS_OK;
  return fail(KS_INVALID_ARGUMENT, "every input is a host scalar; at least one must be on the GPU");
}

// An output's dtype sets its key, unless an input or an earlier output has.
inline void offer_key(const Slot& output, ks_dtype dtype, std::int64_t* keys) {
  if (output.key != Slot::kNoKey && keys[output.key] == 0) keys[output.key] = dtype;
}

// Sets the keys that are still 0 from the first combination that fits the others, and gives that
// combination's outputs. If none fits it gives null. The keys then only serve a message, and come
// from the combination that fits the most leading ones.
inline const std::uint16_t* complete_keys(const Call& call, std::int64_t* keys) {
  const std::uint16_t* nearest = nullptr;
  int most = -1;
  for (int number = 0; number < call.combinations.count && most < call.key_count; ++number) {
    const auto row = call.combinations.rows + number * (call.key_count + call.output_count);
    int fitting = 0;
    while (fitting < call.key_count && (keys[fitting] == 0 || keys[fitting] == row[fitting]))
      ++fitting;
    if (fitting > most) most = fitting, nearest = row;
  }
  for (int key = 0; key < call.key_count && nearest != nullptr; ++key) {
    if (keys[key] == 0) keys[key] = nearest[key];
  }
  return most == call.key_count ? nearest + call.key_count : nullptr;
}

[[gnu::cold]] inline ks_status wrong_output(const Call& call, const std::int64_t* keys, int output,
                                            ks_dtype given, ks_dtype right) {
  return fail(KS_INVALID_DTYPE, "`%s` is %s, but this operation on %s gives %s",
              call.outputs[output].argument.name, dtype_name(given),
              dtype_name(dtype_of(call.inputs[0], keys)), dtype_name(right));
}

// Gives each output of the query a dtype. `keys` has those of the inputs.
inline ks_status choose_output_dtypes(const Call& call, std::int64_t* keys, OutputQuery& query) {
  if (call.combinations.rows == nullptr) return query.choose_dtype(static_cast<ks_dtype>(keys[0]));
  ks_dtype wanted[kMaxOutputs] = {query.wanted};
  for (int at = 0; at < call.output_count; ++at) {
    const ks_tensor* tensor = call.outputs[at].argument.tensor;
    if (at > 0 && tensor != nullptr) wanted[at] = tensor->dtype;
    offer_key(call.outputs[at], wanted[at], keys);
  }
  const std::uint16_t* dtypes = complete_keys(call, keys);
  if (dtypes == nullptr) return not_built(*query.table, keys, call.key_count);
  for (int at = 0; at < call.output_count; ++at) {
    if (wanted[at] != 0 && wanted[at] != dtypes[at]) {
      return wrong_output(call, keys, at, wanted[at], dtypes[at]);
    }
    query.outputs[at].dtype = dtypes[at];
  }
  return KS_OK;
}

}  // namespace ks::ew
