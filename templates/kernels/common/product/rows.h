// Describes an operand as a batch of rows. Its strides are in bits, so that dtypes smaller than a
// byte need no special case.
#pragma once

#include <algorithm>
#include <utility>

#include "../../region.h"
#include "../../rounding.h"
#include "params.h"

namespace ks::mm {

// The kernels index in 32 bits. The margin leaves room to round an extent up to whole tiles.
constexpr std::int64_t kMaxExtent = (std::int64_t{1} << 31) - 1024;
// This many bits are 2^39 bytes, which keeps a stride within the 2^40 bytes that TMA allows.
constexpr std::int64_t kLongestStride = std::int64_t{8} << 39;
// Each buffer in the workspace starts at a multiple of these bytes, as one from cudaMalloc would.
constexpr int kBufferAlignment = 256;

// Gives the size of the fewest equal pieces that are no larger than `most`, or else 1.
constexpr std::int64_t even_share(std::int64_t whole, std::int64_t most) {
  return ceil_div(whole, ceil_div(whole, most > 1 ? most : 1));
}

// Gives the bytes from one row to the next in a copy that the launcher makes.
constexpr std::int64_t padded_pitch(std::int64_t row_bytes) {
  // Rows that start at cache lines load faster, which is worth the padding unless they are short.
  // With this bound, padding adds less than a quarter to a row.
  constexpr int kCacheLineBytes = 128, kShortRowBytes = 4 * kCacheLineBytes;
  return round_up(row_bytes, row_bytes > kShortRowBytes ? kCacheLineBytes : kAlignment);
}

// Gives an operand's tail: the last 16 bytes that its rows reach into, or null if the rows fill
// those. The operand's memory may end within its tail. `last_row` is in bits from `data`, which is
// only an offset while a workspace is being sized.
inline const char* tail_of(const char* data, std::int64_t last_row, std::int64_t row_bytes) {
  if (row_bytes % kAlignment == 0) return nullptr;
  return reinterpret_cast<const char*>(reinterpret_cast<std::uintptr_t>(data) + last_row / 8 +
                                       row_bytes / kAlignment * kAlignment);
}

struct Rows {
  char* data;
  int bits;
  bool is_signed;
  std::int64_t batches, count, length;
  std::int64_t batch_stride, row_stride, step;  // A stride is 0 along an extent of 1.

  std::int64_t row_bytes() const { return ceil_div(length * bits, 8); }
  bool is_empty() const { return batches == 0 || count == 0 || length == 0; }
  bool has_dense_rows() const { return length <= 1 || step == bits; }

  Rows transposed() const {
    Rows other = *this;
    std::swap(other.count, other.length);
    std::swap(other.row_stride, other.step);
    return other;
  }

  // Says whether every row starts at a multiple of `bytes`.
  bool is_aligned(int bytes) const {
    return reinterpret_cast<std::uintptr_t>(data) % bytes == 0 &&
           (batch_stride | row_stride) % (8 * bytes) == 0;
  }

  // Says whether TMA and cp.async can move the rows as they lie, without a copy.
  bool is_loadable() const {
    return has_dense_rows() && is_aligned(kAlignment) && length * bits % 8 == 0 &&
           (count == 1 || row_stride >= length * bits) && row_stride < kLongestStride &&
           batch_stride >= 0 && batch_stride < kLongestStride;
  }

  // TMA stores whole runs of 16 bytes, which would overrun a row that ends within one.
  bool is_storable() const { return is_loadable() && row_bytes() % kAlignment == 0; }

  Operand operand() const {
    return {data, batch_stride / 8, count > 1 ? row_stride / 8 : round_up(row_bytes(), kAlignment),
            tail_of(data, (batches - 1) * batch_stride + (count - 1) * row_stride, row_bytes()),
            step / 8};
  }
};

inline ks_status check_extents(Argument argument) {
  const auto [name, tensor] = argument;
  for (int axis = 0; axis < tensor->ndim; ++axis) {
    if (tensor->shape[axis] > kMaxExtent * 8 / std::max(bits_of(tensor->dtype), 8)) {
      return fail(KS_INVALID_SHAPE,
                  "`%s` is too long along axis %d; keep it within 2^31 - 1024 elements and bytes",
                  name, axis);
    }
  }
  return KS_OK;
}

// Checks that `argument`, which has passed `check_description`, is a matrix or a batch of them.
inline ks_status check_matrix(Argument argument) {
  const auto [name, tensor] = argument;
  if (tensor->ndim != 2 && tensor->ndim != 3) {
    return fail(KS_INVALID_SHAPE, "`%s` has rank %d; give it 2 dimensions, or 3 for a batch", name,
                tensor->ndim);
  }
  return check_extents(argument);
}

// Binds a tensor whose elements may be smaller than a byte. `elements` starts zeroed, and gets the
// tensor's shape and strides, which for such a packed tensor count elements instead of bytes.
// `region` gets the bytes that the tensor touches.
inline ks_status bind_elements(Argument argument, const Device& device, Region& elements,
                               Region& region) {
  const int bits = bits_of(argument.tensor->dtype);
  ks_tensor tensor = *argument.tensor;
  if (bits < 8) tensor.dtype = KS_U8;
  KS_TRY(bind_region({argument.name, &tensor}, device, elements));
  region = elements;
  if (bits >= 8 || region.data == nullptr) return KS_OK;
  if (*std::min_element(elements.strides, elements.strides + elements.rank) < 0) {
    return fail(KS_INVALID_SHAPE, "`%s` is packed, so it can have no negative stride",
                argument.name);
  }
  region = {argument.name, region.data, 1, 1, {ceil_div(elements.span() * bits, 8)}, {1}};
  return KS_OK;
}

// Makes the last two axes of `argument`, which has passed `check_matrix`, the rows and their
// elements.
inline ks_status bind_rows(Argument argument, const Device& device, Rows& rows, Region& region) {
  const int bits = bits_of(argument.tensor->dtype), last = argument.tensor->ndim - 1;
  Region elements{};
  KS_TRY(bind_elements(argument, device, elements, region));
  const int unit = std::min(bits, 8);
  rows = {region.data,
          bits,
          is_signed(argument.tensor->dtype),
          last == 2 ? elements.extents[0] : 1,
          elements.extents[last - 1],
          elements.extents[last],
          last == 2 ? elements.strides[0] * unit : 0,
          elements.strides[last - 1] * unit,
          elements.strides[last] * unit};
  return KS_OK;
}

}  // namespace ks::mm
