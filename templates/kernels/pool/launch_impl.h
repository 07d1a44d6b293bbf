// The definitions behind launch.h. One object of a library includes this.
#pragma once

#include "../early_start.h"
#include "launch.h"
#include "plan.h"

namespace ks::pooling {

ks_status check_call(const Call& call) {
  KS_TRY(check_description(call.out, Region::kMaxRank));
  return check_input(call.x);
}

ks_status outputs(const Call& call, OutputQuery& query) {
  Motion motions[3];
  KS_TRY(check_input(call.x));
  KS_TRY(pooled_shape(call, query.formulas, motions, query.outputs[0]));
  return query.choose_dtype(call.x.tensor->dtype);
}

ks_status workspace(const Call& call, const Choice& choice, Detail detail, std::size_t* bytes) {
  Plan plan{};
  KS_TRY(plan_call(call, choice.device, detail, plan));
  *bytes = 0;
  return KS_OK;
}

ks_status launch(const Call& call, const Choice& choice, Detail detail, Workspace,
                 ks_stream stream) {
  Plan plan{};
  KS_TRY(plan_call(call, choice.device, detail, plan));
  if (plan.images > 0 && choice.device.error != cudaSuccess)
    return cuda_failure("finding the current device", choice.device.error);
  Params& params = plan.params;
  for (std::int64_t images; plan.images > 0; plan.images -= images) {
    images = std::min(plan.images, kMostThreads / plan.threads_per_image);
    params.threads = images * plan.threads_per_image;
    const unsigned blocks = ceil_div(params.threads, kThreads);
    params.lets_next_start = leaves_room_for_next(blocks);
    const cudaError_t error =
        Launch{blocks, kThreads, stream}.run(*choice.instance, choice.device, &params);
    if (error != cudaSuccess) return cuda_failure("launching the kernel", error);
    params.x += images * params.x_strides[kImage];
    params.out += images * params.out_strides[kImage];
  }
  return KS_OK;
}

void note_sizes(const Call& call, Sizes& sizes) {
  const ks_pool given = geometry_of(call);
  const int rank = call.x.tensor->ndim - 2;
  std::int32_t windows[3], strides[3];
  for (int axis = 0; axis < rank; ++axis) {
    windows[axis] = given.window[axis] != 0 ? given.window[axis] : call.x.tensor->shape[1 + axis];
    strides[axis] = given.stride[axis] != 0 ? given.stride[axis] : windows[axis];
  }
  sizes.shape("input", call.x.tensor);
  sizes.list("window", windows, rank);
  sizes.list("stride", strides, rank);
  sizes.list("padding", given.padding, rank);
  sizes.list("padding_after", given.padding_after, rank);
  sizes.list("dilation", given.dilation, rank);
  sizes.truth("ceil_mode", given.ceil_mode);
}

}  // namespace ks::pooling
