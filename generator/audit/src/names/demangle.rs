//! Demangles within limits, since a symbol that refers back to itself can expand exponentially.

use std::fmt;

use cpp_demangle::{DemangleOptions, ParseOptions, Symbol};

use super::mangled;

/// CUTLASS's names nest deeper than the demangler's default allows.
const DEEPEST: u32 = 256;
const LONGEST_OUTPUT: usize = 256 << 10;

pub fn signature(symbol: &str) -> Option<String> {
    demangle(symbol, DemangleOptions::new())
}

/// Demangles a function's name without its return type and parameters.
pub fn name(symbol: &str) -> Option<String> {
    demangle(symbol, DemangleOptions::new().no_params().no_return_type())
}

fn demangle(symbol: &str, options: DemangleOptions) -> Option<String> {
    let symbol = mangled::without_static_prefix(symbol);
    // The demangler would read a C function named `f` as the type `float`.
    if !symbol.starts_with("_Z") || symbol.len() > LONGEST_OUTPUT {
        return None;
    }
    let limit = ParseOptions::default().recursion_limit(DEEPEST);
    let parsed = Symbol::new_with_options(symbol.as_bytes(), &limit).ok()?;
    let mut output = Bounded(String::with_capacity(2 * symbol.len()));
    parsed.structured_demangle(&mut output, &options.recursion_limit(DEEPEST)).ok()?;
    Some(output.0)
}

struct Bounded(String);

impl fmt::Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        if self.0.len() + text.len() > LONGEST_OUTPUT {
            return Err(fmt::Error);
        }
        self.0.push_str(text);
        Ok(())
    }
}

/// Drops anonymous namespaces and those that tools generate, which nobody writes.
pub fn without_generated_namespaces(demangled: &str) -> String {
    let mut plain = String::with_capacity(demangled.len());
    for piece in demangled.split_inclusive("::") {
        let Some(scope) = piece.strip_suffix("::") else { return plain + piece };
        let before = scope.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
        plain.push_str(match scope.strip_suffix("(anonymous namespace)") {
            Some(before) => before,
            None if mangled::is_generated_namespace(&scope[before.len()..]) => before,
            None => piece,
        });
    }
    plain
}
