// Writes the rows of the items that a tile keeps. Each thread writes one element at a time, so that
// stores coalesce.
#pragma once

#include "params.h"
#include "tests.cuh"

namespace ks::compaction {

// Slots are consecutive rows of the outputs.
struct Slots {
  std::uint32_t batch;
  std::int64_t first;
  std::int64_t count;

  static KS_DEVICE Slots within(const Params& params, std::uint32_t batch, std::int64_t first,
                                std::int64_t end) {
    return {batch, first, (end < params.capacity ? end : params.capacity) - first};
  }
};

struct Kept {
  Slots slots;
  std::int64_t first_item;
  const std::uint16_t* items;  // These are counted from `first_item`.
};

// A thread's first row and column of a table.
struct Place {
  std::uint32_t row;
  std::uint32_t column;
  char* data;  // This points to the row of the first slot.

  KS_DEVICE Place(const Table& table, const Slots& slots) : row(threadIdx.x) {
    column = table.places.split(row);
    data = table.data + slots.batch * table.batch_stride + slots.first * table.row_stride;
  }

  KS_DEVICE bool is_idle(const Table& table) const { return int(row) >= table.lines; }
};

KS_DEVICE void write_coordinates(const Params& params, const Kept& kept) {
  const Table& table = params.coordinates;
  const Place place(table, kept.slots);
  if (place.is_idle(table)) return;
  const WideDivisor inner = params.inner[place.column], extent = params.extents[place.column];
  char* to = place.data + place.row * table.row_stride + place.column * table.column_stride;
  KS_UNROLL_BY(2)
  for (int row = place.row; row < int(kept.slots.count); row += table.lines) {
    std::uint64_t coordinate = kept.first_item + kept.items[row];
    if (table.columns > 1) {
      inner.split(coordinate);
      coordinate = extent.split(coordinate);
    }
    *reinterpret_cast<std::uint64_t*>(to) = coordinate;
    to += table.lines * table.row_stride;
  }
}

// Copies the kept rows in batches, so that several loads are in flight before any is stored.
template <class Element>
KS_DEVICE void copy_rows(const Params& params, const Kept& kept) {
  constexpr int kBatch = sizeof(Element) <= 4 ? 4 : 2;
  const Table& table = params.rows;
  const Place place(table, kept.slots);
  const int count = place.is_idle(table) ? 0 : kept.slots.count;
  KS_NO_UNROLL
  for (std::int64_t column = place.column; column < table.columns; column += kThreads) {
    const char* from = params.source.data + kept.slots.batch * params.source.batch_stride +
                       column * params.source_column_stride;
    char* to = place.data + column * table.column_stride;
    KS_NO_UNROLL
    for (int first = place.row; first < count; first += kBatch * table.lines) {
      Element values[kBatch];
      KS_UNROLL
      for (int i = 0; i < kBatch; ++i) {
        const int row = first + i * table.lines;
        if (row >= count) break;
        const std::int64_t offset = params.source.offset(kept.first_item + kept.items[row]);
        values[i] = *reinterpret_cast<const Element*>(from + offset);
      }
      KS_UNROLL
      for (int i = 0; i < kBatch; ++i) {
        const int row = first + i * table.lines;
        if (row < count) *reinterpret_cast<Element*>(to + row * table.row_stride) = values[i];
      }
    }
  }
}

template <class Element>
KS_DEVICE void fill(const Table& table, const Slots& slots, Element value) {
  const Place place(table, slots);
  if (table.data == nullptr || place.is_idle(table)) return;
  KS_NO_UNROLL
  for (std::int64_t row = place.row; row < slots.count; row += table.lines) {
    KS_NO_UNROLL
    for (std::int64_t column = place.column; column < table.columns; column += kThreads) {
      *reinterpret_cast<Element*>(place.data + row * table.row_stride +
                                  column * table.column_stride) = value;
    }
  }
}

// The tensor that is copied need not be the one that is tested, so the size of its elements is
// known only at run time.
KS_DEVICE void write_rows(const Params& params, const Kept& kept) {
  switch (params.element_bytes) {
    case 1:
      return copy_rows<Bits<1>>(params, kept);
    case 2:
      return copy_rows<Bits<2>>(params, kept);
    case 4:
      return copy_rows<Bits<4>>(params, kept);
    case 8:
      return copy_rows<Bits<8>>(params, kept);
    default:
      return copy_rows<Bits<16>>(params, kept);
  }
}

}  // namespace ks::compaction
