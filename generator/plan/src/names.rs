//! Chooses every symbol, identifier and code that a library gets.

mod collisions;
mod reserved;

use std::collections::HashSet;

use heck::ToUpperCamelCase;
use kernsmith_spec::dtype::Dtype;
use kernsmith_spec::expr::Value;

pub use self::collisions::{check, check_unit};
use self::reserved::*;
use super::{Enum, KeyValue, Variant};

/// This prefix starts the ABI's types, our own source files and, after `NAME_`, our hidden symbols.
pub const RESERVED_PREFIX: &str = "ks_";

/// This is the stem of the stubs' source. Some build tools link in the order of the sources' names,
/// and the stubs must come last.
pub const STUBS: &str = "zz_ks_stubs";

/// Returns whether `NAME.h` has the name of one of the C library's headers.
pub fn is_c_library_header(library: &str) -> bool {
    C_LIBRARY_HEADERS.has(library)
}

/// Returns a kernel's name in Rust and Python.
pub fn function(kernel: &str) -> String {
    let suffix = if RUST_AND_PYTHON_KEYWORDS.has(kernel) { "_" } else { "" };
    format!("{kernel}{suffix}")
}

/// Returns an argument's name in every language. It is never upper case, since such a name could be
/// a macro.
pub fn argument(written: &str) -> String {
    let name = written.trim_start_matches('_').to_ascii_lowercase();
    if !name.starts_with(|first: char| first.is_ascii_alphabetic()) {
        return format!("x{name}");
    }
    let taken = RUST_AND_PYTHON_KEYWORDS.has(&name)
        || C_AND_CPP_KEYWORDS.has(&name)
        || ENTRY_POINT_NAMES.has(&name)
        || name.starts_with(RESERVED_PREFIX)
        || name.ends_with("_t");
    if taken { name + "_" } else { name }
}

/// Returns the name of a template's argument or param in every language. Its case is kept, since
/// the user's `cpp("…")` and keyword arguments spell it.
pub fn own_argument(written: &str) -> String {
    let name = written.trim_start_matches('_');
    if !name.starts_with(|first: char| first.is_ascii_alphabetic()) || has_reserved_prefix(name) {
        return format!("x{name}");
    }
    let taken =
        RUST_AND_PYTHON_KEYWORDS.has(name) || is_reserved_in_c(name) || TEMPLATE_NAMES.has(name);
    if taken { format!("{name}_") } else { name.to_owned() }
}

pub fn rust_constant(written: &str) -> String {
    let name = written.to_ascii_uppercase().replace(['-', '.'], "_");
    if name.starts_with(|first: char| first.is_ascii_alphabetic()) {
        name
    } else {
        format!("M{name}")
    }
}

/// Returns the name of a Rust type, type parameter or variant.
pub fn rust_type(written: &str) -> String {
    match written.to_upper_camel_case() {
        name if !name.starts_with(|first: char| first.is_ascii_alphabetic()) => format!("V{name}"),
        name if name == "Self" || name == "S" => name + "_",
        name => name,
    }
}

pub fn entry_symbol(library: &str, kernel: &str) -> String {
    format!("{library}_{kernel}")
}

/// Names the function that gives the shapes and dtypes of the outputs of the function `symbol`.
pub fn outputs_symbol(symbol: &str) -> String {
    format!("{symbol}_outputs")
}

/// Spells a header of templates/kernels as an `#include` names it.
pub fn own_header(path: &str) -> String {
    format!("\"kernsmith/{path}\"")
}

/// This header of templates/kernels defines `python_symbol`.
pub const PYTHON_BINDING: &str = "python/binding_impl.h";

/// Names the function through which a Python module reaches the library.
pub fn python_symbol(library: &str) -> String {
    hidden_symbol(library, "bind", "python")
}

pub fn packed_symbol(library: &str, kernel: &str) -> String {
    hidden_symbol(library, "packed", kernel)
}

/// Names a function that the library exports for the bindings or the commands, but not in its
/// header.
pub fn hidden_symbol(library: &str, purpose: &str, kernel: &str) -> String {
    format!("{library}_{RESERVED_PREFIX}{purpose}_{kernel}")
}

/// Hashes with FNV-1a and then SplitMix64's finaliser. Without the finaliser, texts that end alike
/// would sort together.
pub fn hash<'a>(parts: impl IntoIterator<Item = &'a str>) -> u64 {
    let bytes = parts.into_iter().flat_map(|part| part.bytes().chain([0]));
    let hash = bytes.fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3)
    });
    let hash = (hash ^ hash >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let hash = (hash ^ hash >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    hash ^ hash >> 31
}

/// Makes a stem from the text alone, so that the order of rows does not matter.
pub fn hashed_stem<'a>(kernel: &str, parts: impl Iterator<Item = &'a str>) -> String {
    format!("{:016x}_{kernel}", hash(parts))
}

/// Tells apart things of one name by a hash of their contents. Unlike a serial number, the hash
/// does not change when others are added.
pub fn tagged(name: &str, hash: u64) -> String {
    format!("{name}_{:08x}", hash as u32)
}

/// Adds `name` to `taken`, made longer if a hash has collided.
pub fn unused(mut name: String, taken: &mut HashSet<String>) -> String {
    while !taken.insert(name.clone()) {
        name.push('x');
    }
    name
}

pub fn instance_symbol(library: &str, stem: &str) -> String {
    format!("{library}_{RESERVED_PREFIX}{stem}")
}

/// Names a user's variable that the units of one `group` share, and that nothing outside the
/// library can see.
pub fn variable_symbol(library: &str, group: u64, symbol: &str) -> String {
    instance_symbol(library, &format!("state_{group:016x}_{symbol}"))
}

/// Returns the name that one of a library's symbols has in the crate that `tag` stands for.
pub fn crate_symbol(library: &str, tag: u64, symbol: &str) -> String {
    instance_symbol(library, &format!("crate_{tag:016x}_{symbol}"))
}

/// The code is the name's FNV-1a hash, so that no other name, and no order, affects it. Bit 30
/// keeps it apart from the dtypes' codes.
pub fn code(name: &str) -> i32 {
    let hash = name
        .bytes()
        .fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    (hash & 0x3fff_ffff | 0x4000_0000).cast_signed()
}

/// Names an axis's value that is not a dtype, an integer or a bool: `fast`, or `m128_n64` for
/// `{m: 128, n: 64}`.
pub fn word(value: &Value) -> String {
    let text = match value {
        Value::Name(name) => return name.to_string(),
        Value::Record(fields) => {
            let mut fields: Vec<_> = fields.iter().collect();
            fields.sort_by_key(|(name, _)| name);
            let field = |(name, own): &(String, Value)| match own {
                Value::Int(_) => format!("{name}{}", word(own)),
                _ => format!("{name}_{}", word(own)),
            };
            return fields.into_iter().map(field).collect::<Vec<_>>().join("_");
        }
        Value::Int(_) | Value::Float(_) => value.to_string().replace('-', "neg"),
        other => other.to_string(),
    };
    let parts = text
        .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
        .filter(|part| !part.is_empty());
    Some(parts.collect::<Vec<_>>().join("_"))
        .filter(|word| !word.is_empty())
        .unwrap_or("empty".into())
}

pub fn name_key(library: &str, parameter: &str, name: &str) -> KeyValue {
    let c = variant(library, parameter, name).c;
    KeyValue { code: code(name).into(), name: name.into(), c: c.into() }
}

pub fn dtype_constant(dtype: Dtype) -> String {
    format!("KS_{}", dtype.name().to_ascii_uppercase())
}

pub fn dtype_key(dtype: Dtype) -> KeyValue {
    KeyValue {
        code: dtype.code().into(),
        name: dtype.name().into(),
        c: dtype_constant(dtype).into(),
    }
}

pub fn enumeration(parameter: &str) -> Enum {
    Enum { name: parameter.into(), rust: rust_type(parameter), variants: Vec::new() }
}

pub fn variant(library: &str, parameter: &str, name: &str) -> Variant {
    let c = format!("{library}_{parameter}_{name}").to_ascii_uppercase();
    Variant { name: name.into(), c, rust: rust_type(name), code: code(name) }
}

/// A name that only ends in `_t` is allowed, since `matmul_t` is a fine name for a kernel.
fn is_reserved_in_c(symbol: &str) -> bool {
    static TYPES: Words = Words::new(
        "size ssize ptrdiff intptr uintptr intmax uintmax max_align nullptr float double",
    );
    let is_type = |stem: &str| {
        let kind = stem.trim_start_matches('u').trim_end_matches(|c: char| c.is_ascii_digit());
        TYPES.has(stem) || matches!(kind, "int" | "int_least" | "int_fast")
    };
    C_AND_CPP_KEYWORDS.has(symbol) || symbol.strip_suffix("_t").is_some_and(is_type)
}

fn has_reserved_prefix(name: &str) -> bool {
    format!("{name}_").to_ascii_lowercase().starts_with(RESERVED_PREFIX)
}

const REFERENCE_SUFFIX: &str = "_ks_reference";

/// Names the hidden kernel that stands for a kernel's `reference`.
pub fn reference_kernel(kernel: &str) -> String {
    format!("{kernel}{REFERENCE_SUFFIX}")
}

/// Words a kernel's name or a row's label for a message, since no spec has a hidden kernel's name.
pub fn in_message(label: &str) -> String {
    let (kernel, axes) = label.split_once('/').unwrap_or((label, ""));
    match kernel.strip_suffix(REFERENCE_SUFFIX) {
        Some(checked) if axes.is_empty() => format!("the reference of `{checked}`"),
        Some(checked) => format!("the reference of `{checked}` for {axes}"),
        None => label.to_owned(),
    }
}
