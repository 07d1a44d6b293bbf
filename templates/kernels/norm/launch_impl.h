// The definitions behind launch.h. One object of a library includes this.
#pragma once

#include "../shared_memory.h"
#include "launch.h"
#include "plan.h"

namespace ks::norms {
namespace {

std::size_t workspace_bytes(const Bound& bound, const Division& division) {
  return division.is_launched_twice()
             ? std::size_t{bound.params.row_count} * division.parts * kStateBytes
             : 0;
}

// Without a GPU, a call is planned for a small one.
Division divide_on_any_device(const Bound& bound, Choice choice) {
  if (choice.device.error != cudaSuccess) choice.device = {cudaSuccess, 0, 75, 1, 64 << 10};
  return divide(bound, choice);
}

ks_status run(const Choice& choice, const Launch& launch, Stage stage, Params& params) {
  constexpr std::size_t kFreeSharedBytes = (48 << 10) - kFixedSharedBytes;
  if (launch.shared_bytes > kFreeSharedBytes)
    KS_TRY(allow_shared_memory(choice, choice.device.shared_bytes - kFixedSharedBytes));
  params.stage = stage;
  const cudaError_t error = launch.run(*choice.instance, choice.device, &params);
  return error == cudaSuccess ? KS_OK : cuda_failure("launching the kernel", error);
}

}  // namespace

ks_status check_call(const Call& call) {
  KS_TRY(check_description(call.out, Region::kMaxRank));
  for (const Argument it :
       {call.sum, call.weight, call.bias, call.residual, call.eps, call.mask, call.scale}) {
    if (it.tensor != nullptr) KS_TRY(check_description(it, Region::kMaxRank));
  }
  return check_input(call.x);
}

ks_status outputs(const Call& call, OutputQuery& query) {
  KS_TRY(check_input(call.x));
  query.formulas.add_axes(query.outputs[0], call.x, 0, call.x.tensor->ndim);
  query.outputs[1] = query.outputs[0];
  query.outputs[1].dtype = call.x.tensor->dtype;
  return query.choose_dtype(call.x.tensor->dtype);
}

ks_status workspace(const Call& call, const Choice& choice, Detail detail, std::size_t* bytes) {
  Bound bound{};
  KS_TRY(bind(call, choice.device, detail, bound));
  *bytes = bound.is_empty() ? 0 : workspace_bytes(bound, divide_on_any_device(bound, choice));
  return KS_OK;
}

ks_status launch(const Call& call, const Choice& choice, Detail detail, Workspace workspace,
                 ks_stream stream) {
  Bound bound{};
  KS_TRY(bind(call, choice.device, detail, bound));
  if (bound.is_empty()) return KS_OK;
  const Division division = divide_on_any_device(bound, choice);
  const Region* const tensors = bound.tensors;
  KS_TRY(check_workspace(workspace, workspace_bytes(bound, division),
                         {tensors + kX, tensors + kAddend, tensors + kOut, tensors + kSum,
                          &bound.weight, &bound.bias}));
  if (choice.device.error != cudaSuccess)
    return cuda_failure("finding the current device", choice.device.error);

  Params& params = bound.params;
  params.states = static_cast<char*>(workspace.data);
  const Launch launch = plan_launch(bound, division, stream);
  if (division.short_rows != 0) return run(choice, launch, Stage::kShortRows, params);
  if (!division.is_launched_twice()) return run(choice, launch, Stage::kWhole, params);
  KS_TRY(run(choice, launch, Stage::kMeasure, params));
  return run(choice, launch, Stage::kFinish, params);
}

}  // namespace ks::norms
