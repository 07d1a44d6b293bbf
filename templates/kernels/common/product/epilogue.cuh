// Turns a thread's sums into outputs, in its registers.
//
// Each optional term is one pass behind one uniform branch. So one instance serves every
// combination of them, and a call pays only for the terms that it uses.
#pragma once

#include <numeric>

#include "arithmetic.cuh"

namespace ks::mm {

// A thread's part of a tile, as wgmma and mma.sync both lay it out. In each block of 16 rows and
// each group of 8 columns, the thread holds two neighbouring sums in each of two rows that are 8
// apart.
template <int Blocks, int Groups, int BlockStride>
struct Fragment {
  static constexpr int kBlocks = Blocks;
  static constexpr int kRows = 2 * Blocks;
  static constexpr int kColumns = 2 * Groups;

  int batch;
  int first_row;
  int first_column;

  // Gives this thread's fragment, from the row and the column at which its warp starts.
  static KS_DEVICE Fragment at(int batch, int row, int column, int lane = threadIdx.x % 32) {
    return {batch, row + lane / 4, column + lane % 4 * 2};
  }

  KS_DEVICE int row(int index) const { return first_row + index / 2 * BlockStride + index % 2 * 8; }
  static KS_INLINE constexpr int to_column(int index) { return index / 2 * 8 + index % 2; }
  KS_DEVICE int column(int index) const { return first_column + to_column(index); }

  template <class T>
  static KS_DEVICE T& cell(T (&cells)[Blocks][4 * Groups], int row, int column) {
    return cells[row / 2][column / 2 * 4 + row % 2 * 2 + column % 2];
  }
};

// A thread's neighbours in one row, for a kernel that has no fragments.
template <int Columns>
struct RowPart {
  static constexpr int kBlocks = 1, kRows = 1, kColumns = Columns;

  int batch;
  int own_row;
  int first_column;

  KS_DEVICE int row(int) const { return own_row; }
  KS_DEVICE int column(int index) const { return first_column + index; }

  template <class T>
  static KS_DEVICE T& cell(T (&cells)[1][Columns], int, int column) {
    return cells[0][column];
  }
};

// An index without a sign takes half the instructions, and an epilogue has one for each column.
template <class Byte>
KS_DEVICE Byte* step_along(Byte* first, std::uint32_t index, std::int64_t stride) {
  return first + index * stride;
}

// Gives the address of one of the fragment's rows in `matrix`. Here and in `read`, a place beyond
// the matrix is clamped to its edge, so that no load needs a branch.
template <class Part>
KS_DEVICE char* line_of(const Epilogue& epilogue, const Part& part, const Matrix& matrix, int row) {
  return step_along(step_along(matrix.data, part.batch, matrix.batch_stride),
                    min(part.row(row), epilogue.m - 1), matrix.row_stride);
}

// A kernel whose rows of C are not evenly spaced overloads this for its own `Part`.
template <class Part>
KS_DEVICE const char* addend_line(const Epilogue& epilogue, const Part& part, int row) {
  return line_of(epilogue, part, epilogue.c, row);
}

template <class T, class Part>
KS_DEVICE T read(const Epilogue& epilogue, const Part& part, const Matrix& matrix, const char* line,
                 int column) {
  return *reinterpret_cast<const T*>(
      step_along(line, min(part.column(column), epilogue.n - 1), matrix.column_stride));
}

// A `Part` that derives from this spends code on a faster way to read contiguous vectors.
struct ReadsVectorsFast {};

// Sets each cell to `combine(cell, element)`, where `vector` has an element for each row or for
// each column. If the vector is absent, `constant` takes the element's place.
template <class Element, class Part, class Cells, class Value, class Combine>
KS_DEVICE void combine_vector(const Epilogue& epilogue, const Part& part, Cells& cells,
                              const Matrix& vector, Value constant, Combine combine) {
  if (vector.column_stride != 0) {
    const char* line = vector.data + part.batch * vector.batch_stride;
    const auto combine_columns = [&](auto element_of) KS_ALWAYS_INLINE {
      KS_UNROLL
      for (int column = 0; column < Part::kColumns; ++column) {
        const auto value = Value(element_of(column));
        KS_UNROLL
        for (int row = 0; row < Part::kRows; ++row) {
          Part::cell(cells, row, column) = combine(Part::cell(cells, row, column), value);
        }
      }
    };
    if constexpr (std::is_base_of_v<ReadsVectorsFast, Part>) {
      if (vector.column_stride == sizeof(Element) &&
          (part.column(Part::kColumns - 1) | 7) < epilogue.n) {
        const Element* const first = reinterpret_cast<const Element*>(line) + part.first_column;
        return combine_columns([&](int column) { return first[Part::to_column(column)]; });
      }
    }
    return combine_columns(
        [&](int column) { return read<Element>(epilogue, part, vector, line, column); });
  }
  KS_UNROLL
  for (int row = 0; row < Part::kRows; ++row) {
    const auto* element = reinterpret_cast<const Element*>(line_of(epilogue, part, vector, row));
    const Value value = vector.data != nullptr ? Value(*element) : constant;
    KS_UNROLL
    for (int column = 0; column < Part::kColumns; ++column) {
      Part::cell(cells, row, column) = combine(Part::cell(cells, row, column), value);
    }
  }
}

template <class Value>
KS_DEVICE Value constant_of(const Factor& factor) {
  return *reinterpret_cast<const Value*>(factor.constant);
}

// Hides from the compiler where an address comes from. It would otherwise compute all of a pass's
// addresses early, and spill the sums to hold them.
template <class T>
KS_DEVICE void hide_from_optimizer(T*& address) {
  asm volatile("" : "+l"(address));
}

KS_DEVICE void hide_from_optimizer(int& value) { asm volatile("" : "+r"(value)); }

// A run is the columns that `add_c` loads together. It divides the fragment's columns, and is made
// of whole pairs.
template <int Columns, int Most>
constexpr int kRunOf = std::gcd(Columns, Most < 2 ? 2 : Most);

// Adds beta * C to the cells. A rolled loop loads a few columns at a time, since unrolled code for
// each cell's address would be a third of the kernel.
template <class Config, class Part, class Cells>
KS_DEVICE void add_c(const Epilogue& epilogue, const Part& part, Cells& cells) {
  using Value = typename Config::Value;
  using Out = typename Config::Output;
  const Matrix& betas = epilogue.beta.vector;
  const char* beta_line = betas.data + part.batch * betas.batch_stride;
  const char* lines[Part::kRows];
  Value beta[Part::kRows];
  KS_UNROLL
  for (int row = 0; row < Part::kRows; ++row) {
    lines[row] = addend_line(epilogue, part, row);
    beta[row] = betas.data != nullptr
                    ? *reinterpret_cast<Value*>(line_of(epilogue, part, betas, row))
                    : constant_of<Value>(epilogue.beta);
  }
  // Where the sums leave few registers free, fewer loads are in flight together.
  constexpr int kLoads = sizeof(Cells) > 512 ? 8 : 128 / sizeof(Value);
  constexpr int kRun = kRunOf<Part::kColumns, kLoads / Part::kRows>;
  KS_NO_UNROLL
  for (int first = 0; first < Part::kColumns; first += kRun) {
    Part run = part;
    if constexpr (kRun < Part::kColumns) run.first_column += Part::to_column(first);
    Value c[Part::kRows][kRun], column_betas[kRun] = {};
    KS_UNROLL
    for (int column = 0; column < kRun; ++column) {
      if (betas.column_stride != 0)
        column_betas[column] = read<Value>(epilogue, run, betas, beta_line, column);
      KS_UNROLL
      for (int row = 0; row < Part::kRows; ++row) {
        c[row][column] = Value(read<Out>(epilogue, run, epilogue.c, lines[row], column));
      }
    }
    // Registers cannot be indexed at run time, so each run has a branch of its own.
    KS_UNROLL
    for (int start = 0; start < Part::kColumns; start += kRun) {
      if (start != first) continue;
      KS_UNROLL
      for (int at = 0; at < Part::kRows * kRun; ++at) {
        const int row = at % Part::kRows, column = at / Part::kRows;
        const Value factor = betas.column_stride != 0 ? column_betas[column] : beta[row];
        Value& cell = Part::cell(cells, row, start + column);
        cell = is_zero(factor) ? cell : multiply_add(factor, c[row][column], cell);
      }
    }
  }
}

// Computes values = activation(alpha * sums + beta * C + bias).
template <class Config, bool MayHaveC = true, class Part, class Sums, class Values>
KS_DEVICE void finish(const Epilogue& epilogue, const Part& part, Sums& sums, Values& values) {
  using Value = typename Config::Value;
  const auto each = [&](auto action) {
    KS_UNROLL
    for (int block = 0; block < Part::kBlocks; ++block) {
      KS_UNROLL
      for (int at = 0; at < Part::kRows / Part::kBlocks * Part::kColumns; ++at)
        action(sums[block][at], values[block][at]);
    }
  };
  if constexpr (std::is_same_v<typename Config::ElementA, cutlass::uint1b_t>) {
    // Hopper's tensor cores have no XOR, so it is computed as popc(a) + popc(b) - 2 * popc(a & b).
    if (epilogue.row_counts.data != nullptr) {
      combine_vector<int>(epilogue, part, sums, epilogue.row_counts, 0,
                          [](int both, int count) { return multiply_add(both, -2, count); });
      combine_vector<int>(epilogue, part, sums, epilogue.column_counts, 0,
                          [](int sum, int count) { return add(sum, count); });
    }
  }
  each([](auto sum, Value& value) { value = static_cast<Value>(sum); });
  if constexpr (std::is_same_v<typename Config::Output, std::int16_t>) {
    const auto shift = constant_of<int>(epilogue.alpha);
    const Value half = (Value{1} << shift) >> 1;
    each([&](auto, Value& value) { value = add(value, half) >> shift; });
  } else if (epilogue.scales) {
    combine_vector<Value>(epilogue, part, values, epilogue.alpha.vector,
                          constant_of<Value>(epilogue.alpha),
                          [](Value value, Value alpha) { return multiply(value, alpha); });
  }
  if constexpr (MayHaveC) {
    if (epilogue.c.data != nullptr) add_c<Config>(epilogue, part, values);
  }
  if (epilogue.bias.data != nullptr) {
    combine_vector<typename Config::Bias>(epilogue, part, values, epilogue.bias, Value{},
                                          [](Value value, Value bias) { return add(value, bias); });
  }
  each([](auto, Value& value) { value = typename Config::Activation{}(value); });
}

// Stores a fragment straight from the registers, which works for any strides. It stores no column
// from `end` on.
template <class Config, bool InPairs, class Part, class Values>
KS_DEVICE void store(const Epilogue& epilogue, const Part& part, int end, Values& values) {
  using Out = typename Config::Output;
  const std::int64_t step = InPairs ? sizeof(Out) : epilogue.out.column_stride;
  KS_UNROLL
  for (int row = 0; row < Part::kRows; ++row) {
    char* line = line_of(epilogue, part, epilogue.out, row) + part.first_column * step;
    const int room = part.row(row) < epilogue.m ? end - part.first_column : 0;
    KS_UNROLL
    for (int column = 0; column < Part::kColumns; column += 2) {
      const Pair<Out> pair =
          narrow<Out>(Part::cell(values, row, column), Part::cell(values, row, column + 1));
      const int offset = Part::to_column(column);
      if constexpr (InPairs) {
        if (offset < room) *reinterpret_cast<Pair<Out>*>(line + offset * step) = pair;
      } else {
        if (offset < room) *reinterpret_cast<Out*>(line) = pair.first;
        if (offset + 1 < room) *reinterpret_cast<Out*>(line + step) = pair.second;
        hide_from_optimizer(line += (Part::to_column(column + 2) - offset) * step);
      }
    }
  }
}

}  // namespace ks::mm
