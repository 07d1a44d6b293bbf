//! Reads what it can from a mangled name directly, since demangling takes a hundred times as long.

/// nvcc wraps `__device__` and `__host__ __device__` lambdas in these types.
const LAMBDA_WRAPPERS: [&str; 2] = ["17__nv_dl_wrapper_t", "18__nv_hdl_wrapper_t"];
/// nvcc names these namespaces after the source, between two hashes.
const UNIT_NAMESPACES: [&str; 2] = ["_GLOBAL__N_", "_INTERNAL_"];
/// Libraries' inline namespaces start with one of these, followed by a version.
const VERSION_NAMESPACES: [&str; 4] = ["CUB_", "THRUST_", "_V_", "__cxx"];

/// Recognises a namespace that changes from build to build, and that nobody writes.
pub fn is_generated_namespace(namespace: &str) -> bool {
    let is_version = |rest: &str| rest.starts_with(|c: char| c.is_ascii_digit());
    UNIT_NAMESPACES.iter().any(|prefix| namespace.starts_with(prefix))
        || VERSION_NAMESPACES
            .iter()
            .any(|prefix| namespace.strip_prefix(prefix).is_some_and(is_version))
        || namespace.strip_prefix("__").is_some_and(|rest| rest.parse::<u32>().is_ok())
}

/// Strips what nvcc puts before a local symbol under `-rdc`: `__nv_static_`, the length of the
/// unit's name, that name, and `_`.
pub fn without_static_prefix(symbol: &str) -> &str {
    let stripped = || {
        let (length, rest) = number(symbol.strip_prefix("__nv_static_")?)?;
        rest.strip_prefix('_')?.get(length..)?.strip_prefix('_')
    };
    stripped().unwrap_or(symbol)
}

/// Returns the qualified name up to the template arguments, or `None` if that takes a demangler, as
/// for an operator or a function's local.
pub fn template(symbol: &str) -> Option<String> {
    let symbol = without_static_prefix(symbol);
    let Some(rest) = symbol.strip_prefix("_Z") else { return Some(symbol.to_owned()) };
    let is_nested = rest.starts_with('N');
    let mut rest = if is_nested { rest[1..].trim_start_matches(['K', 'V']) } else { rest };
    let mut path = Vec::new();
    if let Some(after) = rest.strip_prefix("St") {
        path.push("std");
        rest = after;
    }
    loop {
        let (name, after) = identifier(rest.strip_prefix('L').unwrap_or(rest))?;
        rest = after;
        let is_last = !is_nested || rest.starts_with(['I', 'E']);
        if is_last || !is_generated_namespace(name) {
            path.push(name);
        }
        if is_last {
            return Some(path.join("::"));
        }
    }
}

/// Tells whether the symbol mentions a lambda, or returns `None` if only a demangler can tell.
pub fn is_lambda(symbol: &str) -> Option<bool> {
    if !without_static_prefix(symbol).starts_with("_Z") {
        return Some(false);
    }
    if LAMBDA_WRAPPERS.iter().any(|wrapper| symbol.contains(wrapper)) {
        return Some(true);
    }
    if !symbol.contains("Ul") {
        return Some(false);
    }
    // A closure is `Ul`, its parameters, `E`, a number and `_`, after the `E` that ends its
    // function. Elsewhere `Ul` may well be part of a word.
    let (_, closure) = symbol.split_once("EUl")?;
    let ends = |rest: &str| rest.trim_start_matches(|c: char| c.is_ascii_digit()).starts_with('_');
    closure.split('E').skip(1).any(ends).then_some(true)
}

/// Yields each word of a symbol, after the codes before it. This is a guess, as a number may be a
/// value and not a word's length.
fn words(symbol: &str) -> impl Iterator<Item = (&str, &str)> {
    let mut rest = symbol;
    std::iter::from_fn(move || {
        let starts = rest.match_indices(|c: char| c.is_ascii_digit()).map(|(start, _)| start);
        let found = starts.into_iter().find_map(|start| {
            let (codes, counted) = rest.split_at(start);
            let (word, after) = identifier(counted)?;
            let is_value =
                matches!(codes.as_bytes(), [.., b'L', b'a'..=b'z'] | [.., b'L', _, b'n']);
            let is_index = word.starts_with('_') && codes.ends_with(['S', 'T', 'A']);
            let is_inside = codes.ends_with(|c: char| c.is_ascii_digit());
            let is_word = word.len() > 2 && (!word.starts_with(['E', '_']) || word.len() > 5);
            (is_word && !is_value && !is_index && !is_inside).then_some((codes, word, after))
        });
        let (codes, word, after) = found.unwrap_or((rest, "", ""));
        rest = after;
        (!codes.is_empty() || !word.is_empty()).then_some((codes, word))
    })
}

pub fn identifiers(symbol: &str) -> impl Iterator<Item = &str> {
    words(symbol)
        .map(|(_, word)| word)
        .filter(|word| !word.is_empty() && !is_generated_namespace(word))
}

/// Drops generated namespaces. The result is for comparing, and can no longer be demangled.
pub fn without_generated_namespaces(symbol: &str) -> String {
    let words = words(without_static_prefix(symbol));
    words
        .flat_map(|(codes, word)| [codes, if is_generated_namespace(word) { "" } else { word }])
        .collect()
}

/// Finds the source's name, such as `Loss.cu` in `_GLOBAL__N__5cd812b1_7_Loss_cu_5b0651e1`.
pub fn source(symbol: &str) -> Option<String> {
    let (_, rest) = UNIT_NAMESPACES.iter().find_map(|prefix| symbol.split_once(prefix))?;
    let (_hash, rest) = rest.trim_start_matches('_').split_once('_')?;
    let (length, rest) = number(rest)?;
    let (stem, extension) = rest.strip_prefix('_')?.get(..length)?.rsplit_once('_')?;
    Some(format!("{stem}.{extension}"))
}

fn identifier(text: &str) -> Option<(&str, &str)> {
    let (length, rest) = number(text)?;
    rest.split_at_checked(length).filter(|_| length > 0)
}

fn number(text: &str) -> Option<(usize, &str)> {
    let digits = text.bytes().take(9).take_while(u8::is_ascii_digit).count();
    Some((text[..digits].parse().ok()?, &text[digits..]))
}
