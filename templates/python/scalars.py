"""Encodes numbers in a given dtype. Nothing wraps or overflows; a float is rounded once."""

import builtins as _py
import math as _math

from runtime import _DTYPE_NAMES, _DTYPES, Error, _number, _Operand

_INTEGER_RANGES = {_DTYPES["bool"]: (0, 1)}
for _bits in (8, 16, 32, 64):
    for _kind, _lowest in ((f"uint{_bits}", 0), (f"int{_bits}", -(1 << _bits - 1))):
        _INTEGER_RANGES[_DTYPES[_kind]] = (_lowest, _lowest + (1 << _bits) - 1)

# Each format has its bits of exponent and of fraction, and the encoding of its largest finite
# value.
_FLOAT_FORMATS = {
    _DTYPES["float8_e4m3fn"]: (4, 3, 0x7E),
    _DTYPES["float8_e5m2"]: (5, 2, 0x7B),
    _DTYPES["float16"]: (5, 10, 0x7BFF),
    _DTYPES["bfloat16"]: (8, 7, 0x7F7F),
    _DTYPES["float32"]: (8, 23, 0x7F7FFFFF),
    _DTYPES["float64"]: (11, 52, 0x7FEFFFFFFFFFFFFF),
}
_COMPLEX_PARTS = {
    _DTYPES["complex64"]: _DTYPES["float32"],
    _DTYPES["complex128"]: _DTYPES["float64"],
}


def _does_not_fit(name: _py.str, number: _py.complex, dtype: _py.int) -> Error:
    # Python refuses to print an integer of thousands of digits.
    is_huge = _py.isinstance(number, _py.int) and number.bit_length() > 128
    shown = "an integer of over 128 bits" if is_huge else number
    message = f"`{name}` is {shown}, which {_DTYPE_NAMES[dtype]} cannot hold"
    return Error(Error.INVALID_ARGUMENT, message)


def _float_bits(number: _py.float, dtype: _py.int) -> _py.int | None:
    """Encodes a float, rounded to nearest with ties to even. Returns None if out of range."""
    exponent_bits, fraction_bits, largest = _FLOAT_FORMATS[dtype]
    sign_bit = 1 << exponent_bits + fraction_bits
    if number != number:
        return sign_bit - 1
    sign = sign_bit if number < 0 or (number == 0 and _math.copysign(1, number) < 0) else 0
    if number == 0:
        return sign
    if _py.abs(number) == _math.inf:
        # In e4m3, the encoding after the largest value is NaN.
        return None if largest + 2 == sign_bit else sign | largest + 1
    top, bottom = _py.abs(number).as_integer_ratio()
    bias = (1 << exponent_bits - 1) - 1
    exponent = _py.max(top.bit_length() - bottom.bit_length(), 1 - bias)
    top <<= _py.max(fraction_bits - exponent, 0)
    bottom <<= _py.max(exponent - fraction_bits, 0)
    steps, rest = _py.divmod(top, bottom)
    steps += 2 * rest + (steps & 1) > bottom
    # The leading bit of `steps` adds the last 1 to the exponent, unless it is subnormal.
    bits = (exponent + bias - 1 << fraction_bits) + steps
    return sign | bits if bits <= largest else None


def _encode(name: _py.str, value: _Operand, dtype: _py.int) -> _py.bytes:
    number = _number(name, value)
    if number is None:
        raise _py.TypeError(f"`{name}` is a {_py.type(value).__name__}; it must be a number")
    size, real, imaginary = dtype >> 11, number.real, number.imag
    if dtype in _COMPLEX_PARTS:
        part = _COMPLEX_PARTS[dtype]
        return _encode(name, real, part) + _encode(name, imaginary, part)
    if imaginary == 0 and dtype in _INTEGER_RANGES:
        lowest, highest = _INTEGER_RANGES[dtype]
        if lowest <= real <= highest and real == _py.int(real):
            return _py.int(real).to_bytes(size, "little", signed=lowest < 0)
    elif imaginary == 0 and (bits := _float_bits(real, dtype)) is not None:
        return bits.to_bytes(size, "little")
    raise _does_not_fit(name, number, dtype)


def _host_scalar(name: _py.str, value: _Operand) -> _py.complex | None:
    """Gives a scalar as exactly a bool, an int of 64 bits, a float or a complex."""
    number = _number(name, value)
    if _py.isinstance(number, _py.int) and not -(1 << 63) <= number < 1 << 64:
        message = f"`{name}` does not fit in 64 bits; pass a float if rounding is acceptable"
        raise Error(Error.INVALID_ARGUMENT, message)
    kinds: _py.tuple[_Operand, ...] = (_py.bool, _py.int, _py.float, _py.complex)
    return _py.next((kind(number) for kind in kinds if _py.isinstance(number, kind)), None)
