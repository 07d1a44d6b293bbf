//! Words that generated code cannot use as names.

use std::collections::HashSet;
use std::sync::OnceLock;

pub static RUST_AND_PYTHON_KEYWORDS: Words = Words::new(
    "\
    abstract as async await become box break const continue crate do dyn else enum extern false \
    final fn for gen if impl in let loop macro match mod move mut override priv pub ref return \
    self Self static struct super trait true try type typeof unsafe unsized use virtual where \
    while yield \
    False None True and assert class def del elif except finally from global import is lambda \
    nonlocal not or pass raise with",
);

/// With the lower-case macros of compilers and the standard headers.
pub static C_AND_CPP_KEYWORDS: Words = Words::new(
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
pub static PYTHON_MODULES: Words = Words::new(
    "\
    abc array ast builtins cmath code collections compression copy ctypes cupy decimal enum \
    fractions functools hashlib io itertools json math numbers numpy operator os platform profile \
    queue random re select signal statistics string struct sys test threading time token \
    tokenize torch trace types typing",
);

/// What the generated entry points and wrappers call their own parameters and variables.
pub static ENTRY_POINT_NAMES: Words =
    Words::new("call choice detail dtype keys ks out std stream workspace workspace_bytes");

/// What the C functions and the wrappers of a user's template add, and macros of the C library.
pub static TEMPLATE_NAMES: Words = Words::new(
    "ks std stream workspace workspace_bytes I EOF NULL NAN INFINITY M_E M_PI Ok Err Some",
);

/// A list of words, indexed at its first use.
pub struct Words {
    text: &'static str,
    index: OnceLock<HashSet<&'static str>>,
}

impl Words {
    pub const fn new(text: &'static str) -> Self {
        Words { text, index: OnceLock::new() }
    }

    pub fn has(&self, word: &str) -> bool {
        self.index.get_or_init(|| self.text.split(' ').collect()).contains(word)
    }
}
