// The threads that feed a Hopper block's rings. Each waits for one ring at a time, so none can hold
// up a load that another stage needs first.
#pragma once

#include "cursor.cuh"

namespace ks::chaining {

template <class Config>
struct Loads {
  // A piece of B2 is loaded in boxes whose rows have this many bytes.
  static constexpr int kSecondRowBytes =
      Config::kPieceBytes < mm::kSliceBytes ? Config::kPieceBytes : mm::kSliceBytes;
  static constexpr int kSecondSlices = Config::kPieceBytes / kSecondRowBytes;

  // Calls `work` with every `step`th of the block's tiles from the `first`, until it gives false.
  // They all have the same columns, so that the block can keep B2.
  template <class Work>
  static KS_DEVICE void for_each_tile(const Params& params, Work work, int first = 0,
                                      int step = 1) {
    KS_NO_UNROLL
    for (std::uint32_t index = blockIdx.x + first * gridDim.x;
         index < params.tiles * params.across.value; index += step * gridDim.x) {
      if (!work(Place::of(params, index, params.sharers * kGroupRows, Config::kN))) return;
    }
  }

  static KS_DEVICE int slice_bytes(const Params& params) {
    return mm::kSliceBytes >> params.first.has_halves;
  }

  // Calls `load(channel, reach, tap)` for each slice of the first product. Counters take the place
  // of divisions, for which one thread would be too slow.
  template <class Load>
  static KS_DEVICE void for_each_slice(const Params& params, Load load) {
    const cv::Params& first = params.first;
    const cv::Axis(&axes)[3] = first.window.axes;
    std::uint32_t w = 0, h = 0, d = 0;
    KS_NO_UNROLL
    for (int slice = 0, channel = 0; slice < first.slices; ++slice) {
      load(channel,
           cv::Point{
               {int(w) * axes[0].dilation, int(h) * axes[1].dilation, int(d) * axes[2].dilation}},
           first.first_tap + int(w) * first.tap_steps[0] + int(h) * first.tap_steps[1] +
               int(d) * first.tap_steps[2]);
      if ((channel += slice_bytes(params)) < first.k_bytes) continue;
      channel = 0;
      if (++w == axes[0].taps.value) w = 0, ++h;
      if (h == axes[1].taps.value) h = 0, ++d;
    }
  }

  // Every tiled map has the axes of a filter's.
  static KS_DEVICE void load_box(const mm::TensorMap& map, const mm::Operand& operand, int batch,
                                 int channel, int row, int tap, int plane, int address,
                                 std::uint64_t* barrier) {
    const auto hint = static_cast<std::uint64_t>(cute::TMA::CacheHintSm90::EVICT_NORMAL);
    cute::SM90_TMA_LOAD_5D::copy(&map, barrier, hint, shared_at(address), channel, row, tap,
                                 operand.batch_stride != 0 ? batch : 0, plane);
  }

  // One thread takes longer to start a small slice's load than the block takes to multiply it, so
  // several share A's stages. Each stage always has the same one, which cannot mistake its lap.
  static KS_DEVICE void load_inputs(const Params& params, int start, int loader, int loaders) {
    const cv::Params& first = params.first;
    Cursor<kInputs> cursor(params, start);
    for_each_tile(params, [&](Place place) KS_ALWAYS_INLINE {
      std::uint32_t image = place.row;
      const cv::Point corner = first.window.corner(image);
      KS_NO_UNROLL
      for (int piece = 0; piece < (params.holds_inputs ? 1 : params.pieces); ++piece) {
        for_each_slice(params, [&](int channel, cv::Point reach, int) KS_ALWAYS_INLINE {
          if ((cursor.stage & (loaders - 1)) != loader) return cursor.advance();
          auto* const barrier =
              cursor.claim(Config::kPlanes * cursor.ring.box_rows * slice_bytes(params));
          KS_UNROLL
          for (int plane = 0; plane < Config::kPlanes; ++plane) {
            const int address = cursor.address() + plane * cursor.ring.stage_bytes / 2;
            if (params.has_taps) {
              cv::load_inputs(first, channel, corner, image + plane * first.images_per_plane, reach,
                              shared_at(address), barrier);
            } else {
              load_box(first.a_maps[0], first.a, place.batch, channel, place.row, 0, plane, address,
                       barrier);
            }
          }
          cursor.advance();
        });
      }
      return !cursor.is_kept();
    });
  }

  // A stage has B1 and then B3, or else the two planes of an i16.
  static KS_DEVICE void load_first_weights(const Params& params, int start) {
    constexpr int kBoxes = Config::kBranches * Config::kPlanes;
    Cursor<kFirstWeights> cursor(params, start);
    for_each_tile(params, [&](Place place) KS_ALWAYS_INLINE {
      KS_NO_UNROLL
      for (int piece = 0; piece < params.pieces; ++piece) {
        for_each_slice(params, [&](int channel, cv::Point, int tap) KS_ALWAYS_INLINE {
          auto* const barrier = cursor.claim(kBoxes * cursor.ring.box_rows * slice_bytes(params));
          KS_UNROLL
          for (int box = 0; box < kBoxes; ++box) {
            const int branch = box % Config::kBranches;
            load_box(params.first.b_maps[branch], branch == 0 ? params.first.b : params.b3,
                     place.batch, channel, piece * Config::kPiece, tap, box / Config::kBranches,
                     cursor.address() + box * Config::kPiece * slice_bytes(params), barrier);
          }
          cursor.advance();
        });
      }
      return !cursor.is_kept();
    });
  }

  static KS_DEVICE void load_second_weights(const Params& params, int start) {
    constexpr int kBoxes = Config::kPlanes * kSecondSlices;
    Cursor<kSecondWeights> cursor(params, start);
    for_each_tile(params, [&](Place place) KS_ALWAYS_INLINE {
      KS_NO_UNROLL
      for (int piece = 0; piece < params.pieces; ++piece, cursor.advance()) {
        auto* const barrier = cursor.claim(kBoxes * cursor.ring.box_rows * kSecondRowBytes);
        KS_UNROLL
        for (int box = 0; box < kBoxes; ++box) {
          load_box(params.second.b_maps[0], params.second.b, place.batch,
                   piece * Config::kPieceBytes + box % kSecondSlices * kSecondRowBytes,
                   place.column, 0, box / kSecondSlices,
                   cursor.address() + box * params.second.width * kSecondRowBytes, barrier);
        }
      }
      return !cursor.is_kept();
    });
  }

  // One thread of each of four warps calls this. Those that load only kept weights then help with
  // A.
  static KS_DEVICE void run(const Params& params, int start, int warp) {
    if (warp == kFirstWeights) load_first_weights(params, start);
    if (warp == kSecondWeights) load_second_weights(params, start);
    const int loaders =
        params.rings[kFirstWeights].is_kept & params.rings[kSecondWeights].is_kept ? 4 : 2;
    const int loader = (warp + 1) % 4;
    if (loader < loaders) load_inputs(params, start, loader, loaders);
  }
};

}  // namespace ks::chaining
