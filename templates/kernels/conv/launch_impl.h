// The definitions behind launch.h. One object of a library includes this.
#pragma once

#include "launch.h"
#include "pack.h"
#include "run.h"
#include "select.h"

namespace ks::cv {
namespace {

__thread std::int32_t forced_tile;

struct Bound {
  Problem problem{};
  mm::Epilogue epilogue{};

  ks_status bind(const Call& call, const Device& device, const mm::Detail& detail) {
    KS_TRY(bind_operands(call, device, problem));
    return bind_epilogue(call, detail.value, device, problem, epilogue);
  }

  ks_status operator()(Queue& queue) const {
    for (std::int64_t phase = 0; phase < count_phases(problem); ++phase) {
      KS_TRY(correlate(queue, correlation_of(problem, phase), epilogue));
    }
    return KS_OK;
  }
};

}  // namespace

ks_status select(const Table& table, const mm::Detail* details, Call& call, std::int64_t* keys) {
  if (call.direction == kDataGradient) call.a.name = "dy";
  if (call.direction == kWeightGradient) call.b.name = "dy";
  KS_TRY(check_call(call));
  const Device device = current_device();
  Problem problem{};
  KS_TRY(bind_operands(call, device, problem));
  return choose_keys(table, details, call, problem, device, forced_tile, keys);
}

ks_status force_tile(std::int32_t code) {
  forced_tile = code;
  return KS_OK;
}

ks_status workspace(const Call& call, const Choice& choice, const mm::Detail& detail,
                    std::size_t* bytes) {
  Bound bound;
  KS_TRY(bound.bind(call, choice.device, detail));
  return measure(choice, detail, bound, bytes);
}

ks_status launch(const Call& call, const Choice& choice, const mm::Detail& detail,
                 const Instance* copier, Workspace workspace, ks_stream stream) {
  Bound bound;
  KS_TRY(bound.bind(call, choice.device, detail));
  return run(choice, detail, bound.problem, bound, copier, workspace, stream);
}

ks_status pack(const Instance* copier, Argument out, Argument x, ks_stream stream) {
  return pack_tensor(copier, out, x, 2, stream);
}

}  // namespace ks::cv
