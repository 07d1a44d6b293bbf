// Holds a thread's chunk of every input and output, and moves those chunks to and from memory.
#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>

#include "../common/elements/chunk.cuh"
#include "place.cuh"

namespace ks::ew {

template <int... I>
using Indices = std::integer_sequence<int, I...>;

template <int Count>
using IndicesBelow = std::make_integer_sequence<int, Count>;

// These two make a tuple. The functions of std::tuple are for the host only.
template <int I, class Held>
struct Numbered {
  Held held;
};

template <class... Each>
struct Tuple : Each... {};

template <int I, class Held>
KS_INLINE Held& at(Numbered<I, Held>& numbered) {
  return numbered.held;
}

template <class Functor, int... I>
auto input_chunks(Indices<I...>) -> Tuple<
    Numbered<I, Chunk<sizeof(typename Functor::template InputAt<I>), Functor::kChunkLength>>...>;

template <class Functor, int... O>
auto output_chunks(Indices<O...>) -> Tuple<
    Numbered<O, Chunk<sizeof(typename Functor::template OutputAt<O>), Functor::kChunkLength>>...>;

template <class Functor>
using InputChunks = decltype(input_chunks<Functor>(IndicesBelow<Functor::kInputs>{}));

template <class Functor>
using OutputChunks = decltype(output_chunks<Functor>(IndicesBelow<Functor::kOutputs>{}));

// This is an output's place in `Params::operands`.
template <class Functor, int Output>
constexpr int kOperandOfOutput = Output == 0 ? 0 : Functor::kInputs + Output;

// A misaligned chunk of small elements is loaded as whole words, and then shifted. A chunk of less
// than a word is not, since those words could end past the tensor.
template <int Size, int Length>
constexpr bool kIsShifted = Size < 4 && Size * Length >= 4;

constexpr std::uint32_t kNotLoaded = 4;

// Gives the bytes by which the chunk must still be shifted, or kNotLoaded. A short chunk is loaded
// whole too, and its extra elements are never stored.
template <int Size, int Length>
KS_INLINE std::uint32_t load_wide(Chunk<Size, Length>& chunk, const Operand& input,
                                  std::uint32_t offset) {
  const char* address = input.base + offset;
  std::uint32_t skew = kIsShifted<Size, Length> ? bits_of(address) % 4 : 0;
  if (offset < input.wide_limit && bits_of(address) % (Size * Length) == 0) {
    chunk.load_aligned(address);
  } else if (kIsShifted<Size, Length> && offset >= skew && offset + 4 < input.wide_limit) {
    chunk.load_covering_words(address - skew);
  } else {
    skew = kNotLoaded;
  }
  return skew;
}

template <int Size, int Length>
KS_INLINE void load_unless_loaded(Chunk<Size, Length>& chunk, std::uint32_t skew,
                                  const Operand& input, std::uint32_t offset, int count) {
  if (skew != kNotLoaded) return;
  if (input.base == nullptr) {
    memcpy(chunk.words, input.scalar.words, Size * Length);
  } else if (Size < 4 && input.step == 0) {
    chunk.load_repeated(input.base + offset);
  } else {
    chunk.gather(input.base + offset, input.step, count);
  }
}

template <int Size, int Length>
KS_INLINE void shift(Chunk<Size, Length>& chunk, [[maybe_unused]] std::uint32_t skew) {
  if constexpr (kIsShifted<Size, Length>) chunk.drop_bytes(skew);
}

// Every wide load is issued before anything waits for one.
template <int Others, class Loaded, int... I>
KS_INLINE void load(const Params<Others>& params, const Place<1 + Others>& place, Loaded& inputs,
                    Indices<I...>) {
  const std::uint32_t skews[] = {
      load_wide(at<I>(inputs), params.operands[1 + I], place.offsets[1 + I])...};
  (load_unless_loaded(at<I>(inputs), skews[I], params.operands[1 + I], place.offsets[1 + I],
                      place.count),
   ...);
  (shift(at<I>(inputs), skews[I]), ...);
}

// Loads the chunk that has this number in a dense and aligned input.
template <int Size, int Length>
KS_INLINE void load_flat(Chunk<Size, Length>& chunk, const Operand& input, std::uint32_t number) {
  chunk.load_aligned(input.base + number * (Size * Length));
}

// Loads a whole and aligned chunk. An input that `MayRepeat` can also have one value for it.
template <bool MayRepeat, int Size, int Length>
KS_INLINE void load_whole(Chunk<Size, Length>& chunk, const Operand& input, std::uint32_t offset) {
  if (!MayRepeat || input.step != 0) {
    chunk.load_aligned(input.base + offset);
  } else if (input.base == nullptr) {
    memcpy(chunk.words, input.scalar.words, Size * Length);
  } else {
    chunk.load_repeated(input.base + offset);
  }
}

template <int Number, int Others, int Size, int Length>
KS_INLINE void store_whole(const Params<Others>& params, const Place<1 + Others>& place,
                           const Chunk<Size, Length>& chunk) {
  chunk.store_aligned(params.operands[Number].base + place.offsets[Number]);
}

// A packed walk cuts its chunks where the first output is aligned. Any other output may not be.
template <int Number, int Others, int Size, int Length>
KS_INLINE void store(const Params<Others>& params, const Place<1 + Others>& place,
                     const Chunk<Size, Length>& chunk) {
  const Operand& output = params.operands[Number];
  char* address = output.base + place.offsets[Number];
  const bool is_aligned = Number == 0
                              ? params.walk.packed != 0
                              : output.step == Size && bits_of(address) % (Size * Length) == 0;
  if (is_aligned && place.count == Length) {
    chunk.store_aligned(address);
  } else {
    chunk.scatter(address, output.step, place.count);
  }
}

}  // namespace ks::ew
