// The ways in which a thread reduces its share of the input. `Walk` in params.h describes them.
//
// Each batch of loads is reduced by itself and then joins the thread's state. That keeps the chains
// of roundings short, and makes the positions within a batch constants.
#pragma once

#include <cstring>
#include <type_traits>

#include "../common/elements/functor.cuh"
#include "params.h"

namespace ks::reduction {

// A thread's place in its block.
struct Place {
  // This counts outputs, or vectors of them, from the block's first.
  std::uint32_t output;
  std::uint32_t lane, outer_lane;
};

// Elements that one instruction loads. They are held as words, so that they stay packed in
// registers.
template <class Input, int kLength>
struct alignas(sizeof(Input) * kLength) Vector {
  using Word = std::conditional_t<
      sizeof(Input) * kLength == 1, std::uint8_t,
      std::conditional_t<sizeof(Input) * kLength == 2, std::uint16_t, std::uint32_t>>;
  Word words[sizeof(Input) * kLength / sizeof(Word)];

  static KS_DEVICE Vector at(const char* address) {
    return *reinterpret_cast<const Vector*>(address);
  }

  KS_DEVICE ew::Arithmetic<Input> operator[](int index) const {
    const Word& word = words[index * sizeof(Input) / sizeof(Word)];
    const int shift = index * sizeof(Input) % sizeof(Word) * 8;
    if constexpr (std::is_same_v<Input, __nv_bfloat16>) {
      // A bf16 is the high half of an f32, so this takes one instruction where a conversion takes
      // two.
      const std::uint32_t bits = shift == 0 ? std::uint32_t{word} << 16 : word & 0xffff0000;
      return from_bits<float>(&bits);
    } else if constexpr (std::is_same_v<Input, __half>) {
      return __half2float(__half_raw{static_cast<unsigned short>(word >> shift)});
    } else if constexpr (sizeof(Input) < 4) {
      return static_cast<ew::Stored<Input>>(word >> shift);
    } else {
      return from_bits<Input>(&word);
    }
  }

  template <class T>
  static KS_DEVICE T from_bits(const void* bits) {
    T value;
    memcpy(static_cast<void*>(&value), bits, sizeof value);
    return value;
  }
};

// Calls `body(first, count)` for the block's part of each run that the thread has.
template <class Body>
KS_DEVICE void for_each_run(const Params& params, Place place, Body body) {
  const auto share = [](const Sharing& sharing, std::uint32_t part, std::uint32_t parts) {
    return part + 1 < parts ? sharing.per_part : sharing.last_part;
  };
  const std::uint32_t first = blockIdx.z * params.runs.per_part;
  const std::uint32_t end = first + share(params.runs, blockIdx.z, gridDim.z);
  KS_NO_UNROLL
  for (std::uint32_t run = first + place.outer_lane; run < end; run += params.runs.lanes.value) {
    const Offsets at = locate(params.outer, run);
    body(Offsets{at.input + blockIdx.y * params.part_stride.input,
                 at.other + blockIdx.y * params.part_stride.other},
         share(params.run, blockIdx.y, gridDim.y));
  }
}

// Calls `use(loaded, count, first)` for each batch of a lane's share of `loads`. `count` may exceed
// the batch, and `first` numbers its first load. `fetch(cursor)` makes a load.
template <int kBatch, class Cursor, class Fetch, class Use>
KS_DEVICE void for_each_batch(const Params& params, std::uint32_t lane, std::uint32_t loads,
                              Cursor cursor, std::int64_t step, Fetch fetch, Use use) {
  const Divisor& lanes = params.run.lanes;
  std::uint32_t own = loads + lanes.value - 1 - lane, first = lane;
  lanes.split(own);
  KS_NO_UNROLL
  for (int count = own; count > 0; count -= kBatch, first += kBatch * lanes.value) {
    // Without a start, the compiler would keep these registers reserved all through the kernel.
    decltype(fetch(cursor)) loaded[kBatch] = {};
    KS_UNROLL
    for (int index = 0; index < kBatch; ++index, cursor += step) {
      if (index < count) loaded[index] = fetch(cursor);
    }
    use(loaded, count, first);
  }
}

template <class Op, class Input>
struct Walks {
  using State = typename Op::State;
  static constexpr int kRowLength = kVectorBytes / sizeof(Input);
  static constexpr int kColumnLength = column_vector_length(sizeof(Input), sizeof(State));

  // Adds a batch to `state`. `element(load, at)` gives each of a load's `kLength` elements, and
  // `origin` is the position of the run's first.
  template <int kBatch, int kLength, class Element>
  static KS_DEVICE void add_batch(State& state, const Params& params, std::int64_t origin,
                                  int count, std::uint32_t first, Element element) {
    const auto value = [&](int load, int at) {
      return static_cast<typename Op::Value>(element(load, at));
    };
    State batch = Op::start(value(0, 0));
    KS_UNROLL
    for (int load = 0; load < kBatch; ++load) {
      if (load > 0 && load >= count) break;
      KS_UNROLL
      for (int at = load == 0 ? 1 : 0; at < kLength; ++at) {
        Op::push(batch, value(load, at), load * kLength + at);
      }
    }
    if constexpr (Op::kHasIndex) {
      const auto within = static_cast<std::uint32_t>(batch.index);
      const std::uint32_t load = first + within / kLength * params.run.lanes.value;
      batch.index = origin + (load * kLength + within % kLength) * params.run_stride.other;
    }
    state = Op::combine(state, batch);
  }

  // Reduces `loads` loads of `kLength` elements for one output. `data` is the lane's first.
  template <int kBatch, int kLength>
  static KS_DEVICE void along_run(State& state, const Params& params, std::uint32_t lane,
                                  const char* data, std::int64_t step, std::int64_t origin,
                                  std::uint32_t loads) {
    using Loaded = Vector<Input, kLength>;
    const auto use = [&](const Loaded* loaded, int count, std::uint32_t first) {
      add_batch<kBatch, kLength>(state, params, origin, count, first,
                                 [&](int load, int at) { return loaded[load][at]; });
    };
    for_each_batch<kBatch>(
        params, lane, loads, data, step, [](const char* at) { return Loaded::at(at); }, use);
  }

  // This is kElements and kRowVectors. Single elements make up the ends of a misaligned run.
  static KS_DEVICE State rows(const Params& params, Place place, const char* input) {
    constexpr int kVectors = batch_length(Walk::kRowVectors, sizeof(Input));
    constexpr int kElements = batch_length(Walk::kElements, sizeof(Input));
    const Offsets& stride = params.run_stride;
    State state = Op::identity();
    for_each_run(params, place, [&](Offsets start, std::uint32_t count) {
      const char* const data = input + start.input;
      std::uint32_t head = count, tail = count;
      if (params.walk == Walk::kRowVectors) {
        const std::uint32_t to_aligned = -ew::bits_of(data) % kVectorBytes / sizeof(Input);
        head = to_aligned < count ? to_aligned : count;
        const std::uint32_t vectors = (count - head) / kRowLength;
        tail = head + vectors * kRowLength;
        along_run<kVectors, kRowLength>(state, params, place.lane,
                                        data + (head + place.lane * kRowLength) * sizeof(Input),
                                        params.step, start.other + head * stride.other, vectors);
      }
      // One loop serves both ends, which keeps the code small.
      std::uint32_t first = head > 0 ? 0 : tail, end = head > 0 ? head : count;
      KS_NO_UNROLL
      for (; first < end; first = first < tail ? tail : count, end = count) {
        along_run<kElements, 1>(state, params, place.lane,
                                data + (first + place.lane) * stride.input, params.element_step,
                                start.other + first * stride.other, end - first);
      }
    });
    return state;
  }

  // This is kColumnVectors.
  static KS_DEVICE void columns(const Params& params, Place place, const char* input,
                                State* states) {
    constexpr int kBatch = batch_length(Walk::kColumnVectors, sizeof(Input));
    using Loaded = Vector<Input, kColumnLength>;
    for_each_run(params, place, [&](Offsets start, std::uint32_t loads) {
      const auto use = [&](const Loaded* loaded, int count, std::uint32_t first) {
        KS_UNROLL
        for (int output = 0; output < kColumnLength; ++output) {
          add_batch<kBatch, 1>(states[output], params, start.other, count, first,
                               [&](int load, int) { return loaded[load][output]; });
        }
      };
      const char* const data = input + start.input + place.lane * params.run_stride.input;
      for_each_batch<kBatch>(
          params, place.lane, loads, data, params.step,
          [](const char* at) { return Loaded::at(at); }, use);
    });
  }

  // This is kShortRuns and kShortVectors, which have one lane.
  template <int kOutputs, int kLength>
  static KS_DEVICE void short_runs(const Params& params, const char* const* inputs, State* states) {
    constexpr int kBatch = batch_length(Walk::kShortRuns, sizeof(Input));
    struct Loaded {
      Vector<Input, kLength> of_output[kOutputs];
    };
    const auto fetch = [&](std::int64_t offset) {
      Loaded loaded;
      KS_UNROLL
      for (int output = 0; output < kOutputs; ++output) {
        loaded.of_output[output] = Vector<Input, kLength>::at(inputs[output] + offset);
      }
      return loaded;
    };
    for_each_run(params, {}, [&](Offsets start, std::uint32_t elements) {
      const auto use = [&](const Loaded* loaded, int count, std::uint32_t first) {
        KS_UNROLL
        for (int output = 0; output < kOutputs; ++output) {
          add_batch<kBatch, kLength>(
              states[output], params, start.other, count, first,
              [&](int load, int at) { return loaded[load].of_output[output][at]; });
        }
      };
      for_each_batch<kBatch>(params, 0, elements / kLength, start.input, params.step, fetch, use);
    });
  }

  // This is kStates.
  static KS_DEVICE State parts(const Params& params, Place place, const char* input) {
    constexpr int kBatch = batch_length(Walk::kStates, sizeof(State));
    State state = Op::identity();
    const auto fetch = [](const char* at) { return *reinterpret_cast<const State*>(at); };
    const auto use = [&](const State* loaded, int count, std::uint32_t) {
      State batch = loaded[0];
      KS_UNROLL
      for (int load = 1; load < kBatch; ++load) {
        if (load < count) batch = Op::combine(batch, loaded[load]);
      }
      state = Op::combine(state, batch);
    };
    for_each_batch<kBatch>(params, place.lane, params.run.last_part,
                           input + place.lane * params.run_stride.input, params.step, fetch, use);
    return state;
  }
};

}  // namespace ks::reduction
