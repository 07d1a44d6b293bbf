// Describes a correlation to the search for a layout, and to a patch kernel.
#pragma once

#include "../../common/correlation/queue.h"
#include "layout.h"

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

// Gives how many bytes of a row can move together: 16 or 8 for 16-bit elements. Otherwise it
// gives 4 if pairs of elements can, and else 2.
inline int unit_of(const View& grouped) {
  const View view = ungrouped(grouped);
  const auto moves = [&](int bytes) {
    return view.has_dense_rows() && view.is_aligned(bytes) && view.row_bytes() % bytes == 0;
  };
  for (const int bytes : {kChunkBytes, 8}) {
    if (view.bits == 16 && moves(bytes)) return bytes;
  }
  return moves(view.bits / 4) ? 4 : 2;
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
  constexpr std::int64_t kMostBits = std::int64_t{8} << 29;
  // Without a GPU, a call is planned for the least that any from sm_80 has.
  constexpr int kLeastSharedBytes = 99 << 10, kMostParts = 1 << 12;
  const auto longest = [&](std::int64_t stride) {
    return std::int32_t(
        std::clamp<std::int64_t>(kMostBits / (std::abs(stride) + 1), 1, kLongestSpan));
  };
  const View &x = problem.x, &w = problem.w, &y = problem.out;
  Job job{};
  for (int side = 0; side < kSides; ++side) {
    const int axis = axis_of(side);
    const Motion motion = side < 3 ? problem.motions[2 - side] : Motion{};
    const std::int64_t taps = side < 3 ? w.extents[axis] : 1;
    job.sides[side] = {
        std::int32_t(x.extents[axis]),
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
    box.spacings[side] = Divisor::of(cells[side] > 1 ? spacings[side] : 1);
    // A field must also hold the number of cells itself.
    box.shifts[side + 1] = box.shifts[side] + 33 - __builtin_clz(cells[side]);
    box.guards |= 1u << (box.shifts[side + 1] - 1);
    box.cell_steps[side] = cells[side] > 1 ? box.steps[side] * spacings[side] : 0;
  }
  return box;
}

inline Filter filter_of(const View& w) {
  const auto step = [&](int axis) { return w.strides[axis] / 8; };
  return {w.data,
          step(kGroup),
          step(kImage),
          step(kChannel),
          {step(kWidth), step(kHeight), step(kDepth)}};
}

inline void describe_epilogue(const Correlation& problem, const Job& job, Params& params) {
  for (int side = 0; side < kSides; ++side)
    params.c_steps[side] = problem.c.strides[axis_of(side)] / 8;
  // The epilogue sees one row, since the kernels find the rows of C themselves.
  params.epilogue.m = 1;
  params.epilogue.n = params.y.channels;
  params.epilogue.stores_pairs = job.y_unit > 2;
  if (problem.c.data != nullptr)
    params.epilogue.c = {problem.c.data, 0, 0,
                         job.is_gradient ? 0 : ungrouped(problem.c).strides[kChannel] / 8};
}

inline void describe_tensors(const Correlation& problem, const Job& job, const Layout& layout,
                             const Sizes& sizes, Params& params) {
  const std::int64_t tile[] = {layout.tile[0], layout.tile[1], layout.tile[2], layout.tile[3]},
                     ones[] = {1, 1, 1, 1};
  params.x = box_of(problem.x, job.x_unit, sizes.cells, sizes.spacings);
  params.x.count = sizes.patch_cells;
  params.x.chunks = Divisor::of(sizes.cell_chunks);
  params.x.pitch = sizes.pitch;
  params.x.table = sizes.x_table;
  params.x.together = sizes.threads / sizes.cell_chunks;
  params.y = box_of(problem.out, job.y_unit, tile, ones);
  params.y.count = round_up(sizes.positions, 16);
  params.y.chunks = Divisor::of(layout.octets);
  params.y.pitch = sizes.second_pitch;
  params.y.table = sizes.y_table;
  params.y.together = sizes.threads / layout.octets;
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
    if (index == 3) continue;
    const int box = layout.box[index];
    params.axes[index] = {Divisor::of(box), Divisor::of(ceil_div(side.taps, box)), side.taps,
                          side.dilation, bytes(box, side.dilation)};
    params.has_false_terms |= job.groups > 1 || side.taps % box != 0;
  }
  describe_epilogue(problem, job, params);
}

inline void describe_work(const Job& job, const Layout& layout, const Sizes& sizes,
                          Params& params) {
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
  params.parts = Divisor::of(sizes.parts);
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

}  // namespace ks::cv::patch
