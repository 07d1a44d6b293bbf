// Divides a reduction among threads and blocks.
//
// Nothing here depends on the GPU, so a call adds in the same order on every one.
#pragma once

#include "../rounding.h"
#include "bind.h"

namespace ks::reduction {

// A warp wastes no bandwidth if it reads whole cache lines, and little if it reads whole sectors.
constexpr int kLineBytes = 128;
constexpr int kSectorBytes = 32;
// About this many threads fill a large GPU. With fewer, a call uses more lanes and shorter loops.
constexpr std::int64_t kResidentThreads = 1 << 17;
// A thread does this many batches where it can, to spread the cost of combining the lanes.
constexpr std::int64_t kUsualBatches = 4;
// Up to this many batches in turn take about as long as a second launch would.
constexpr std::int64_t kSerialBatches = 8;
// More batches than this would add too many roundings to one running sum.
constexpr std::int64_t kMostBatches = 64;
// Parts are added until there are about this many blocks, so that the last wave is a short one.
constexpr std::int64_t kWantedBlocks = 1024;
// CUDA allows a grid no more along its second and third axes.
constexpr std::int64_t kMostParts = 65535;
// The kernel counts the runs, and the elements in a part of one, in 31 bits.
constexpr std::int64_t kLongestPart = 1 << 30;
// A misaligned run must have this many elements to repay the separate loads of its two ends.
constexpr std::int64_t kShortestMisalignedRun = 100;
// An output of no more bytes than this would leave a thread with half a batch of vectors.
constexpr std::int64_t kShortRunBytes = 32;
// With more single elements than this, a thread's several outputs no longer fit the L1 cache well.
// On an H200, rows of 17 f32 reach 0.45 of a copy as short runs, and over 0.6 otherwise.
constexpr std::int64_t kShortRunElements = 12;
// With fewer outputs than this, taking several in each thread would leave most of the GPU idle.
constexpr std::int64_t kManyOutputs = 1 << 15;
// Combining lanes costs about as much as a batch of single elements, so a lane needs this many.
constexpr std::int64_t kLeastElementsOfLane = 16;

struct Pass {
  Params params;
  dim3 grid;

  std::int64_t parts() const { return std::int64_t{grid.y} * grid.z; }
};

// Whether the input, and every step but along `contiguous`, is a multiple of `bytes`.
inline bool is_aligned(const Problem& problem, const Axis& contiguous, int bytes) {
  std::uint64_t bits = ew::bits_of(problem.input) | contiguous.extent * problem.input_bytes;
  for (const Axes* list : {&problem.kept, &problem.reduced}) {
    for (const Axis* axis = list->axes; axis < list->axes + list->rank; ++axis) {
      if (axis != &contiguous) bits |= axis->strides[kInput];
    }
  }
  return bits % bytes == 0;
}

// A run of less than a sector gives a thread too few loads, so the longest axis is the run instead.
// That is also done if the kernel could not count the runs.
inline void choose_run(Problem& problem) {
  Axis* const axes = problem.reduced.axes;
  if (axes[0].extent * problem.input_bytes >= kSectorBytes &&
      problem.reduced.positions() / axes[0].extent <= kLongestPart) {
    return;
  }
  Axis* const longest = axes + problem.reduced.longest();
  std::rotate(axes, longest, longest + 1);
}

inline Walk choose_walk(const Problem& problem, int column_length) {
  const Axis &across = problem.kept.axes[0], &run = problem.reduced.axes[0];
  const int bytes = problem.input_bytes;
  if (across.strides[kInput] == bytes && is_aligned(problem, across, column_length * bytes)) {
    return Walk::kColumnVectors;
  }
  const std::int64_t elements = problem.reduced.positions();
  const bool has_many_outputs = problem.kept.positions() >= kManyOutputs;
  if (run.strides[kInput] == bytes && is_aligned(problem, run, kVectorBytes)) {
    return has_many_outputs && elements * bytes <= kShortRunBytes ? Walk::kShortVectors
                                                                  : Walk::kRowVectors;
  }
  if (has_many_outputs && elements <= kShortRunElements) return Walk::kShortRuns;
  return run.strides[kInput] == bytes && run.extent >= kShortestMisalignedRun ? Walk::kRowVectors
                                                                              : Walk::kElements;
}

// A reduction in the units that the threads of one walk see.
struct Work {
  std::int64_t groups;  // A group is the outputs of one thread.
  std::int64_t loads;   // A run has this many.
  std::int64_t runs;
  int batch;

  std::int64_t batches_of_run(std::int64_t lanes) const { return ceil_div(loads, lanes * batch); }
};

// Gives the number of neighbouring threads that take neighbouring groups. `bytes` is what one
// loads.
inline std::int64_t count_near(const Problem& problem, const Work& work, int length, int bytes,
                               bool may_split) {
  const Axis &across = problem.kept.axes[0], &run = problem.reduced.axes[0];
  if (distance(across) > distance(run)) return 1;
  // A row that few threads span is taken whole, so that the block's reads are contiguous. Of a
  // longer row, a block takes four cache lines, or at least a warp's worth.
  const std::int64_t row = across.extent / length;
  const std::int64_t usual = std::clamp(4 * kLineBytes / bytes, 32, kThreads / 2);
  std::int64_t near = row <= std::min<std::int64_t>(2 * usual, kThreads / 2) ? row : usual;
  // A small problem takes narrower blocks, if that gives it enough lanes to finish in one launch.
  const std::int64_t narrowest = ceil_div(kSectorBytes, bytes), loads = work.loads * work.runs;
  if (may_split && loads > kThreads / narrowest * work.batch * kSerialBatches) return near;
  while (near >= 2 * narrowest && work.groups / near * kThreads < kResidentThreads / 4 &&
         loads > kThreads / near * work.batch) {
    near = ceil_div(near, 2);
  }
  return near;
}

// Sets the lanes and `far`. `step` is the distance in bytes from one load of a run to the next.
inline void choose_lanes(const Work& work, std::int64_t step, Params& params) {
  const std::int64_t room = kThreads / params.near.value;
  const std::int64_t to_fill_gpu = ceil_div(kResidentThreads, work.groups);
  // Lanes along a run make a warp's loads contiguous.
  const bool loads_vectors =
      params.walk == Walk::kRowVectors || params.walk == Walk::kColumnVectors;
  const std::int64_t to_coalesce =
      step == 0       ? 1
      : loads_vectors ? ceil_div(kLineBytes, step)
                      : std::min(ceil_div(kSectorBytes, step), work.loads / kLeastElementsOfLane);
  const std::int64_t batches = work.batches_of_run(1);
  const std::int64_t wanted = std::max({batches / kUsualBatches, to_fill_gpu, to_coalesce});
  std::int64_t lanes = std::clamp<std::int64_t>(std::min(wanted, batches), 1, room);
  const std::int64_t wanted_outer = std::max(work.batches_of_run(lanes) * work.runs / kUsualBatches,
                                             ceil_div(to_fill_gpu, lanes));
  std::int64_t outer_lanes = std::min({wanted_outer, work.runs, room / lanes});
  params.far = room / (lanes * outer_lanes);
  // The threads that whole groups leave over become further lanes.
  lanes = std::clamp<std::int64_t>(work.loads, 1, room / (params.far * outer_lanes));
  params.run.lanes = Divisor::of(lanes);
  params.runs.lanes = Divisor::of(outer_lanes);
}

// Sets the size of each part, and their number in the grid. A load along the run has `length`
// elements.
inline ks_status choose_parts(const Work& work, std::int64_t elements, int length, bool may_split,
                              Pass& pass) {
  Sharing &run = pass.params.run, &runs = pass.params.runs;
  const std::int64_t of_run = std::max<std::int64_t>(work.batches_of_run(run.lanes.value), 1);
  const std::int64_t turns = ceil_div(work.runs, runs.lanes.value), batches = of_run * turns;
  std::int64_t parts = 1;
  if (may_split && batches > kSerialBatches) {
    parts = std::min(ceil_div(kWantedBlocks, pass.grid.x), batches / kUsualBatches);
    parts = std::max(parts, ceil_div(batches, kMostBatches));
  }
  const std::int64_t outer_parts = std::min({parts, turns, kMostParts});
  const std::int64_t run_parts = std::min(ceil_div(parts, outer_parts), kMostParts);
  const std::int64_t per_part = ceil_div(of_run, run_parts) * run.lanes.value * work.batch * length;
  const std::int64_t runs_per_part = ceil_div(turns, outer_parts) * runs.lanes.value;
  if (std::max(per_part, work.runs) > kLongestPart) {
    return fail(KS_INVALID_SHAPE, "`x` has too many elements for each output; split the call");
  }
  const auto divide = [](Sharing& sharing, std::int64_t count, std::int64_t each) {
    const std::int64_t parts = std::max<std::int64_t>(ceil_div(count, each), 1);
    sharing.per_part = std::min(each, count);
    sharing.last_part = count - (parts - 1) * each;
    return parts;
  };
  pass.grid.y = divide(run, elements, per_part);
  pass.grid.z = divide(runs, work.runs, runs_per_part);
  return KS_OK;
}

// `problem` has fewer than 2^31 outputs, and `pass` starts zeroed.
inline ks_status plan_pass(const Problem& problem, Walk walk, int column_length, Pass& pass) {
  Params& params = pass.params;
  const Axis& run = problem.reduced.axes[0];
  const int bytes = problem.input_bytes;
  const int along =
      walk == Walk::kRowVectors || walk == Walk::kShortVectors ? kVectorBytes / bytes : 1;
  const int across = walk == Walk::kColumnVectors ? column_length : 1;
  const std::int64_t runs = run.extent > 0 ? problem.reduced.positions() / run.extent : 1;
  params.input = problem.input;
  params.output = problem.output;
  params.outputs = problem.kept.positions();
  params.run_stride = {run.strides[kInput], run.strides[kOther]};
  params.walk = walk;
  params.output_bytes = problem.output_bytes;
  params.divisor = problem.divisor;

  const Work work{params.outputs / across, ceil_div(run.extent, along), runs,
                  batch_length(walk, bytes)};
  const bool may_split = walk != Walk::kStates;
  if (walk == Walk::kShortRuns || walk == Walk::kShortVectors) {
    params.near = params.run.lanes = params.runs.lanes = Divisor::of(1);
    params.far = kThreads;
    params.block_outputs = kThreads * short_run_outputs(along * bytes);
  } else {
    params.near = Divisor::of(count_near(problem, work, across, across * bytes, may_split));
    choose_lanes(work, std::abs(run.strides[kInput]) * along, params);
    params.block_outputs = params.near.value * params.far * across;
  }
  pass.grid.x = ceil_div(params.outputs, params.block_outputs);
  KS_TRY(choose_parts(work, run.extent, along, may_split, pass));

  params.part_stride = {params.run.per_part * run.strides[kInput],
                        params.run.per_part * run.strides[kOther]};
  params.element_step = params.run.lanes.value * run.strides[kInput];
  params.step = params.element_step * along;
  params.kept = problem.kept.locator();
  params.outer = problem.reduced.locator(1);
  return KS_OK;
}

// The problem of reducing the states that `first` writes to `states`.
inline Problem of_parts(Problem problem, const Pass& first, const char* states, int state_bytes) {
  problem.input = states;
  problem.input_bytes = state_bytes;
  std::int64_t stride = state_bytes;
  for (int axis = 0; axis < problem.kept.rank; ++axis) {
    problem.kept.axes[axis].strides[kInput] = stride;
    stride *= problem.kept.axes[axis].extent;
  }
  problem.reduced = {1, {{first.parts(), {stride, 0}}}};
  return problem;
}

}  // namespace ks::reduction
