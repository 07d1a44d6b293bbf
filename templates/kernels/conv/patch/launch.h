// Describes a correlation to a patch kernel, and launches it.
#pragma once

#include "../../common/correlation/queue.h"
#include "search.h"

namespace ks::cv::patch {

// Gives the axis of a `View` that a side runs along.
constexpr int axis_of(int side) { return kWidth - side; }

// Gives `view` with the channels of all its groups as one axis. They came from one, so they merge.
inline View ungrouped(View view) {
  std::int64_t stride;
  view.merges({kGroup, kChannel}, stride);
  view.set(kChannel, view.extents[kGroup] * view.extents[kChannel], stride);
  view.set(kGroup, 1, 0);
  return view;
}

// Gives how many bytes of a row can move together: 16, or those of two elements, or else 2.
inline int unit_of(const View& grouped) {
  const View view = ungrouped(grouped);
  const auto moves = [&](int bytes) {
    return view.has_dense_rows() && view.is_aligned(bytes) && view.row_bytes() % bytes == 0;
  };
  return view.bits == 16 && moves(kChunkBytes) ? kChunkBytes : moves(view.bits / 4) ? 4 : 2;
}

inline WeightRows weight_rows_of(const View& w) {
  const auto has_rows = [](const View& view) {
    return view.has_dense_rows() && view.is_aligned(kChunkBytes) && view.extents[kChannel] % 8 == 0;
  };
  return has_rows(w) ? kOfChannels : has_rows(w.transposed()) ? kOfFilters : kSingleWeights;
}

// For a weight gradient, `problem` is the forward correlation with the output's gradient as `out`,
// and `c` has the filter's shape. It must have terms. `room` is the bytes that parts may take.
inline Job job_of(const Correlation& problem, bool is_gradient, std::int64_t room,
                  const Device& device) {
  // Each side has this share of the 31 bits of an offset.
  constexpr std::int64_t kMostBits = std::int64_t{8} << 29, kLongestSpan = 1 << 20;
  // Without a GPU, a call is planned for the least that any from sm_80 has.
  constexpr int kLeastSharedBytes = 99 << 10, kMostParts = 1 << 12;
  const auto longest = [&](std::int64_t stride) {
    return std::int32_t(std::clamp<std::int64_t>(kMostBits / (std::abs(stride) + 1), 1, kLongestSpan));
  };
  const View &x = problem.x, &w = problem.w, &y = problem.out;
  Job job{};
  for (int side = 0; side < kSides; ++side) {
    const int axis = axis_of(side);
    const Motion motion = side < 3 ? problem.motions[2 - side] : Motion{};
    const std::int64_t taps = side < 3 ? w.extents[axis] : 1;
    job.sides[side] = {std::int32_t(x.extents[axis]),
                       std::int32_t(y.extents[axis]),
                       std::int32_t(taps),
                       std::int32_t(y.extents[axis] > 1 ? motion.stride : 1),
                       std::int32_t(taps > 1 ? motion.dilation : 1),
                       longest(x.strides[axis]),
                       std::min(longest(y.strides[axis]), longest(is_gradient ? 0 : problem.c.strides[axis]))};
  }
  job.groups = w.extents[kGroup];
  job.channels = w.extents[kChannel];
  job.filters = w.extents[kImage];
  job.most_parts =
      is_gradient ? std::min<std::int64_t>(room / 4 / w.count(kGroup, kChannel), kMostParts) : 0;
  job.shared_bytes = std::max(device.shared_bytes, kLeastSharedBytes);
  job.multiprocessors = mm::count_multiprocessors(device);
  job.is_gradient = is_gradient;
  job.x_unit = unit_of(x);
  job.y_unit = unit_of(y);
  job.weight_rows = is_gradient ? kSingleWeights : weight_rows_of(w);
  job.y_bytes = y.bits / 8;
  return job;
}

inline Box box_of(const View& grouped, int unit, const std::int64_t* cells,
                  const std::int64_t* spacings) {
  const View view = ungrouped(grouped);
  Box box{view.data};
  box.channels = view.extents[kChannel];
  box.channel_step = view.has_dense_rows() ? view.bits / 8 : view.strides[kChannel] / 8;
  box.unit = unit;
  for (int side = 0; side < kSides; ++side) {
    box.steps[side] = view.strides[axis_of(side)] / 8;
    box.extents[side] = view.extents[axis_of(side)];
    box.cells[side] = Divisor::of(cells[side]);
    box.spacings[side] = spacings[side];
    box.cell_steps[side] = cells[side] > 1 ? box.steps[side] * spacings[side] : 0;
  }
  return box;
}

inline Filter filter_of(const View& w) {
  const auto step = [&](int axis) { return w.strides[axis] / 8; };
  return {w.data, step(kGroup), step(kImage), step(kChannel), {step(kWidth), step(kHeight), step(kDepth)}};
}

inline void describe_tensors(const Correlation& problem, const Job& job, const Layout& layout,
                             const Sizes& sizes, Params& params) {
  const std::int64_t tile[] = {layout.tile[0], layout.tile[1], layout.tile[2], layout.tile[3]},
                     ones[] = {1, 1, 1, 1};
  params.x = box_of(problem.x, job.x_unit, sizes.cells, sizes.spacings);
  params.x.count = sizes.patch_cells;
  params.x.chunks = Divisor::of(sizes.cell_chunks);
  params.x.pitch = sizes.pitch;
  params.y = box_of(problem.out, job.y_unit, tile, ones);
  params.y.count = round_up(sizes.positions, 16);
  params.y.chunks = Divisor::of(layout.octets);
  params.y.pitch = sizes.second_pitch;
  params.w = filter_of(problem.w);
  params.c = filter_of(problem.c);
  std::int64_t cell_bytes = sizes.pitch;
  for (int index = 0; index < kSides; cell_bytes *= sizes.cells[index++]) {
    const Job::Side& side = job.sides[index];
    const auto bytes = [&](std::int64_t count, std::int64_t positions) {
      return std::int32_t(count > 1 ? positions / sizes.spacings[index] * cell_bytes : 0);
    };
    params.sides[index] = {Divisor::of(ceil_div(side.outputs, tile[index])), side.stride,
                           std::int32_t(index < 3 ? problem.motions[2 - index].padding : 0),
                           bytes(tile[index], side.stride)};
    params.c_steps[index] = problem.c.strides[axis_of(index)] / 8;
    if (index == 3) continue;
    const int box = layout.box[index];
    params.axes[index] = {Divisor::of(box), Divisor::of(ceil_div(side.taps, box)), side.taps,
                          side.dilation, bytes(box, side.dilation)};
    params.has_false_terms |= job.groups > 1 || side.taps % box != 0;
  }
  // The epilogue sees one row, since the kernels find the rows of C themselves.
  params.epilogue.m = 1;
  params.epilogue.n = params.y.channels;
  params.epilogue.stores_pairs = job.y_unit > 2;
  if (problem.c.data != nullptr)
    params.epilogue.c = {problem.c.data, 0, 0, job.is_gradient ? 0 : ungrouped(problem.c).strides[kChannel] / 8};
}

inline void describe_work(const Job& job, const Layout& layout, const Sizes& sizes, Params& params) {
  params.channels = Divisor::of(job.channels);
  params.filters = Divisor::of(job.filters);
  params.tiles = sizes.tiles;
  params.columns = Divisor::of(sizes.columns);
  params.passes = Divisor::of(sizes.passes);
  params.chunks = Divisor::of(layout.chunks);
  params.terms = Divisor::of(sizes.terms);
  params.box_taps = Divisor::of(sizes.box_taps);
  params.own_channels = Divisor::of(sizes.own_channels);
  params.octets = layout.octets;
  params.parts = sizes.parts;
  params.column_warps = Divisor::of(sizes.column_warps);
  params.splits = Divisor::of(layout.splits);
  params.row_blocks = sizes.row_blocks;
  params.warp_blocks = layout.warp_blocks;
  params.steps = sizes.steps;
  params.stages = layout.stages;
  params.first_stage = sizes.first_stage;
  params.stage_bytes = sizes.stage_bytes;
  params.table = sizes.table;
  params.second = sizes.second;
  params.second_pitch = sizes.second_pitch;
  params.second_bytes = sizes.second_bytes;
  params.weight_chunks = Divisor::of(job.weight_rows == kOfFilters ? layout.octets : sizes.terms);
  params.zeros = sizes.zeros;
  params.weight_rows = job.weight_rows;
  params.keeps_weights = sizes.keeps_weights;
  params.sums_pitch = sizes.sums_pitch;
}

inline ks_status launch_blocks(const Queue& queue, std::int64_t blocks, int threads,
                               std::size_t shared_bytes, Params& params) {
  if (blocks > INT32_MAX) return fail(KS_INVALID_SHAPE, "the filter is too large; split the call");
  if (!queue.launches) return KS_OK;
  const cudaError_t error = Launch{dim3(blocks), dim3(threads), queue.stream, shared_bytes}.run(
      *queue.choice.instance, queue.choice.device, &params);
  return error == cudaSuccess ? KS_OK : cuda_failure("launching the kernel", error);
}

// Launches the weight gradient's kernel again, so that it adds the parts and runs the epilogue.
inline ks_status add_parts(const Queue& queue, const Job& job, const Layout& layout,
                           const Sizes& sizes, Params& params) {
  // Threads share a weight's parts until they fill the GPU, or each has only a few.
  constexpr int kFewestParts = 4, kMostShift = 5;
  const std::int64_t kinds = sizes.columns * sizes.passes, weights = sizes.weights(layout);
  int& shift = params.sharer_shift;
  while (shift < kMostShift && kFewestParts << shift < sizes.parts &&
         kinds * weights << shift < kMostThreads * job.multiprocessors) {
    ++shift;
  }
  params.adds_parts = true;
  return launch_blocks(queue, kinds * ceil_div(weights << shift, kMostThreads), kMostThreads, 0, params);
}

// Gives a problem without terms one position and one tap in place of its operands, which are then
// never read.
inline Correlation with_one_term(Correlation problem, bool is_gradient) {
  const View& result = is_gradient ? problem.w : problem.out;
  const std::int64_t groups = result.extents[kGroup], filters = problem.w.extents[kImage];
  View one = View::like(nullptr, 16);
  one.extents[kGroup] = groups;
  problem.x = one;
  one.extents[is_gradient ? kChannel : kImage] = filters;
  (is_gradient ? problem.out : problem.w) = one;
  std::fill_n(problem.motions, 3, Motion{});
  return problem;
}

// `epilogue` already has alpha, beta and the bias.
inline ks_status launch(Queue& queue, const Correlation& problem, const Job& job,
                        const Layout& layout, bool has_terms, const mm::Epilogue& epilogue) {
  const Sizes sizes(job, layout);
  if (sizes.tiles > mm::kMaxExtent || sizes.passes * sizes.box_taps > mm::kMaxExtent)
    return fail(KS_INVALID_SHAPE, "the convolution has over 2^31 tiles or taps; split the call");
  Params params{};
  params.epilogue = epilogue;
  params.runs_beside = queue.follows_another;
  describe_tensors(problem, job, layout, sizes, params);
  describe_work(job, layout, sizes, params);
  if (!has_terms) params.x.channels = (job.is_gradient ? params.y.extents[0] : params.axes[0].taps) = 0;
  const bool has_parts = job.is_gradient && sizes.parts > 1;
  if (has_parts)
    params.sums = reinterpret_cast<float*>(queue.reserve(4 * sizes.blocks(job) * sizes.weights(layout)));
  KS_TRY(launch_blocks(queue, sizes.blocks(job), sizes.threads, sizes.shared_bytes, params));
  return has_parts ? add_parts(queue, job, layout, sizes, params) : KS_OK;
}

// `given` is as `job_of` takes it, but may lack terms.
inline ks_status run(Queue& queue, const Correlation& given, bool is_gradient, const mm::Epilogue& epilogue) {
  if ((is_gradient ? given.w : given.out).is_empty()) return KS_OK;
  const bool has_terms = given.has_terms() && !given.out.is_empty();
  const Correlation problem = has_terms ? given : with_one_term(given, is_gradient);
  const Job job = job_of(problem, is_gradient, queue.room_for_parts(), queue.choice.device);
  const Cheapest cheapest = lay_out(job);
  queue.cycles += kLaunchCycles + cheapest.cycles;
  return launch(queue, problem, job, cheapest.layout, has_terms, epilogue);
}

}  // namespace ks::cv::patch
