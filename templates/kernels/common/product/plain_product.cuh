// One warp's product over a slice without tensor cores, for exact f32 and cf32.
//
// A multiplication waits if it reads two registers of one bank, and a load of 16 bytes fills
// registers of both banks in turn. So a stage holds its slice transposed, as a line for each word
// along K. A thread then loads four rows at a time, and each sum always meets the same bank.
// Neighbouring rows change places in a line, so that this is the other bank than the sum's own.
#pragma once

#include "epilogue.cuh"
#include "stages.cuh"

namespace ks::mm {

// A thread has runs of neighbouring rows and columns. Its sums lie in the registers of a
// `Fragment`.
template <int Blocks, int Groups>
struct PlainFragment : Fragment<Blocks, Groups, 16> {
  static constexpr int kRun = Blocks > 1 ? 4 : 2;

  // Shared memory serves a warp's loads of 16 bytes twice as fast if lanes that differ only in bit
  // 0, or only in bit 1, read the same address. So bit 0 chooses rows, and bits 1 and 2 columns.
  static KS_DEVICE PlainFragment at(int batch, int row, int column, int lane) {
    return {{batch, row + (lane / 8 * 2 + lane % 2) * kRun, column + lane / 2 % 4 * 4}};
  }

  static KS_INLINE constexpr int to_column(int index) { return index / 4 * 16 + index % 4; }
  KS_DEVICE int row(int index) const {
    return this->first_row + index / kRun * 8 * kRun + index % kRun;
  }
  KS_DEVICE int column(int index) const { return this->first_column + to_column(index); }
};

// Gives the first word of one of a row's eight chunks. The others are in the lines that follow. The
// rows are swizzled, so that the chunks of four rows fall in different banks.
template <int Rows>
KS_DEVICE int words_at(int row, int chunk) {
  return (row ^ 1) * 4 ^ chunk * (16 * Rows + 16);
}

template <int Length>
struct alignas(4 * Length) Words {
  float at[Length];
};

// ptxas moves no instruction across a profiler's event, which does nothing else. It would otherwise
// mix the steps of real sums, and give a quarter of their products two registers of one bank.
KS_DEVICE void keep_order() {
#ifdef __CUDA_ARCH__
  asm volatile("pmevent 1;");
#endif
}

// `part` is the thread's place in its tile.
template <class Config, class Part, class Sets>
KS_DEVICE void plain_product(const char* stage, const Part& part, Sets& sets) {
  constexpr int kWords = Config::kSets, kSteps = 4 / kWords;
  struct Factors {
    Words<Part::kRun> left[kWords][Part::kRows / Part::kRun];
    Words<4> right[kWords][Part::kColumns / 4];
  } factors[2];
  struct Offsets {
    int left, right[2];
  };
  const auto offsets_of = [&](int chunk) {
    const auto right = [&](int index) {
      return words_at<Config::kN>(part.column(index) ^ 1, chunk);
    };
    return Offsets{words_at<Config::kM>(part.first_row ^ 1, chunk), {right(0), right(4)}};
  };
  Offsets offsets = offsets_of(0);
  const auto load = [&](int step, Factors& to) {
    KS_UNROLL
    for (int word = 0; word < kWords; ++word) {
      const int line = step * kWords + word;
      KS_UNROLL
      for (int row = 0; row < Part::kRows; row += Part::kRun) {
        const char* from = stage + offsets.left + (line * Config::kM + row * 8) * 4;
        to.left[word][row / Part::kRun] = *reinterpret_cast<const Words<Part::kRun>*>(from);
      }
      KS_UNROLL
      for (int run = 0; run < Part::kColumns / 4; ++run) {
        const char* from = stage + Config::kM * kSliceBytes + offsets.right[run % 2];
        to.right[word][run] =
            *reinterpret_cast<const Words<4>*>(from + (line * Config::kN + run / 2 * 32) * 4);
      }
    }
  };
  load(0, factors[0]);
  KS_NO_UNROLL
  for (int chunk = 0; chunk < 8; ++chunk) {
    KS_UNROLL
    for (int step = 0; step < kSteps; ++step) {
      // The last load wraps around to the first chunk, which saves a branch.
      if (step + 1 == kSteps) offsets = offsets_of((chunk + 1) & 7);
      load((step + 1) % kSteps, factors[(step + 1) % 2]);
      const Factors& own = factors[step % 2];
      if constexpr (kWords == 1) keep_order();
      KS_UNROLL
      for (int at = 0; at < kWords * kWords * Part::kRows * Part::kColumns; ++at) {
        // Each product shares a factor with the one before it, which then needs no register read.
        const int line = at / Part::kColumns, across = at % Part::kColumns;
        const int column = line % 2 ? Part::kColumns - 1 - across : across,
                  row = line % Part::kRows;
        const int x_word = line / Part::kRows % kWords, y_word = line / Part::kRows / kWords;
        const float x = own.left[x_word][row / Part::kRun].at[row % Part::kRun ^ 1],
                    y = own.right[y_word][column / 4].at[column % 4 ^ 1];
        float& sum = Part::cell(sets[x_word ^ y_word], row, column);
        sum = fmaf(x_word & y_word ? -x : x, y, sum);
      }
    }
  }
}

// ptxas chooses the sums' registers by how they are stored. Complex sums would have their parts in
// different banks, and half of their products would wait. Storing each part on its own prevents
// that.
template <int Blocks, int Length>
KS_DEVICE void keep_parts_apart([[maybe_unused]] float (&sets)[2][Blocks][Length]) {
#ifdef __CUDA_ARCH__
  __syncthreads();
  const std::uint32_t own = cute::cast_smem_ptr_to_uint(first_stage()) + threadIdx.x * 16;
  KS_UNROLL
  for (int at = 0; at < 2 * Blocks * Length; at += 4) {
    float* const run = &sets[at / Length / Blocks][at / Length % Blocks][at % Length];
    asm volatile("st.volatile.shared.v4.f32 [%0], {%1, %2, %3, %4};" ::"r"(own), "f"(run[0]),
                 "f"(run[1]), "f"(run[2]), "f"(run[3]));
    KS_UNROLL
    for (int word = 0; word < 4; ++word)
      asm volatile("ld.volatile.shared.f32 %0, [%1];" : "=f"(run[word]) : "r"(own + 4 * word));
  }
#endif
}

}  // namespace ks::mm
