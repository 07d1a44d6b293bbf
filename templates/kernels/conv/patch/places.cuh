// Works out which tile, pass and weights a block of the patch kernels has.
#pragma once

#include "../../common/product/stages.cuh"
#include "params.h"

namespace ks::cv::patch {

struct Position {
  int at[kSides];

  KS_DEVICE std::int64_t offset(const std::int64_t (&steps)[kSides]) const {
    return at[0] * steps[0] + at[1] * steps[1] + at[2] * steps[2] + at[3] * steps[3];
  }
};

KS_DEVICE Position first_output(const Params& params, std::uint32_t tile) {
  Position first;
  KS_UNROLL
  for (int side = 0; side < kSides; ++side) {
    const int index = side < 3 ? params.sides[side].tiles.split(tile) : tile;
    first.at[side] = index * params.y.cells[side].value;
  }
  return first;
}

// One cell of a box. The planner keeps a box's offsets within 31 bits.
struct alignas(8) Cell {
  int offset = 0;
  std::uint32_t coordinates = 0;

  // A cell after the box's last lies one image beyond it, and so inside no tensor.
  static KS_DEVICE Cell of(const Box& box, std::uint32_t index) {
    Cell cell;
    KS_UNROLL
    for (int side = 0; side < kSides; ++side) {
      const std::uint32_t at =
          side < 3 ? box.cells[side].split(index) : min(int(index), int(box.cells[side].value));
      cell.offset += at * box.cell_steps[side];
      cell.coordinates += at << box.shifts[side];
    }
    return cell;
  }

  // Gives the same from the table that `list_cells` makes.
  static KS_DEVICE Cell at(const Box& box, int index) {
    return reinterpret_cast<const Cell*>(mm::first_stage() + box.table)[index];
  }

  KS_DEVICE Position within(const Box& box) const {
    Position position;
    KS_UNROLL
    for (int side = 0; side < kSides; ++side)
      position.at[side] = (coordinates & ((1u << box.shifts[side + 1]) - 1)) >> box.shifts[side];
    return position;
  }

  // Gives the offset in the patch at which this output's first tap reads.
  KS_DEVICE int in_patch(const Params& params) const {
    const Position position = within(params.y);
    int bytes = 0;
    KS_UNROLL
    for (int side = 0; side < kSides; ++side)
      bytes += position.at[side] * params.sides[side].output_bytes;
    return bytes;
  }
};

KS_DEVICE void list_cells(const Box& box) {
  KS_NO_UNROLL
  for (int index = threadIdx.x; index < box.count; index += blockDim.x)
    reinterpret_cast<Cell*>(mm::first_stage() + box.table)[index] = Cell::of(box, index);
}

// The cells of a box that lie inside its tensor. One subtraction compares all four coordinates, and
// borrows from a field's guard if that is too small.
struct Bounds {
  std::uint32_t guards, low, high;

  // Only a patch may start outside its tensor, or have gaps between its cells.
  template <bool IsPatch>
  static KS_DEVICE Bounds of(const Box& box, const Position& corner) {
    Bounds bounds{box.guards, box.guards, box.guards};
    KS_UNROLL
    for (int side = 0; side < kSides; ++side) {
      const auto cells_in = [&](int positions) {
        std::uint32_t cells = positions;
        if (IsPatch && side < 3) {
          cells = min(max(positions, 0), kLongestSpan) + box.spacings[side].value - 1;
          box.spacings[side].split(cells);
        }
        return std::uint32_t(min(int(cells), int(box.cells[side].value)));
      };
      if (IsPatch && side < 3) bounds.low -= cells_in(-corner.at[side]) << box.shifts[side];
      bounds.high += (cells_in(box.extents[side] - corner.at[side]) - 1) << box.shifts[side];
    }
    return bounds;
  }

  KS_DEVICE bool has(const Cell& cell) const {
    return ((low + cell.coordinates) & (high - cell.coordinates) & guards) == guards;
  }
};

KS_DEVICE int first_chunk_of(const Params& params, int octet) {
  std::uint32_t group = octet * 8;
  params.filters.split(group);
  return group * params.channels.value / 8;
}

KS_DEVICE int term_in_patch(const Params& params, std::uint32_t term) {
  int bytes = params.chunks.split(term) * kChunkBytes;
  KS_UNROLL
  for (const TapAxis& axis : params.axes) bytes += axis.box.split(term) * axis.tap_bytes;
  return bytes;
}

struct Pass {
  int first_taps[3];
  int first_chunk;  // This counts from each octet's own first chunk.

  KS_DEVICE Pass(const Params& params, std::uint32_t index) {
    KS_UNROLL
    for (int axis = 0; axis < 3; ++axis)
      first_taps[axis] = params.axes[axis].boxes.split(index) * params.axes[axis].box.value;
    first_chunk = index * params.chunks.value;
  }

  KS_DEVICE Position first_input(const Params& params, Position output) const {
    KS_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
      output.at[axis] = output.at[axis] * params.sides[axis].stride - params.sides[axis].padding +
                        first_taps[axis] * params.axes[axis].dilation;
    }
    return output;
  }
};

// One element of the filter. `filter` counts among all groups, and the others within one.
struct Weight {
  int filter;
  std::uint32_t group;
  int own_filter, channel, taps[3];
  bool exists;

  KS_DEVICE Weight(const Params& params, const Pass& pass, int filter, std::uint32_t tap)
      : filter(filter), group(filter) {
    own_filter = params.filters.split(group);
    exists = filter < params.y.channels && tap < params.box_taps.value;
    KS_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
      taps[axis] = pass.first_taps[axis] + params.axes[axis].box.split(tap);
      exists &= taps[axis] < params.axes[axis].taps;
    }
  }

  KS_DEVICE void set_channel(const Params& params, std::uint32_t among_all) {
    channel = among_all - group * params.channels.value;
    exists &= std::uint32_t(channel) < params.channels.value;
  }

  KS_DEVICE char* in(const Filter& tensor) const {
    return tensor.data + (group * tensor.group_step + own_filter * tensor.filter_step +
                          channel * tensor.channel_step + taps[0] * tensor.tap_steps[0] +
                          taps[1] * tensor.tap_steps[1] + taps[2] * tensor.tap_steps[2]);
  }
};

// The octets of one column of blocks.
struct Column {
  int first_octet;
  int octets;

  KS_DEVICE Column(const Params& params, int index)
      : first_octet(index * params.octets),
        octets(min(params.octets, (params.y.channels + 7) / 8 - first_octet)) {}

  KS_DEVICE int count_weights(const Params& params) const {
    return octets * 8 * params.box_taps.value * params.own_channels.value;
  }

  // Goes through a pass's weights without the zeros between groups. `cell` gets the weight's place
  // among the channels of its filter's terms.
  KS_DEVICE Weight weight_at(const Params& params, const Pass& pass, std::uint32_t index,
                             int& cell) const {
    const int own = params.own_channels.split(index), tap = params.box_taps.split(index);
    Weight weight(params, pass, first_octet * 8 + index, tap);
    const std::uint32_t start = (first_chunk_of(params, weight.filter / 8) + pass.first_chunk) * 8;
    const std::uint32_t within = max(int(weight.group * params.channels.value - start), 0) + own;
    weight.set_channel(params, start + within);
    weight.exists &= within < params.chunks.value * 8 && int(index) < octets * 8;
    cell = tap * params.chunks.value * 8 + within;
    return weight;
  }
};

}  // namespace ks::cv::patch
