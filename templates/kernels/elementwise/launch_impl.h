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
  const auto [blocks, block] = plan_walk(layout, work.chunking, work.params);
  const Launch launch{blocks, dim3(block.warp_chunks, block.rows, block.repeats), target.stream};
  const cudaError_t error = launch.run(*target.choice.instance, target.choice.device, &work.params);
  return error == cudaSuccess ? KS_OK : cuda_failure("launching the kernel", error);
}

}  // namespace

ks_status find_keys(const Call& call, std::int64_t* keys) {
  const Slot* const end = call.outputs + call.output_count;
  for (auto output = call.outputs; output < end; ++output) {
    KS_TRY(check_description(output->argument, kMaxRank));
  }
  KS_TRY(read_input_keys(call, keys));
  for (auto output = call.outputs; output < end; ++output) {
    offer_key(*output, output->argument.tensor->dtype, keys);
  }
  if (std::count(keys, keys + call.key_count, 0) > 0) complete_keys(call, keys);
  return KS_OK;
}

ks_status outputs(const Call& call, OutputQuery& query) {
  std::int64_t keys[kMaxKeys] = {};
  KS_TRY(read_input_keys(call, keys));
  KS_TRY(output_shape(call, query.formulas, query.outputs[0]));
  std::fill_n(query.outputs + 1, call.output_count - 1, query.outputs[0]);
  return choose_output_dtypes(call, keys, query);
}

ks_status workspace(const Call& call, const std::int64_t* keys, const Choice& choice,
                    const Detail& detail, std::size_t* bytes) {
  Work work{};
  KS_TRY(bind(call, keys, choice.device, detail, work));
  *bytes = 0;
  return KS_OK;
}

ks_status launch(const Call& call, const std::int64_t* keys, const Choice& choice,
                 const Detail& detail, ks_stream stream) {
  Work work{};
  KS_TRY(bind(call, keys, choice.device, detail, work));
  if (work.empty) return KS_OK;
  if (choice.device.error != cudaSuccess)
    return cuda_failure("finding the current device", choice.device.error);
  return launch_parts(work, {choice, stream});
}

}  // namespace ks::ew
