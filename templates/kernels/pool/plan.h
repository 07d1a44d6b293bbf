// Checks a call's tensors, and gives each thread its output. The numbers were tuned on Hopper.
#pragma once

#include "../rounding.h"
#include "geometry.h"

namespace ks::pooling {

constexpr std::int64_t kMostThreads = (std::int64_t{1} << 31) - kThreads;

// This starts zeroed, and keeps no `images` if there is nothing to do.
struct Plan {
  Params params;
  std::int64_t images, threads_per_image;
};

// Gives a tensor all five axes, and says whether its channels are whole, aligned vectors.
inline bool spread_axes(const Region& region, std::int64_t (&extents)[kAxes],
                        std::int64_t (&strides)[kAxes]) {
  std::fill_n(extents, kAxes, 1);
  std::uint64_t bits = ew::bits_of(region.data) | region.extents[region.rank - 1] * region.size;
  for (int own = 0; own < region.rank; ++own) {
    const int axis = own == 0 ? kImage : own + kAxes - region.rank;
    extents[axis] = region.extents[own];
    strides[axis] = region.strides[own];
    bits |= axis == kChannel ? 0 : strides[axis];
  }
  return bits % ew::kChunkBytes == 0 && strides[kChannel] == region.size;
}

template <class Tile>
void cut_into_tiles(int strip_length, Params& params) {
  const auto& [depth, height, width] = params.motions;
  params.strip_length = strip_length;
  params.tiles_across = Divisor::of(ceil_div(width.window + strip_length - 1, Tile::kColumns));
  params.tiles_down = Divisor::of(ceil_div(height.window, Tile::kRows));
  params.tiles = params.tiles_across.value * params.tiles_down.value * depth.window;
}

inline void cut_strips_into_tiles(Params& params) {
  cut_into_tiles<TallTile>(kStripLength, params);
  const std::uint32_t tall_tiles = params.tiles;
  cut_into_tiles<SquareTile>(kStripLength, params);
  params.has_tall_tiles = tall_tiles < params.tiles;
  if (params.has_tall_tiles) cut_into_tiles<TallTile>(kStripLength, params);
}

// `extents` are the output's, with the channels in vectors.
inline ks_status arrange_threads(const std::int64_t (&extents)[kAxes], int multiprocessors,
                                 Plan& plan) {
  // A warp's loads then still take whole cache lines.
  constexpr std::int64_t kLineVectors = 8, kBandRows = 4;
  // With fewer threads than this on each multiprocessor, they share windows.
  constexpr int kBusyThreads = 1024;
  Params& params = plan.params;
  const auto& [depth, height, width] = params.motions;
  if (double(depth.window) * height.window * width.window > kMostExtent)
    return fail(KS_INVALID_SHAPE, "`window` has over 2^29 positions");
  cut_into_tiles<SquareTile>(1, params);
  for (int axis = 0; axis < 3; ++axis) {
    const Motion& motion = params.motions[axis];
    params.tap_steps[axis] = std::uint64_t(params.x_strides[kDepth + axis]) * motion.dilation;
  }

  const std::int64_t vectors = extents[kChannel];
  const double outputs =
      double(extents[kImage]) * extents[kDepth] * extents[kHeight] * extents[kWidth] * vectors;
  std::int64_t sharers = 1;
  while (sharers < std::min<std::int64_t>(params.tiles, kThreads) &&
         outputs * sharers < multiprocessors * kBusyThreads)
    sharers *= 2;
  if (params.has_vectors && sharers == 1 && width.stride == 1 && width.window > 1 &&
      width.dilation == 1 && extents[kWidth] > 1)
    cut_strips_into_tiles(params);
  const bool rows_overlap = height.stride < height.window && height.dilation == 1;
  const std::int64_t band_rows =
      rows_overlap && sharers == 1
          ? ceil_div(extents[kHeight], ceil_div(extents[kHeight], kBandRows))
          : 1;
  std::int64_t near = band_rows > 1 && vectors % kLineVectors == 0 ? kLineVectors : vectors;
  if (sharers > 1) {
    // Four neighbouring vectors are worth more than further sharers.
    sharers = std::min<std::int64_t>(sharers, kThreads / (vectors > 2 ? 4 : vectors));
    for (near = kThreads / sharers; near / 2 >= vectors;) near /= 2;
  }
  const std::int64_t counts[] = {near,
                                 sharers,
                                 band_rows,
                                 ceil_div(extents[kWidth], params.strip_length),
                                 ceil_div(vectors, near),
                                 ceil_div(extents[kHeight], band_rows),
                                 extents[kDepth]};
  Divisor* const divisors[] = {&params.near_vectors, &params.sharers,     &params.band_rows,
                               &params.strips,       &params.far_vectors, &params.bands,
                               &params.depths};
  plan.threads_per_image = 1;
  for (std::size_t at = 0; at < std::size(counts); ++at) {
    if (counts[at] > kMostThreads || (plan.threads_per_image *= counts[at]) > kMostThreads)
      return fail(KS_INVALID_SHAPE, "an image of `out` is too large; keep it to 2^30 elements");
    *divisors[at] = Divisor::of(counts[at]);
  }
  params.vectors = vectors;
  params.rows = extents[kHeight];
  params.width = extents[kWidth];
  plan.images = extents[kImage];
  return KS_OK;
}

inline ks_status plan_call(const Call& call, const Device& device, Detail detail, Plan& plan) {
  Params& params = plan.params;
  Formulas none;
  ks_output shape{};
  KS_TRY(pooled_shape(call, none, params.motions, shape));
  for (const Motion& motion : params.motions) {
    if (detail.is_average && motion.dilation != 1)
      return fail(KS_INVALID_ARGUMENT, "only max takes a `dilation`; leave it out");
  }
  KS_TRY(check_dtype(call.out, call.x.tensor->dtype));
  KS_TRY(
      check_shape(call.out, shape, "the batch of `x`, the places of the window, and the channels"));
  Region out{}, x{};
  KS_TRY(bind_region(call.out, device, out));
  KS_TRY(bind_region(call.x, device, x));
  KS_TRY(check_apart(out, {&x}));
  if (out.data == nullptr) return KS_OK;

  params.x = x.data;
  params.out = out.data;
  std::int64_t extents[kAxes];
  params.has_vectors = spread_axes(x, extents, params.x_strides);
  params.has_vectors &= spread_axes(out, extents, params.out_strides);
  if (params.has_vectors) {
    extents[kChannel] /= ew::kChunkBytes / x.size;
    params.x_strides[kChannel] = params.out_strides[kChannel] = ew::kChunkBytes;
  }
  return arrange_threads(extents, device.multiprocessors, plan);
}

}  // namespace ks::pooling
