//! Lists the element types, with their spellings, ABI codes and C++ names.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[rustfmt::skip]
pub enum Dtype {
    Bool, U8, I8, U16, I16, U32, I32, U64, I64, F16, Bf16, F32, F64, E4m3, E5m2,
    I4, U4, B1, Cf32, Cf64,
}

/// A kind of number. The values are those of DLPack's `DLDataTypeCode`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Signed = 0,
    Unsigned = 1,
    Float = 2,
    BrainFloat = 4,
    Complex = 5,
    Bool = 6,
    E4m3 = 10,
    E5m2 = 12,
}

struct Info {
    dtype: Dtype,
    class: Class,
    bits: u8,
    cpp: &'static str,
    /// The spellings are in lower case, between spaces. The first is the dtype's name.
    spellings: &'static str,
}

const fn info(
    dtype: Dtype,
    class: Class,
    bits: u8,
    cpp: &'static str,
    spellings: &'static str,
) -> Info {
    Info { dtype, class, bits, cpp, spellings }
}

#[rustfmt::skip]
const TABLE: [Info; 20] = [
    info(Dtype::Bool, Class::Bool, 8, "bool", "bool boolean"),
    info(Dtype::U8, Class::Unsigned, 8, "std::uint8_t", "u8 uint8 uint8_t"),
    info(Dtype::I8, Class::Signed, 8, "std::int8_t", "i8 s8 int8 int8_t"),
    info(Dtype::U16, Class::Unsigned, 16, "std::uint16_t", "u16 uint16 uint16_t"),
    info(Dtype::I16, Class::Signed, 16, "std::int16_t", "i16 s16 int16 int16_t"),
    info(Dtype::U32, Class::Unsigned, 32, "std::uint32_t", "u32 uint32 uint32_t"),
    info(Dtype::I32, Class::Signed, 32, "std::int32_t", "i32 s32 int32 int32_t int"),
    info(Dtype::U64, Class::Unsigned, 64, "std::uint64_t", "u64 uint64 uint64_t"),
    info(Dtype::I64, Class::Signed, 64, "std::int64_t", "i64 s64 int64 int64_t long"),
    info(Dtype::F16, Class::Float, 16, "__half", "f16 fp16 float16 half __half half_t"),
    info(Dtype::Bf16, Class::BrainFloat, 16, "__nv_bfloat16",
        "bf16 bfloat16 __nv_bfloat16 nv_bfloat16 bfloat16_t"),
    info(Dtype::F32, Class::Float, 32, "float", "f32 fp32 float32 float"),
    info(Dtype::F64, Class::Float, 64, "double", "f64 fp64 float64 double"),
    info(Dtype::E4m3, Class::E4m3, 8, "__nv_fp8_e4m3",
        "e4m3 fp8_e4m3 float8_e4m3fn __nv_fp8_e4m3 float_e4m3_t"),
    info(Dtype::E5m2, Class::E5m2, 8, "__nv_fp8_e5m2",
        "e5m2 fp8_e5m2 float8_e5m2 __nv_fp8_e5m2 float_e5m2_t"),
    info(Dtype::I4, Class::Signed, 4, "cutlass::int4b_t", "i4 s4 int4 int4b_t"),
    info(Dtype::U4, Class::Unsigned, 4, "cutlass::uint4b_t", "u4 uint4 uint4b_t"),
    info(Dtype::B1, Class::Unsigned, 1, "cutlass::uint1b_t", "b1 uint1b_t"),
    info(Dtype::Cf32, Class::Complex, 64, "cuda::std::complex<float>", "cf32 complex64 cfloat"),
    info(Dtype::Cf64, Class::Complex, 128, "cuda::std::complex<double>", "cf64 complex128 cdouble"),
];

impl Dtype {
    pub fn all() -> impl Iterator<Item = Dtype> + Clone {
        TABLE.iter().map(|info| info.dtype)
    }

    /// Reads any usual spelling, in any case, with or without a framework's prefix.
    pub fn parse(text: &str) -> Option<Dtype> {
        let text = text.to_ascii_lowercase();
        let bare = ["std::", "torch.", "np.", "numpy.", "cutlass::", "half::"]
            .iter()
            .find_map(|prefix| text.strip_prefix(prefix))
            .unwrap_or(&text);
        Dtype::all().find(|dtype| dtype.spellings().any(|spelling| spelling == bare))
    }

    pub fn spellings(self) -> impl Iterator<Item = &'static str> + Clone {
        self.info().spellings.split(' ')
    }

    pub fn name(self) -> &'static str {
        let spellings = self.info().spellings;
        spellings.split_once(' ').map_or(spellings, |(name, _)| name)
    }

    pub fn cpp(self) -> &'static str {
        self.info().cpp
    }

    /// Returns the dtype's name in C, if C has that type.
    pub fn c(self) -> Option<&'static str> {
        let is_plain = matches!(self, Dtype::Bool | Dtype::F32 | Dtype::F64)
            || (self.is_integer() && self.bits() >= 8);
        is_plain.then(|| self.cpp().trim_start_matches("std::"))
    }

    pub fn class(self) -> Class {
        self.info().class
    }

    pub fn bits(self) -> u8 {
        self.info().bits
    }

    /// Returns the ABI's code, which is DLPack's type code with the width in the second byte.
    pub fn code(self) -> i32 {
        self.class() as i32 | i32::from(self.bits()) << 8
    }

    pub fn is_integer(self) -> bool {
        matches!(self.class(), Class::Signed | Class::Unsigned)
    }

    pub fn is_float(self) -> bool {
        matches!(self.class(), Class::Float | Class::BrainFloat | Class::E4m3 | Class::E5m2)
    }

    pub fn is_complex(self) -> bool {
        self.class() == Class::Complex
    }

    /// Returns the unsigned integer as wide as this bool or integer. Other dtypes are unchanged.
    pub fn unsigned(self) -> Dtype {
        if !self.is_integer() && self != Dtype::Bool {
            return self;
        }
        Dtype::all()
            .find(|other| other.class() == Class::Unsigned && other.bits() == self.bits())
            .unwrap_or(self)
    }

    fn info(self) -> &'static Info {
        &TABLE[self as usize]
    }
}

impl fmt::Display for Dtype {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_names_its_own_dtype() {
        for dtype in Dtype::all() {
            assert_eq!(dtype.info().dtype, dtype);
            for spelling in dtype.spellings() {
                assert_eq!(Dtype::parse(&spelling.to_uppercase()), Some(dtype));
            }
        }
        assert_eq!(Dtype::parse("torch.float16"), Some(Dtype::F16));
    }

    #[test]
    fn codes_never_change() {
        let codes: Vec<i32> = Dtype::all().map(Dtype::code).collect();
        let released = [
            0x0806, 0x0801, 0x0800, 0x1001, 0x1000, 0x2001, 0x2000, 0x4001, 0x4000, 0x1002, 0x1004,
            0x2002, 0x4002, 0x080a, 0x080c, 0x0400, 0x0401, 0x0101, 0x4005, 0x8005,
        ];
        assert_eq!(codes, released);
    }
}
