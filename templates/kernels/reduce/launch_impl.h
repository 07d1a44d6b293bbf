// The definitions behind launch.h. One object of a library includes this.
#pragma once

#include "../early_start.h"
#include "launch.h"
#include "plan.h"

namespace ks::reduction {
namespace {

// The kernel counts outputs in 31 bits, and a block may reach past the last.
constexpr std::int64_t kMostOutputs = 1 << 30;

// Calls `use(piece, pass)` for pieces of the outputs that are small enough for one launch each.
template <class Use>
ks_status for_each_piece(Problem problem, Detail detail, Use& use) {
  while (problem.kept.positions() > kMostOutputs) {
    Axis& longest = problem.kept.axes[problem.kept.longest()];
    // A power of two keeps both pieces as aligned as the whole.
    const std::int64_t whole = longest.extent;
    const std::int64_t taken = longest.extent = std::int64_t{1}
                                                << (63 - __builtin_clzll(whole - 1));
    KS_TRY(for_each_piece(problem, detail, use));
    if (problem.input != nullptr) problem.input += taken * longest.strides[kInput];
    problem.output += taken * longest.strides[kOther];
    longest.extent = whole - taken;
  }
  choose_run(problem);
  const int column_length = column_vector_length(problem.input_bytes, detail.state_bytes);
  Pass pass{};
  KS_TRY(plan_pass(problem, choose_walk(problem, column_length), column_length, pass));
  return use(problem, pass);
}

// The pieces run in turn, so they share one workspace.
ks_status measure(const Problem& problem, Detail detail, std::size_t* bytes) {
  *bytes = 0;
  auto note = [&](const Problem&, const Pass& pass) {
    const std::size_t states = pass.parts() > 1 ? pass.parts() * pass.params.outputs : 0;
    *bytes = std::max(*bytes, states * detail.state_bytes);
    return KS_OK;
  };
  return problem.output == nullptr ? KS_OK : for_each_piece(problem, detail, note);
}

ks_status run(const Choice& choice, Pass& pass, ks_stream stream) {
  pass.params.lets_next_start = leaves_room_for_next(pass.grid);
  const cudaError_t error =
      Launch{pass.grid, kThreads, stream}.run(*choice.instance, choice.device, &pass.params);
  return error == cudaSuccess ? KS_OK : cuda_failure("launching the kernel", error);
}

}  // namespace

ks_status check_call(const Call& call) {
  KS_TRY(check_description(call.out, kMaxRank));
  if (call.correction.tensor != nullptr) KS_TRY(check_description(call.correction, kMaxRank));
  return check_description(call.x, kMaxRank);
}

ks_status outputs(const Call& call, OutputQuery& query) {
  unsigned mask;
  KS_TRY(check_description(call.x, kMaxRank));
  KS_TRY(reduced_axes(call, &mask));
  if (const std::size_t route = query.find_route(call.x.tensor->dtype);
      route < query.table->route_count) {
    KS_TRY(check_elements(call, mask, static_cast<const Detail*>(query.details)[route]));
  }
  reduced_shape(call, mask, query.formulas, query.outputs[0]);
  return query.choose_dtype(call.x.tensor->dtype);
}

ks_status workspace(const Call& call, const Choice& choice, Detail detail, std::size_t* bytes) {
  Region out{}, x{};
  Problem problem{};
  KS_TRY(bind(call, choice.device, detail, out, x, problem));
  return measure(problem, detail, bytes);
}

ks_status launch(const Call& call, const Choice& choice, Detail detail, Workspace workspace,
                 ks_stream stream) {
  Region out{}, x{};
  Problem problem{};
  std::size_t needed;
  KS_TRY(bind(call, choice.device, detail, out, x, problem));
  if (out.data == nullptr) return KS_OK;
  KS_TRY(measure(problem, detail, &needed));
  KS_TRY(check_workspace(workspace, needed, {&out, &x}));
  if (choice.device.error != cudaSuccess) {
    return cuda_failure("finding the current device", choice.device.error);
  }
  auto launch_piece = [&](const Problem& piece, Pass& first) {
    if (first.parts() == 1) return run(choice, first, stream);
    first.params.states = static_cast<char*>(workspace.data);
    const Problem parts = of_parts(piece, first, first.params.states, detail.state_bytes);
    Pass second{};
    KS_TRY(plan_pass(parts, Walk::kStates, 1, second));
    KS_TRY(run(choice, first, stream));
    return run(choice, second, stream);
  };
  return for_each_piece(problem, detail, launch_piece);
}

void note_sizes(const Call& call, Sizes& sizes) {
  sizes.shape("shape", call.x.tensor);
  if (call.axes != nullptr) sizes.list("axes", call.axes->axes, call.axes->count);
}

}  // namespace ks::reduction
