// Loads patches and weights into shared memory, from tensors of any strides.
#pragma once

#include "../../common/product/gather.cuh"
#include "places.cuh"
#include "warp.cuh"

namespace ks::cv::patch {

// Calls `load` with each of this thread's cells and planes.
template <class Load>
KS_DEVICE void for_each_chunk(const Box& box, const Position& corner, int first_chunk, int planes,
                              char* to, Load load) {
  const int lanes = 1 << box.lane_shift, first_plane = threadIdx.x & (lanes - 1);
  const int first_channel = (first_chunk + first_plane) * 8;
  const char* const origin = box.data + corner.offset(box.steps) + first_channel * box.channel_step;
  to += first_plane * box.plane_bytes;
  KS_NO_UNROLL
  for (int index = threadIdx.x >> box.lane_shift; index < box.count;
       index += blockDim.x >> box.lane_shift) {
    const Cell cell(box, corner, index);
    const char* from = origin + cell.offset;
    char* own = to + index * kChunkBytes;
    int left = cell.is_inside ? box.channels - first_channel : 0;
    KS_NO_UNROLL
    for (int plane = first_plane; plane < planes; plane += lanes) {
      load(own, from, left);
      own += lanes * box.plane_bytes;
      from += lanes * 8 * box.channel_step;
      left -= lanes * 8;
    }
  }
}

// What lies outside the tensor becomes zeros.
KS_DEVICE void load_box(const Box& box, const Position& corner, int first_chunk, int planes,
                        char* to) {
  const auto each = [&](auto load) { for_each_chunk(box, corner, first_chunk, planes, to, load); };
  if (box.unit == kChunkBytes) {
    each([&](char* own, const char* from, int left) {
      mm::copy_chunk(own, left > 0 ? from : box.data, left > 0 ? kChunkBytes : 0);
    });
  } else if (box.unit == 4) {
    each([&](char* own, const char* from, int left) {
      KS_UNROLL
      for (int at = 0; at < 8; at += 2)
        mm::copy_element<4>(own + 2 * at, left > at ? from + 2 * at : box.data, left > at);
    });
  } else {
    each([&](char* own, const char* from, int left) {
      *reinterpret_cast<mm::Chunk*>(own) = mm::gather<std::uint16_t>(from, box.channel_step, left);
    });
  }
}

KS_DEVICE void load_patch(const Params& params, const Column& column, const Position& output,
                          const Pass& pass, char* to) {
  load_box(params.x, pass.first_input(params, output),
           first_chunk_of(params, column.first_octet) + pass.first_chunk, params.planes, to);
}

// Each octet gets an 8×8 matrix for each term. Its rows are filters, unless they are loaded as
// `kOfFilters`.
KS_DEVICE void load_weights(const Params& params, const Column& column, const Pass& pass,
                            char* to) {
  const int rows = column.octets * params.terms.value * 8;
  if (params.weight_rows != kSingleWeights) {
    const int row = threadIdx.x % 8, own_filter = params.weight_rows == kOfFilters ? 0 : row;
    KS_NO_UNROLL
    for (int index = threadIdx.x; index < rows; index += blockDim.x) {
      std::uint32_t octet = index / 8, tap = params.terms.split(octet);
      octet += column.first_octet;
      const int chunk = params.chunks.split(tap) + first_chunk_of(params, octet) + pass.first_chunk;
      Weight weight(params, pass, octet * 8 + own_filter, tap);
      weight.set_channel(params, chunk * 8u + row - own_filter);
      mm::copy_chunk(to + index * kChunkBytes, weight.exists ? weight.in(params.w) : params.w.data,
                     weight.exists ? kChunkBytes : 0);
    }
    return;
  }
  KS_NO_UNROLL
  for (int index = threadIdx.x; index < rows; index += blockDim.x)
    reinterpret_cast<mm::Chunk*>(to)[index] = {};
  __syncthreads();
  // Several loads are in flight before the first is stored.
  constexpr int kBatch = 4;
  KS_NO_UNROLL
  for (int first = threadIdx.x; first < column.count_weights(params);
       first += kBatch * blockDim.x) {
    std::uint16_t values[kBatch];
    int offsets[kBatch];
    KS_UNROLL
    for (int at = 0; at < kBatch; ++at) {
      int cell;
      const Weight weight = column.weight_at(params, pass, first + at * blockDim.x, cell);
      const int filter = weight.filter - column.first_octet * 8;
      const int row = (filter / 8 * params.terms.value + cell / 8) * 8 + filter % 8;
      offsets[at] = weight.exists ? row * 8 + cell % 8 : -1;
      values[at] = weight.exists ? *reinterpret_cast<const std::uint16_t*>(weight.in(params.w)) : 0;
    }
    KS_UNROLL
    for (int at = 0; at < kBatch; ++at) {
      if (offsets[at] >= 0) reinterpret_cast<std::uint16_t*>(to)[offsets[at]] = values[at];
    }
  }
}

}  // namespace ks::cv::patch
