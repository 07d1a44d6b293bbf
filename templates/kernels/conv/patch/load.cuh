// Loads patches and weights into shared memory, from tensors of any strides.
#pragma once

#include "../../common/product/gather.cuh"
#include "places.cuh"
#include "warp.cuh"

namespace ks::cv::patch {

// Calls `load` with each of this thread's chunks: where it goes, the box's origin, the cell's offset,
// the chunk's number, and how many channels the tensor has from there on.
template <class Load>
KS_DEVICE void for_each_chunk(const Box& box, const Position& corner, int first_chunk, char* to, Load load) {
  const char* const origin = box.data + corner.offset(box.steps) + first_chunk * 8 * box.channel_step;
  const int channels = box.channels - first_chunk * 8, end = box.count * box.chunks.value;
  KS_NO_UNROLL
  for (int index = threadIdx.x; index < end; index += blockDim.x) {
    std::uint32_t number = index;
    const int chunk = box.chunks.split(number);
    const Cell cell(box, corner, number);
    load(to + number * box.pitch + chunk * kChunkBytes, origin, cell.offset, chunk,
         cell.is_inside ? channels - chunk * 8 : 0);
  }
}

// What lies outside the tensor becomes zeros.
KS_DEVICE void load_box(const Box& box, const Position& corner, int first_chunk, char* to) {
  const auto each = [&](auto load) { for_each_chunk(box, corner, first_chunk, to, load); };
  if (box.unit == kChunkBytes) {
    each([&](char* own, const char* origin, int offset, int chunk, int left) {
      mm::copy_chunk(own, left > 0 ? origin + (offset + chunk * kChunkBytes) : box.data, left > 0 ? kChunkBytes : 0);
    });
  } else if (box.unit == 4) {
    each([&](char* own, const char* origin, int offset, int chunk, int left) {
      const char* const from = origin + (offset + chunk * kChunkBytes);
      KS_UNROLL
      for (int at = 0; at < 8; at += 2)
        mm::copy_element<4>(own + 2 * at, left > at ? from + 2 * at : box.data, left > at);
    });
  } else {
    each([&](char* own, const char* origin, int offset, int chunk, int left) {
      *reinterpret_cast<mm::Chunk*>(own) = mm::gather<std::uint16_t>(origin + offset + chunk * 8 * box.channel_step, box.channel_step, left);
    });
  }
}

KS_DEVICE void load_patch(const Params& params, const Column& column, const Position& output,
                          const Pass& pass, char* to) {
  load_box(params.x, pass.first_input(params, output),
           first_chunk_of(params, column.first_octet) + pass.first_chunk, to);
}

// The weights have a row for each filter, with a chunk for each term. As `kOfFilters` they have a row
// for each channel of each term instead, with a chunk for each octet.
KS_DEVICE void load_weights(const Params& params, const Column& column, const Pass& pass,
                            char* to) {
  if (params.weight_rows != kSingleWeights) {
    const bool transposes = params.weight_rows == kOfFilters;
    KS_NO_UNROLL
    for (std::uint32_t index = threadIdx.x; index < params.octets * params.terms.value * 8; index += blockDim.x) {
      std::uint32_t row = index;
      const int place = params.weight_chunks.split(row);
      const int filter = column.first_octet * 8 + (transposes ? place * 8 : row);
      std::uint32_t tap = transposes ? row / 8 : place;
      const int chunk = params.chunks.split(tap) + first_chunk_of(params, filter / 8) + pass.first_chunk;
      Weight weight(params, pass, filter, tap);
      weight.set_channel(params, chunk * 8u + (transposes ? row % 8 : 0));
      mm::copy_chunk(to + row * params.second_pitch + place * kChunkBytes,
                     weight.exists ? weight.in(params.w) : params.w.data, weight.exists ? kChunkBytes : 0);
    }
    return;
  }
  KS_NO_UNROLL
  for (int offset = threadIdx.x * kChunkBytes; offset < params.second_bytes; offset += blockDim.x * kChunkBytes)
    *reinterpret_cast<mm::Chunk*>(to + offset) = {};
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
      offsets[at] = weight.exists ? filter * params.second_pitch + cell * 2 : -1;
      values[at] = weight.exists ? *reinterpret_cast<const std::uint16_t*>(weight.in(params.w)) : 0;
    }
    KS_UNROLL
    for (int at = 0; at < kBatch; ++at) {
      if (offsets[at] >= 0) *reinterpret_cast<std::uint16_t*>(to + offsets[at]) = values[at];
    }
  }
}

}  // namespace ks::cv::patch
