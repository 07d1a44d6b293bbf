// The definitions behind launch.h. One object of a library includes this.
#pragma once

#include "../early_start.h"
#include "launch.h"
#include "plan.h"

namespace ks::gathering {

ks_status check_call(const Call& call) {
  if (call.error.tensor != nullptr) KS_TRY(check_description(call.error, Region::kMaxRank));
  for (const Argument it : {call.out, call.x, call.index})
    KS_TRY(check_description(it, Region::kMaxRank));
  return KS_OK;
}

ks_status outputs(const Call& call, OutputQuery& query) {
  for (const Argument it : {call.x, call.index}) KS_TRY(check_description(it, Region::kMaxRank));
  KS_TRY(query.choose_dtype(call.x.tensor->dtype));
  query.outputs[1].dtype = KS_I32;
  std::int32_t axis = call.axis;
  if (query.keys[0] != code_of("scatter"))
    return list_shape(call.x, call.index, &axis, query.formulas, query.outputs[0]);
  if (call.out.tensor == nullptr)
    return fail(KS_INVALID_ARGUMENT,
                "a scatter changes some rows of `out`, so it needs that tensor");
  KS_TRY(check_description(call.out, Region::kMaxRank));
  query.formulas.add_axes(query.outputs[0], call.out, 0, call.out.tensor->ndim);
  return KS_OK;
}

ks_status workspace(const Call& call, const Choice& choice, Detail detail, std::size_t* bytes) {
  Bound bound{};
  KS_TRY(bind(call, choice.device, detail, bound));
  *bytes = 0;
  return KS_OK;
}

static ks_status launch_in_pieces(Bound bound, const Choice& choice, ks_stream stream) {
  while (bound.axes.positions() > kMostLaunchElements)
    KS_TRY(launch_in_pieces(take_half(bound), choice, stream));
  Params params = plan_launch(bound);
  const unsigned blocks = (params.units - 1) / (kThreads * kThreadUnits) + 1;
  params.lets_next_start = leaves_room_for_next(blocks);
  const cudaError_t error =
      Launch{blocks, kThreads, stream}.run(*choice.instance, choice.device, &params);
  return error == cudaSuccess ? KS_OK : cuda_failure("launching the kernel", error);
}

ks_status launch(const Call& call, const Choice& choice, Detail detail, Workspace,
                 ks_stream stream) {
  Bound bound{};
  KS_TRY(bind(call, choice.device, detail, bound));
  if (!bound.has_work || bound.axes.positions() == 0) return KS_OK;
  if (choice.device.error != cudaSuccess)
    return cuda_failure("finding the current device", choice.device.error);
  return launch_in_pieces(bound, choice, stream);
}

void note_sizes(const Call& call, Detail detail, Sizes& sizes) {
  std::int64_t indices = 1;
  for (int axis = 0; axis < call.index.tensor->ndim; ++axis)
    indices *= call.index.tensor->shape[axis];
  sizes.shape("shape", detail.scatters ? call.out.tensor : call.x.tensor);
  sizes.integer("axis", call.axis);
  sizes.integer("indices", indices);
}

}  // namespace ks::gathering
