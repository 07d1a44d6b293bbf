// The definitions behind launch.h. One object of a library includes this.
#pragma once

#include "../early_start.h"
#include "bind.h"
#include "launch.h"
#include "walk.h"

namespace ks::ew {
namespace {

struct Target {
  const Choice& choice;
  int chunk_length;
  ks_stream stream;
};

// The axis that adds most to the first operand that is too large for one launch, or -1.
int axis_to_split(const Layout& layout) {
  for (int operand = 0; operand < layout.operands; ++operand) {
    if (layout.span(operand) <= kMaxLaunchSpan) continue;
    int widest = 0;
    for (int axis = 1; axis < layout.rank; ++axis) {
      if (layout.reach(operand, axis) > layout.reach(operand, widest)) widest = axis;
    }
    return widest;
  }
  return -1;
}

// Uses up `work`.
ks_status launch_parts(Work& work, const Target& target) {
  Layout& layout = work.layout;
  for (int axis; (axis = axis_to_split(layout)) >= 0;) {
    // A power of two keeps both parts as aligned as the whole.
    const std::int64_t extent = layout.axes[axis].extent;
    const std::int64_t taken = std::int64_t{1} << (63 - __builtin_clzll(extent / 2));
    Work part = work;
    part.layout.axes[axis].extent = taken;
    part.layout.simplify();
    KS_TRY(launch_parts(part, target));
    layout.advance(axis, taken);
    layout.axes[axis].extent -= taken;
    layout.simplify();
  }
  const auto [blocks, block] = plan_walk(layout, target.chunk_length, work.params);
  const Launch launch{blocks, dim3(block.warp_chunks, block.rows, block.repeats), target.stream};
  const cudaError_t error = launch.run(*target.choice.instance, target.choice.device, &work.params);
  return error == cudaSuccess ? KS_OK : cuda_failure("launching the kernel", error);
}

ks_status check_inputs(const Call& call, ks_dtype* dtype) {
  const Argument* first = nullptr;
  for (const Argument* input = call.inputs; input < call.inputs + call.input_count; ++input) {
    KS_TRY(check_description(*input, kMaxRank));
    if (is_host_scalar(*input->tensor)) continue;
    if (first == nullptr) first = input;
    if (input->tensor->dtype != first->tensor->dtype) {
      return fail(KS_INVALID_DTYPE, "`%s` is %s but `%s` is %s; convert one of them", first->name,
                  dtype_name(first->tensor->dtype), input->name, dtype_name(input->tensor->dtype));
    }
  }
  if (first == nullptr) {
    return fail(KS_INVALID_ARGUMENT,
                "every input is a host scalar; at least one must be on the GPU");
  }
  *dtype = first->tensor->dtype;
  return KS_OK;
}

}  // namespace

ks_status input_dtype(const Call& call, ks_dtype* dtype) {
  KS_TRY(check_description(call.output, kMaxRank));
  return check_inputs(call, dtype);
}

ks_status outputs(const Call& call, OutputQuery& query) {
  ks_dtype dtype = 0;
  KS_TRY(check_inputs(call, &dtype));
  KS_TRY(broadcast_shape(call, query.formulas, query.outputs[0]));
  return query.choose_dtype(dtype);
}

ks_status workspace(const Call& call, ks_dtype dtype, const Choice& choice, Detail detail,
                    std::size_t* bytes) {
  Work work{};
  KS_TRY(bind(call, dtype, choice.device, detail, work));
  *bytes = 0;
  return KS_OK;
}

ks_status launch(const Call& call, ks_dtype dtype, const Choice& choice, Detail detail,
                 ks_stream stream) {
  Work work{};
  KS_TRY(bind(call, dtype, choice.device, detail, work));
  if (work.empty) return KS_OK;
  if (choice.device.error != cudaSuccess)
    return cuda_failure("finding the current device", choice.device.error);
  return launch_parts(work, {choice, chunk_length(size_of(dtype), size_of(detail.output)), stream});
}

}  // namespace ks::ew
