// Converts a host scalar of any dtype to a functor's arithmetic type.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cfloat>
#include <cstring>

#include "../../tensor.h"
#include "params.h"

namespace ks::ew {

static_assert(LDBL_MANT_DIG >= 64, "a long double must hold every 64-bit integer");

struct Number {
  long double real;
  long double imaginary = 0;
};

template <class T>
T read_as(const char* address, int index = 0) {
  T value;
  std::memcpy(static_cast<void*>(&value), address + index * sizeof(T), sizeof(T));
  return value;
}

inline ks_status read_scalar(Argument argument, Number* number) {
  const auto [name, tensor] = argument;
  if (tensor->data == nullptr) return fail(KS_INVALID_ARGUMENT, "`%s` has null data", name);
  const char* address = first_element(*tensor);
  long double& real = number->real;
  // clang-format off
  switch (tensor->dtype) {
    case KS_BOOL: real = read_as<std::uint8_t>(address) != 0; break;
    case KS_U8: real = read_as<std::uint8_t>(address); break;
    case KS_I8: real = read_as<std::int8_t>(address); break;
    case KS_U16: real = read_as<std::uint16_t>(address); break;
    case KS_I16: real = read_as<std::int16_t>(address); break;
    case KS_U32: real = read_as<std::uint32_t>(address); break;
    case KS_I32: real = read_as<std::int32_t>(address); break;
    case KS_U64: real = read_as<std::uint64_t>(address); break;
    case KS_I64: real = read_as<std::int64_t>(address); break;
    case KS_F16: real = __half2float(read_as<__half>(address)); break;
    case KS_BF16: real = __bfloat162float(read_as<__nv_bfloat16>(address)); break;
    case KS_F32: real = read_as<float>(address); break;
    case KS_F64: real = read_as<double>(address); break;
    case KS_CF32: *number = {read_as<float>(address), read_as<float>(address, 1)}; break;
    case KS_CF64: *number = {read_as<double>(address), read_as<double>(address, 1)}; break;
    // clang-format on
    default:
      return fail(KS_INVALID_DTYPE, "the scalar `%s` is %s; use an integer, float or complex type",
                  name, dtype_name(tensor->dtype));
  }
  return KS_OK;
}

// Fills a chunk with `first` and `second` in turn.
template <class T>
ScalarBits repeated(T first, T second) {
  T values[kChunkBytes / sizeof(T)];
  for (std::size_t i = 0; i < kChunkBytes / sizeof(T); ++i) values[i] = i % 2 == 0 ? first : second;
  return read_as<ScalarBits>(reinterpret_cast<const char*>(values));
}

template <class T>
ScalarBits repeated(T value) {
  return repeated(value, value);
}

inline ks_status encode_integer(const char* name, long double value, ks_dtype dtype, bool negate,
                                ScalarBits* bits) {
  const int size = size_of(dtype);
  const bool is_signed = (dtype & 0xff) == (KS_I8 & 0xff);
  const std::uint64_t highest =
      dtype == KS_BOOL ? 1 : ~std::uint64_t{0} >> (64 - 8 * size + is_signed);
  const long double lowest = is_signed ? -1.0L - highest : 0;
  const long double magnitude = value < 0 ? -value : value;
  if (!(value >= lowest && value <= highest) ||
      static_cast<std::uint64_t>(magnitude) != magnitude) {
    return fail(
        KS_INVALID_ARGUMENT,
        "the scalar `%s` is %.20Lg, which %s cannot hold; convert the tensors to a type that can",
        name, value, dtype_name(dtype));
  }
  auto wrapped = static_cast<std::uint64_t>(magnitude);
  if ((value < 0) != negate) wrapped = -wrapped;
  *bits = size == 1   ? repeated<std::uint8_t>(wrapped)
          : size == 2 ? repeated<std::uint16_t>(wrapped)
          : size == 4 ? repeated<std::uint32_t>(wrapped)
                      : repeated(wrapped);
  return KS_OK;
}

// Encodes a scalar for the kernel. A scalar for a narrower float always travels as an f32. `round`
// first rounds it to the precision of f16 or bf16.
inline ks_status encode_scalar(const char* name, Number number, ks_dtype dtype, bool negate,
                               bool round, ScalarBits* bits) {
  if (number.imaginary != 0 && dtype != KS_CF32 && dtype != KS_CF64) {
    return fail(KS_INVALID_ARGUMENT, "the scalar `%s` is complex, but the tensors are %s", name,
                dtype_name(dtype));
  }
  const long double real = negate ? -number.real : number.real;
  const long double imaginary = negate ? -number.imaginary : number.imaginary;
  switch (dtype) {
    case KS_F16:
      *bits = repeated<float>(round ? __half2float(__double2half(real)) : real);
      return KS_OK;
    case KS_BF16:
      *bits = repeated<float>(round ? __bfloat162float(__double2bfloat16(real)) : real);
      return KS_OK;
    case KS_E4M3:
    case KS_E5M2:
    case KS_F32:
      *bits = repeated<float>(real);
      return KS_OK;
    case KS_F64:
      *bits = repeated<double>(real);
      return KS_OK;
    case KS_CF32:
      *bits = repeated<float>(real, imaginary);
      return KS_OK;
    case KS_CF64:
      *bits = repeated<double>(real, imaginary);
      return KS_OK;
    default:
      return encode_integer(name, number.real, dtype, negate, bits);
  }
}

}  // namespace ks::ew
