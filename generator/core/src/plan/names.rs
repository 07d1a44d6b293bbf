//! Every symbol, identifier and code that a library gets.

use std::collections::{HashMap, HashSet};
use std::sync::OnceLock;

use heck::ToUpperCamelCase;

use super::{Enum, KeyValue, Variant};
use crate::diagnostic::{Diagnostic, Diagnostics, Span, Spanned};
use crate::dtype::Dtype;
use crate::spec::Spec;

/// Starts the ABI's types, our own source files and, after `NAME_`, our hidden symbols.
pub const RESERVED_PREFIX: &str = "ks_";

static RUST_AND_PYTHON_KEYWORDS: Words = Words::new(
    "\
    abstract as async await become box break const continue crate do dyn else enum extern false \
    final fn for gen if impl in let loop macro match mod move mut override priv pub ref return \
    self Self static struct super trait true try type typeof unsafe unsized use virtual where \
    while yield \
    False None True and assert class def del elif except finally from global import is lambda \
    nonlocal not or pass raise with",
);

/// With the lower-case macros of compilers and the standard headers.
static C_AND_CPP_KEYWORDS: Words = Words::new(
    "\
    alignas alignof and_eq asm auto bitand bitor bool case catch char char8_t char16_t char32_t \
    co_await co_return co_yield compl concept const_cast consteval constexpr constinit decltype \
    default delete double dynamic_cast explicit export float friend goto inline int long mutable \
    namespace new noexcept not_eq nullptr operator or_eq private protected public register \
    reinterpret_cast requires restrict short signed sizeof static_assert static_cast switch \
    template this thread_local throw typedef typeid typename typeof_unqual union unsigned using \
    void volatile wchar_t xor xor_eq \
    complex errno imaginary linux math_errhandling noreturn stderr stdin stdout unix",
);

/// Standard and framework modules that a library might plausibly be named after.
static PYTHON_MODULES: Words = Words::new(
    "\
    abc array ast builtins cmath code collections compression copy ctypes cupy decimal enum \
    fractions functools hashlib io itertools json math numbers numpy operator os platform profile \
    queue random re select signal statistics string struct sys test threading time token \
    tokenize torch trace types typing",
);

/// What the generated entry points and wrappers call their own parameters and variables.
static ENTRY_POINT_NAMES: Words =
    Words::new("call choice detail dtype keys ks out std stream workspace workspace_bytes");

/// A list of words, indexed at its first use.
struct Words {
    text: &'static str,
    index: OnceLock<HashSet<&'static str>>,
}

impl Words {
    const fn new(text: &'static str) -> Self {
        Words { text, index: OnceLock::new() }
    }

    fn has(&self, word: &str) -> bool {
        self.index.get_or_init(|| self.text.split(' ').collect()).contains(word)
    }
}

/// A kernel's name in Rust and Python.
pub fn function(kernel: &str) -> String {
    let suffix = if RUST_AND_PYTHON_KEYWORDS.has(kernel) { "_" } else { "" };
    format!("{kernel}{suffix}")
}

/// An argument's name in every language. Upper-case names could be macros, so none is left.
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

pub fn entry_symbol(library: &str, kernel: &str) -> String {
    format!("{library}_{kernel}")
}

pub fn workspace_symbol(library: &str, kernel: &str) -> String {
    format!("{library}_{kernel}_workspace")
}

/// One of templates/kernels, as an `#include` names it.
pub fn own_header(path: &str) -> String {
    format!("\"kernsmith/{path}\"")
}

pub fn instance_symbol(library: &str, stem: &str) -> String {
    format!("{library}_{RESERVED_PREFIX}{stem}")
}

/// FNV-1a of the name, so that no other name, and no order, affects it. Bit 30 keeps it apart
/// from the dtypes' codes.
pub fn code(name: &str) -> i32 {
    let hash = name
        .bytes()
        .fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    (hash & 0x3fff_ffff | 0x4000_0000).cast_signed()
}

pub fn name_key(library: &str, parameter: &str, name: &str) -> KeyValue {
    let c = format!("{library}_{parameter}_{name}").to_ascii_uppercase();
    KeyValue { code: code(name), name: name.into(), c }
}

pub fn dtype_constant(dtype: Dtype) -> String {
    format!("KS_{}", dtype.name().to_ascii_uppercase())
}

pub fn dtype_key(dtype: Dtype) -> KeyValue {
    KeyValue { code: dtype.code(), name: dtype.name().into(), c: dtype_constant(dtype) }
}

pub fn enumeration<'a>(
    library: &str,
    parameter: &str,
    names: impl Iterator<Item = &'a str>,
) -> Enum {
    let variant = |name: &str| {
        let KeyValue { code, name, c } = name_key(library, parameter, name);
        Variant { rust: name.to_upper_camel_case(), name, c, code }
    };
    Enum {
        name: parameter.into(),
        rust: parameter.to_upper_camel_case(),
        variants: names.map(variant).collect(),
    }
}

/// A file name as it may stand in a comment or a docstring of any language.
pub fn comment_safe(text: &str) -> String {
    let safe = |c: char| if c.is_ascii_alphanumeric() || "._-+ ".contains(c) { c } else { '_' };
    text.chars().map(safe).collect()
}

/// `_t` alone is not enough to refuse a kernel: `matmul_t` is a fine name.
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

/// Refuses names that would give two things one symbol, macro or function.
pub fn check(spec: &Spec, enums: &[Enum], diagnostics: &mut Diagnostics) {
    let library = &spec.name.value;
    for Spanned { value, span } in
        spec.kernels.iter().map(|kernel| &kernel.name).chain([&spec.name])
    {
        if has_reserved_prefix(value) {
            let message =
                format!("`{value}` would collide with Kernsmith's own `{RESERVED_PREFIX}` names");
            diagnostics.push(Diagnostic::error(*span, message, "choose another name"));
        }
    }

    for Spanned { value: kernel, span } in spec.kernels.iter().map(|kernel| &kernel.name) {
        let symbol = entry_symbol(library, kernel);
        if is_reserved_in_c(&symbol) {
            let message = format!("C and C++ reserve the name `{symbol}`");
            diagnostics.push(Diagnostic::error(*span, message, format!("rename `{kernel}`")));
        }
    }
    if PYTHON_MODULES.has(library) || RUST_AND_PYTHON_KEYWORDS.has(library) {
        let message = format!("`{library}` is a keyword or a well-known Python module");
        let remedy = "choose another name if you will import or include the bindings under it";
        diagnostics.push(Diagnostic::warning(spec.name.span, message, remedy));
    }

    let mut owners: HashMap<String, String> = HashMap::new();
    for function in ["prepare", "last_error"] {
        owners.insert(
            entry_symbol(library, function),
            format!("the library's `{function}` function"),
        );
    }
    owners.insert(entry_symbol(library, "Error"), "the bindings' `Error` type".into());
    for names in enums {
        owners.insert(
            entry_symbol(library, &names.rust),
            format!("the bindings' `{}` type", names.rust),
        );
        for variant in &names.variants {
            owners.insert(variant.c.clone(), format!("the constant `{}`", variant.c));
        }
    }
    let mut claim = |symbol: String, owner: String, kernel: &str, span: Span| {
        if let Some(earlier) = owners.insert(symbol, owner.clone()) {
            let message = format!("{owner} would have the same name as {earlier}");
            diagnostics.push(Diagnostic::error(span, message, format!("rename `{kernel}`")));
        }
    };
    for Spanned { value: kernel, span } in spec.kernels.iter().map(|kernel| &kernel.name) {
        let owner = format!("the kernel `{kernel}`");
        if function(kernel) != *kernel {
            claim(entry_symbol(library, &function(kernel)), owner.clone(), kernel, *span);
        }
        claim(entry_symbol(library, kernel), owner, kernel, *span);
        let owner = format!("the workspace function of `{kernel}`");
        claim(workspace_symbol(library, kernel), owner, kernel, *span);
    }
}

pub fn check_unit(unit: &str, span: Span) -> Result<(), Diagnostic> {
    if has_reserved_prefix(unit) {
        let message = format!(
            "the unit `{unit}` would collide with Kernsmith's own `{RESERVED_PREFIX}` files"
        );
        return Err(Diagnostic::error(span, message, "start it with something else"));
    }
    Ok(())
}
