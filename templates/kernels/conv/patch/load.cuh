// Loads patches and weights into shared memory, from tensors of any strides.
#pragma once

#include "../../common/product/epilogue.cuh"
#include "../../common/product/gather.cuh"
#include "places.cuh"
#include "warp.cuh"

namespace ks::cv::patch {

// Gives the thread's index as a value that the compiler cannot know. What follows from it would
// otherwise be worked out before a block's first turn, and push the sums out of the registers.
KS_DEVICE int own_thread() {
  int thread = threadIdx.x;
  mm::hide_from_optimizer(thread);
  return thread;
}

// Loads a box that starts at `corner`, from where the tensor has `channels` more. Each thread keeps
// to one of a cell's chunks. What lies outside the tensor becomes zeros.
KS_DEVICE void load_box(const Box& box, const Bounds bounds, const char* corner, int channels,
                        char* to) {
  std::uint32_t first = own_thread();
  const int chunk = box.chunks.split(first);
  const char* const origin = corner + chunk * 8 * box.channel_step;
  channels -= chunk * 8;
  to += chunk * kChunkBytes;
  // Calls `load` with where a chunk goes, where it lies, and how many channels follow from there.
  const auto with_cell = [&](int index, auto load) {
    const Cell cell = Cell::at(box, index);
    return load(to + index * box.pitch, origin + cell.offset, bounds.has(cell) ? channels : 0);
  };
  int index = int(first) < box.together ? first : box.count;
  if (box.unit == kChunkBytes) {
    KS_UNROLL_BY(2)
    for (; index < box.count; index += box.together) {
      with_cell(index, [&](char* own, const char* from, int left) {
        mm::copy_chunk(own, left > 0 ? from : box.data, left > 0 ? kChunkBytes : 0);
      });
    }
  } else if (box.unit > 2) {
    KS_NO_UNROLL
    for (; index < box.count; index += box.together) {
      with_cell(index, [&](char* own, const char* from, int left) {
        KS_UNROLL
        for (int at = 0; at < 8; at += 2) {
          const char* const word = left > at ? from + 2 * at : box.data;
          if (box.unit == 4) mm::copy_element<4>(own + 2 * at, word, left > at);
          if (box.unit == 8 && at % 4 == 0) mm::copy_element<8>(own + 2 * at, word, left > at);
        }
      });
    }
  } else if (box.channels <= 3) {
    // A network's first layer waits for each of these loads, so several cells go together.
    constexpr int kBatch = 4;
    KS_NO_UNROLL
    for (; index < box.count; index += kBatch * box.together) {
      mm::Chunk chunks[kBatch];
      KS_UNROLL
      for (int at = 0; at < kBatch; ++at) {
        chunks[at] = with_cell(min(index + at * box.together, box.count - 1),
                               [&](char*, const char* from, int left) {
                                 return mm::gather<std::uint16_t, 3>(from, box.channel_step, left);
                               });
      }
      KS_UNROLL
      for (int at = 0; at < kBatch; ++at) {
        const int own = index + at * box.together;
        if (own < box.count) *reinterpret_cast<mm::Chunk*>(to + own * box.pitch) = chunks[at];
      }
    }
  } else {
    KS_NO_UNROLL
    for (; index < box.count; index += box.together) {
      with_cell(index, [&](char* own, const char* from, int left) {
        *reinterpret_cast<mm::Chunk*>(own) =
            mm::gather<std::uint16_t>(from, box.channel_step, left);
      });
    }
  }
}

// The weights have a row for each filter, with a chunk for each term. As `kOfFilters` they have a
// row for each channel of each term instead, with a chunk for each octet.
KS_DEVICE void load_weights(const Params& params, const Column& column, const Pass& pass,
                            char* to) {
  if (params.weight_rows != kSingleWeights) {
    const bool transposes = params.weight_rows == kOfFilters;
    KS_NO_UNROLL
    for (std::uint32_t index = own_thread(); index < params.octets * params.terms.value * 8;
         index += blockDim.x) {
      std::uint32_t row = index;
      const int place = params.weight_chunks.split(row);
      const int filter = column.first_octet * 8 + (transposes ? place * 8 : row);
      std::uint32_t tap = transposes ? row / 8 : place;
      const int chunk =
          params.chunks.split(tap) + first_chunk_of(params, filter / 8) + pass.first_chunk;
      Weight weight(params, pass, filter, tap);
      weight.set_channel(params, chunk * 8u + (transposes ? row % 8 : 0));
      mm::copy_chunk(to + row * params.second_pitch + place * kChunkBytes,
                     weight.exists ? weight.in(params.w) : params.w.data,
                     weight.exists ? kChunkBytes : 0);
    }
    return;
  }
  KS_NO_UNROLL
  for (int offset = own_thread() * kChunkBytes; offset < params.second_bytes;
       offset += blockDim.x * kChunkBytes)
    *reinterpret_cast<mm::Chunk*>(to + offset) = {};
  __syncthreads();
  // Several loads are in flight before the first is stored.
  constexpr int kBatch = 4;
  KS_NO_UNROLL
  for (int first = own_thread(); first < column.count_weights(params);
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
