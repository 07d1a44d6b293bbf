// Moves the vectors of one row of a tensor, whatever its stride and alignment.
#pragma once

#include "../common/elements/widening.cuh"
#include "instructions.cuh"
#include "params.h"

namespace ks::norms {

// A vector starts at `column`, which is negative for a row's first if the row has a head.
struct Span {
  int column, length;

  template <int Length>
  KS_DEVICE bool is_whole() const {
    return column >= 0 && column + Length <= length;
  }
  KS_DEVICE bool has(int at) const { return unsigned(column + at) < unsigned(length); }
};

template <class T, int Length>
struct Vectors {
  using Chunk = ew::Chunk<sizeof(T), Length>;
  using Element = typename Chunk::Element;

  char* data;
  std::int64_t step;
  bool is_aligned;  // A whole vector can move in one instruction.

  KS_DEVICE Vectors(Line line, std::int64_t offset, int head)
      : data(line.data + offset),
        step(line.step),
        is_aligned(step == sizeof(T) &&
                   (ew::bits_of(data) - head * sizeof(T)) % Chunk::kBytes == 0) {}

  KS_DEVICE char* wide_address(Span span) const {
    return data + std::int64_t{span.column} * std::int64_t{sizeof(T)};
  }

  // A column beyond the row repeats the nearest one within it.
  KS_DEVICE Chunk load_elements(Span span) const {
    Element elements[Length];
    const char* address = data + max(span.column, 0) * step;
    KS_UNROLL
    for (int at = 0; at < Length; ++at) {
      elements[at] = *reinterpret_cast<const Element*>(address);
      if (unsigned(span.column + at) < unsigned(span.length - 1)) address += step;
    }
    Chunk chunk;
    KS_UNROLL
    for (int at = 0; at < Length; ++at) chunk.set(at, elements[at]);
    return chunk;
  }

  // A plain vector is whole and aligned.
  KS_DEVICE Chunk load(Span span, bool is_plain) const {
    Chunk chunk;
    if (is_plain) {
      chunk.load_aligned(wide_address(span));
    } else if (sizeof(T) == 2 && step == 2 && span.column > 0 &&
               span.column + Length + 2 <= span.length) {
      const std::uint32_t skew = ew::bits_of(wide_address(span)) % 4;
      chunk.load_covering_words(wide_address(span) - skew);
      chunk.drop_bytes(skew);
    } else {
      chunk = load_elements(span);
    }
    return chunk;
  }

  template <bool SparesL1>
  KS_DEVICE void store(Span span, bool is_plain, const Chunk& chunk) const {
    if constexpr (SparesL1 && Chunk::kBytes == 16) {
      if (is_plain) return store_past_l1(wide_address(span), chunk.words);
    }
    if (is_plain || (is_aligned && span.is_whole<Length>()))
      return chunk.store_aligned(wide_address(span));
    char* address = data + span.column * step;
    KS_UNROLL
    for (int at = 0; at < Length; ++at, address += step) {
      if (span.has(at)) *reinterpret_cast<Element*>(address) = chunk.get(at);
    }
  }
};

}  // namespace ks::norms
