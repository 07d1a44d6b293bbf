// The definitions behind common/correlation/launch.h. One object of a library includes this.
#pragma once

#include "../common/correlation/pack.h"
#include "../common/correlation/run.h"
#include "select.h"

namespace ks::cv {
namespace {

__thread std::int32_t forced_tile;

ks_status bind(const Call& call, const Device& device, const mm::Detail& detail, Work& work) {
  KS_TRY(bind_operands(call, device, work.problem));
  return bind_epilogue(call, detail.value, device, work.problem, work.epilogue);
}

}  // namespace

ks_status select(const Table& table, const mm::Detail* details, Call& call, std::int64_t* keys,
                 bool is_stage) {
  KS_TRY(check_call(call, true));
  const Device device = current_device();
  Work work;
  KS_TRY(bind_operands(call, device, work.problem));
  return choose_keys(table, details, call, work, device, is_stage ? 0 : forced_tile, keys);
}

ks_status outputs(Call& call, OutputQuery& query) {
  // Several shapes of a gradient can fit the same inputs, so the caller's `out` must say which.
  const bool is_gradient = call.direction != kForward;
  if (call.out.tensor == nullptr &&
      mm::is_one_of(call.direction, {kDataGradient, kWeightGradient})) {
    return fail(KS_INVALID_ARGUMENT, "`out` is null, but for a gradient it must give the shape");
  }
  KS_TRY(check_call(call, is_gradient));
  KS_TRY(is_gradient ? check_shapes(call) : forward_shape(call, query.formulas, query.outputs[0]));
  const int rank = call.a.tensor->ndim;
  if (is_gradient) query.formulas.add_axes(query.outputs[0], call.out, 0, rank);
  const ks_dtype a = call.a.tensor->dtype, b = is_split(call) ? KS_I16 : call.b.tensor->dtype;
  std::int64_t asked[] = {call.op, call.activation, a, b, 0, call.direction, rank - 2};
  const ks_status status =
      mm::choose_output("a convolution", call, asked, std::size(asked), {}, query);
  if (status == KS_NOT_BUILT) KS_TRY(check_gradient_dtype(call));
  return status;
}

ks_status force_tile(std::int32_t code) {
  forced_tile = code;
  return KS_OK;
}

ks_status workspace(const Call& call, const Choice& choice, const mm::Detail& detail,
                    std::size_t* bytes, double* cycles) {
  Work work;
  KS_TRY(bind(call, choice.device, detail, work));
  return measure(planning_queue(choice, detail), work, bytes, cycles);
}

ks_status launch(const Call& call, const Choice& choice, const mm::Detail& detail,
                 const Instance* copier, Workspace workspace, ks_stream stream) {
  Work work;
  KS_TRY(bind(call, choice.device, detail, work));
  return run(choice, detail, work.problem, work, copier, workspace, stream);
}

void note_sizes(const Call& call, Sizes& sizes) { note_geometry(call, sizes); }

ks_status pack(const Instance* copier, Argument out, Argument x, ks_stream stream) {
  return pack_tensor(copier, out, x, 2, stream);
}

}  // namespace ks::cv
