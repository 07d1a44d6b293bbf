//! Recognises C++ and Rust where an argument's type was expected, to say what to write instead.

use super::Parts;
use crate::dtype::Dtype;
use crate::reader::is_identifier;

/// A message and its remedy.
type Refusal = (String, String);

const FORMS: &str = "write `T`, `T[length]`, `mut T[length]`, `T[rows, cols]`, \
     `out T[rows, cols]`, `cpp(\"Type\")` or `workspace[bytes]`";
const QUALIFIERS: [&str; 6] = ["const", "mut", "volatile", "struct", "__restrict__", "__restrict"];

/// These C types are not among a dtype's own spellings, so a remedy suggests the dtype.
const C_INTEGERS: [(&str, &str); 12] = [
    ("char", "i8"),
    ("signed char", "i8"),
    ("unsigned char", "u8"),
    ("short", "i16"),
    ("unsigned short", "u16"),
    ("unsigned", "u32"),
    ("unsigned int", "u32"),
    ("long int", "i64"),
    ("long long", "i64"),
    ("unsigned long", "u64"),
    ("unsigned long long", "u64"),
    ("void", "u8"),
];

pub fn explain(text: &str, parts: &Parts) -> Option<Refusal> {
    let written = text.trim();
    let element = &text[parts.element.clone()];
    let length = parts.length.clone().map(|range| &text[range]);
    let refuse = |remedy: String| Some((format!("`{written}` is not an argument's type"), remedy));
    let bare = bare(element);
    let words: Vec<&str> = element.split([' ', '*', '&']).collect();

    let has_shape = parts.extents(text).is_some();
    if parts.is_output && !has_shape {
        let remedy = match length {
            Some(length) if !length.is_empty() => format!("write `out {element}[{length},]`"),
            _ => "write it like `out T[rows, cols]`, or `out T[n,]` for one dimension".into(),
        };
        return Some(("an `out` buffer needs a shape, so that it can be allocated".into(), remedy));
    }
    if let Some(call) = element.strip_prefix("cpp").filter(|rest| rest.trim().starts_with('(')) {
        let name = self::bare(call.trim_matches([' ', '(', ')', '"', '\'']));
        let name = if name.is_empty() { "Type" } else { &name };
        let prefix = if parts.mutable { "mut " } else { "" };
        return refuse(format!(
            "write `{prefix}cpp(\"{name}\")` for one struct, which the caller passes by pointer"
        ));
    }
    if let (true, Some(length)) = (bare.is_empty(), length) {
        return Some(slice(length, parts.mutable || words.contains(&"mut")));
    }
    if bare == "cudaStream_t" || bare == "CUstream" {
        return refuse("write `stream`, or remove it if the launcher takes its stream last".into());
    }
    if bare == "workspace" {
        return (parts.mutable || element != bare || length == Some("") || has_shape)
            .then(|| refuse("write `workspace[BYTES]`, or `workspace` alone for `host`".into()))?;
    }
    // Anything else with brackets may be an expression, which its own parser will judge.
    let is_template =
        element.contains('<') && element.trim_end_matches([' ', '*', '&']).ends_with('>');
    if element.contains(['{', '(']) && !element.contains("::") && !is_template {
        return None;
    }
    if let Some((element, outer)) = element.strip_suffix(']').and_then(|rest| rest.split_once('['))
    {
        let extents = format!("{outer}][{}", length?).replace("][", ", ");
        let remedy = format!("write `{}{element}[{extents}]`", parts.prefix());
        return Some(("a shape stands in one pair of brackets".into(), remedy));
    }
    if element.contains(['[', ']']) {
        return refuse(FORMS.into());
    }
    let dtype = C_INTEGERS.iter().find(|(name, _)| *name == bare).map_or(&*bare, |(_, name)| name);
    let is_cpp = dtype.contains(['<', ':']) && Dtype::parse(dtype).is_none() && !is_size(dtype);
    let is_reference = element.contains('&') && length.is_none() && Dtype::parse(dtype).is_none();
    if (is_cpp && length.is_none()) || is_reference {
        return refuse(format!("write `cpp(\"{bare}\")` for a C++ struct"));
    }
    let is_pointer = element.contains('*');
    if is_pointer || length == Some("") {
        let mutable = parts.mutable || (is_pointer && !words.contains(&"const"));
        return Some(buffer(dtype, "n", mutable));
    }
    if is_cpp {
        return refuse("a buffer holds a dtype; pass other data as bytes: `u8[n * 16]`".into());
    }
    match length {
        None if parts.mutable => Some((
            "a scalar is passed by value, so it cannot be `mut`".into(),
            format!("write `{dtype}`, or `mut {dtype}[1]` for a result in device memory"),
        )),
        _ if dtype != element && is_identifier(dtype) => {
            let prefix = parts.prefix();
            let suffix = length.map(|length| format!("[{length}]")).unwrap_or_default();
            refuse(format!("write `{prefix}{dtype}{suffix}`"))
        }
        _ if dtype.is_empty() || dtype.split(' ').skip(1).any(is_identifier) => {
            refuse(FORMS.into())
        }
        _ => None,
    }
}

/// Refuses Rust's `[T]` or `[T; n]`, given the text between the brackets.
pub fn slice(inside: &str, mutable: bool) -> Refusal {
    let (element, length) = inside.split_once(';').unwrap_or((inside, "n"));
    buffer(&bare(element), length.trim(), mutable)
}

fn buffer(element: &str, length: &str, mutable: bool) -> Refusal {
    let remedy = if mutable {
        format!("write `mut {element}[{length}]`, without `mut` if the kernel only reads it")
    } else {
        format!("write `{element}[{length}]`, with `mut` before it if the kernel writes to it")
    };
    ("a buffer is written as its element and then its length, in elements".to_owned(), remedy)
}

impl Parts {
    fn prefix(&self) -> &'static str {
        match (self.is_output, self.mutable) {
            (true, _) => "out ",
            (_, true) => "mut ",
            _ => "",
        }
    }
}

fn is_size(name: &str) -> bool {
    matches!(name, "std::size_t" | "std::ptrdiff_t")
}

/// Removes a type's qualifiers, `*` and `&`.
fn bare(written: &str) -> String {
    let words = written.split([' ', '*', '&']);
    let kept = words.filter(|word| !word.is_empty() && !QUALIFIERS.contains(word));
    kept.collect::<Vec<_>>().join(" ")
}
