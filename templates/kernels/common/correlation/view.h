// Describes any tensor of a convolution by the same six axes, with strides in bits.
#pragma once

#include "../product/remembered.h"
#include "../product/rows.h"
#include "window.h"

namespace ks::cv {

// In a filter, the `kImage` axis counts the output channels.
enum : int { kGroup, kImage, kDepth, kHeight, kWidth, kChannel, kAxes };

struct View {
  char* data;
  int first_bit;  // The first element starts at this bit of the byte at `data`.
  int bits;
  bool is_signed;
  // A split view shows the high bytes of an i16 tensor, whose low bytes lie `plane_stride` further
  // on.
  bool is_split;
  std::int64_t plane_stride;
  std::int64_t extents[kAxes];
  std::int64_t strides[kAxes];  // A stride is 0 along an extent of 1.

  std::int64_t count(int first, int last) const {
    std::int64_t product = 1;
    for (int axis = first; axis <= last; ++axis) product *= extents[axis];
    return product;
  }

  std::int64_t positions() const { return count(kDepth, kWidth); }
  std::int64_t row_bytes() const { return ceil_div(extents[kChannel] * bits, 8); }
  bool is_empty() const { return count(kGroup, kChannel) == 0; }
  bool has_dense_rows() const { return extents[kChannel] == 1 || strides[kChannel] == bits; }

  // Says whether every row starts at a multiple of `bytes`.
  bool is_aligned(int bytes) const {
    std::int64_t all = first_bit | plane_stride;
    for (int axis = kGroup; axis < kChannel; ++axis) all |= strides[axis];
    return reinterpret_cast<std::uintptr_t>(data) % bytes == 0 && all % (8 * bytes) == 0;
  }

  // Says whether these axes, the outermost first, step as one axis. If so, `stride` gets its
  // stride.
  bool merges(std::initializer_list<int> axes, std::int64_t& stride) const {
    stride = 0;
    bool has_outer = false;
    for (const int axis : axes) {
      if (extents[axis] == 1) continue;
      if (has_outer && stride != strides[axis] * extents[axis]) return false;
      stride = strides[axis];
      has_outer = true;
    }
    return true;
  }

  mm::Operand operand() const {
    std::int64_t last_row = plane_stride;
    for (int axis = kGroup; axis < kChannel; ++axis)
      last_row += (extents[axis] - 1) * std::max<std::int64_t>(strides[axis], 0);
    return {data, strides[kGroup] / 8, strides[kImage] / 8,
            mm::tail_of(data, last_row, row_bytes())};
  }

  void set(int axis, std::int64_t extent, std::int64_t stride) {
    extents[axis] = extent;
    strides[axis] = extent > 1 ? stride : 0;
  }

  void advance(std::int64_t by) {
    data =
        reinterpret_cast<char*>(reinterpret_cast<std::uintptr_t>(data) + ((first_bit + by) >> 3));
    first_bit = (first_bit + by) & 7;
  }

  void slice(int axis, std::int64_t first, std::int64_t extent, std::int64_t step = 1) {
    if (extent > 0) advance(first * strides[axis]);
    set(axis, extent, extent > 1 ? strides[axis] * step : 0);
  }

  void flip() {
    for (int axis = kDepth; axis <= kWidth; ++axis)
      slice(axis, extents[axis] - 1, extents[axis], -1);
  }

  // Divides an axis among the groups.
  void group(int axis, std::int64_t groups) {
    set(kGroup, groups, extents[axis] / groups * strides[axis]);
    set(axis, extents[axis] / groups, strides[axis]);
  }

  View transposed() const {
    View other = *this;
    other.exchange(kImage, kChannel);
    return other;
  }

  void exchange(int one, int other) {
    std::swap(extents[one], extents[other]);
    std::swap(strides[one], strides[other]);
  }

  View plane(int index) const {
    View bytes = *this;
    bytes.advance(index * plane_stride);
    bytes.is_split = false;
    bytes.plane_stride = 0;
    return bytes;
  }

  static View like(char* data, int bits) {
    return {data, 0, bits, false, false, 0, {1, 1, 1, 1, 1, 1}, {}};
  }

  // Views a batch of matrices with its batches as the groups, and its rows along `rows_axis`.
  static View of(const mm::Rows& rows, int rows_axis) {
    View view = like(rows.data, rows.bits);
    view.set(kGroup, rows.batches, rows.batch_stride);
    view.set(rows_axis, rows.count, rows.row_stride);
    view.set(kChannel, rows.length, rows.step);
    return view;
  }
};

// Says how the taps move along one axis. The padding is that before the input, and may be negative.
struct Motion {
  std::int64_t stride = 1;
  std::int64_t dilation = 1;
  std::int64_t padding = 0;
};

// Hashes all that a route is chosen by. Any route gives the right result, so a collision could only
// cost time.
inline std::uint64_t fingerprint(std::initializer_list<const View*> views,
                                 const Motion (&motions)[3],
                                 std::initializer_list<std::int64_t> others) {
  std::uint64_t hash = 0;
  const auto add = [&](std::int64_t word) { hash = mm::mixed(hash, word); };
  for (const View* view : views) {
    add(reinterpret_cast<std::uintptr_t>(view->data) % mm::kAlignment +
        view->is_split * mm::kAlignment);
    for (int axis = kGroup; axis < kAxes; ++axis)
      add(view->extents[axis] << 32 ^ view->strides[axis]);
  }
  for (const Motion& motion : motions)
    add(motion.stride << 32 ^ motion.dilation), add(motion.padding);
  for (const std::int64_t word : others) add(word);
  return hash;
}

// Every launch computes this form, into which gradients and i16 GEMMs are also put. With g for the
// group, n the image, p the position, k the filter, t the tap and c the channel:
//
// out[g, n, p, k] = Σ over t and c of x[g, n, p·stride + t·dilation − padding, c] · w[g, k, t, c]
struct Correlation {
  View out, c, x, w;  // `c` has null data if it is not read.
  Motion motions[3];  // These are for the depth, the height and the width.

  bool has_terms() const { return !x.is_empty() && !w.is_empty(); }

  // Gives the window with its steps in units of `bits`. The correlation must have terms.
  Window window(int bits) const {
    Window window;
    for (int axis = kDepth; axis <= kWidth; ++axis) {
      const Motion& motion = motions[axis - kDepth];
      window.axes[kWidth - axis] = {Divisor::of(out.extents[axis]),
                                    Divisor::of(w.extents[axis]),
                                    std::int32_t(x.extents[axis]),
                                    std::int32_t(out.extents[axis] > 1 ? motion.stride : 1),
                                    std::int32_t(w.extents[axis] > 1 ? motion.dilation : 1),
                                    std::int32_t(motion.padding),
                                    x.strides[axis] / bits};
    }
    return window;
  }
};

// Binds a tensor that has passed `check_description`. `planes` is 1 if the tensor has a first axis
// for the planes of a split i16, and otherwise 0. From 2 to 5 axes follow that. `region` starts
// zeroed, and gets the bytes that the tensor touches.
inline ks_status bind_view(Argument argument, int planes, const Device& device, View& view,
                           Region& region) {
  const int bits = bits_of(argument.tensor->dtype), last = argument.tensor->ndim - 1;
  KS_TRY(mm::check_extents(argument));
  Region elements{};
  KS_TRY(mm::bind_elements(argument, device, elements, region));
  const int unit = std::min(bits, 8);
  view = View::like(region.data, bits);
  view.is_signed = is_signed(argument.tensor->dtype);
  view.is_split = planes > 0;
  view.plane_stride = planes * elements.strides[0] * unit;
  for (int axis = planes; axis <= last; ++axis) {
    view.set(axis == planes ? kImage : kChannel - (last - axis), elements.extents[axis],
             elements.strides[axis] * unit);
  }
  return KS_OK;
}

}  // namespace ks::cv
