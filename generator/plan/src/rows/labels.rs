//! Prints a row's label, unit and defines, and applies the globs that pick rows by label.

use kernsmith_spec::diagnostic::{Diagnostic, Diagnostics};
use kernsmith_spec::expr::eval::eval_checked;
use kernsmith_spec::expr::{Scope, print_cpp};
use kernsmith_spec::{Kernel, Piece, Spec, Text, escape_from_line};
use wildmatch::WildMatch;

use super::scope::Values;
use super::{Row, Rows};

const LONGEST_UNIT: usize = 128;

pub(super) fn label(kernel: &Kernel, values: &Values) -> String {
    let mut label = kernel.name.value.clone();
    for (axis, own) in values {
        label.extend(["/", axis, "=", &own.value.to_string()]);
    }
    label
}

/// Prints a text in which a dtype is its name, and not its C++ type.
pub fn print_plain(template: &Text, scope: &dyn Scope) -> Result<String, Diagnostic> {
    let mut printed = String::new();
    for piece in &template.value {
        match piece {
            Piece::Literal(text) => printed.push_str(text),
            Piece::Printed(expr) => printed.push_str(&eval_checked(expr, scope)?.to_string()),
        }
    }
    Ok(printed)
}

pub(super) fn unit(template: &Text, scope: &dyn Scope) -> Result<String, Diagnostic> {
    let printed = print_plain(template, scope)?;
    let name = printed.strip_suffix(".cu").unwrap_or(&printed);
    let is_plain = |character: char| character.is_ascii_alphanumeric() || character == '_';
    if name.len() <= LONGEST_UNIT
        && name.starts_with(is_plain)
        && name.chars().all(|character| is_plain(character) || "-.".contains(character))
    {
        return Ok(name.to_owned());
    }
    Err(Diagnostic::error(
        template.span,
        format!("`unit` gives {printed:?}, which is not a safe file name"),
        format!(
            "use 1 to {LONGEST_UNIT} ASCII letters, digits, `_` and, after the first, `-` and `.`"
        ),
    ))
}

pub(super) fn defines(
    kernel: &Kernel,
    scope: &dyn Scope,
) -> Result<Vec<(String, String)>, Diagnostic> {
    let define = |(name, text): &(String, Text)| {
        let value = print_cpp(&text.value, scope)?;
        match escape_from_line(&value) {
            None => Ok((name.clone(), value)),
            Some(cause) => Err(Diagnostic::error(
                text.span,
                format!("the value of `{name}` has {cause}"),
                "keep it within one `#define` line",
            )),
        }
    };
    kernel.defines.iter().map(define).collect()
}

/// Applies `--only` and `--skip`.
pub(super) fn trim(spec: &Spec, all_rows: &mut [Rows], diagnostics: &mut Diagnostics) {
    let mut only = Globs::new("--only", &spec.only);
    let mut skip = Globs::new("--skip", &spec.skip);
    for (kernel, rows) in spec.kernels.iter().zip(all_rows.iter_mut()) {
        let kernel_kept = only.matches(&kernel.name.value) || spec.only.is_empty();
        let kernel_skipped = skip.matches(&kernel.name.value);
        for row in &mut rows.kept {
            let kept = only.matches(&row.label) || kernel_kept;
            let skipped = skip.matches(&row.label) || kernel_skipped;
            row.trimmed = if skipped { Some(skip.flag) } else { (!kept).then_some(only.flag) };
        }
    }
    // A glob for rows that this build lacks anyway is no mistake.
    for row in all_rows.iter().flat_map(|rows| &rows.dropped) {
        only.matches(&row.label);
        skip.matches(&row.label);
    }
    // After an error, the rows that a glob means may be the missing ones.
    if !diagnostics.has_errors() {
        let example = all_rows.iter().flat_map(|rows| &rows.kept).next();
        only.unmatched(example).chain(skip.unmatched(example)).for_each(|it| diagnostics.push(it));
    }
}

struct Globs {
    flag: &'static str,
    /// Each pattern is paired with whether it has matched anything yet.
    patterns: Vec<(WildMatch, bool)>,
}

impl Globs {
    fn new(flag: &'static str, patterns: &[String]) -> Self {
        Globs {
            flag,
            patterns: patterns.iter().map(|text| (WildMatch::new(text), false)).collect(),
        }
    }

    fn matches(&mut self, text: &str) -> bool {
        let mut any = false;
        for (pattern, has_matched) in &mut self.patterns {
            if (!any || !*has_matched) && pattern.matches(text) {
                (any, *has_matched) = (true, true);
            }
        }
        any
    }

    fn unmatched(&self, example: Option<&Row>) -> impl Iterator<Item = Diagnostic> {
        let example = example.map_or("kernel/op=add/dtype=f16", |row| &row.label);
        self.patterns.iter().filter(|(_, has_matched)| !has_matched).map(move |(pattern, _)| {
            Diagnostic::error(
                None,
                format!("`{} {pattern}` matches nothing", self.flag),
                format!(
                    "match a kernel's name or a whole label, such as `{example}`; `*` stands \
                         for any text"
                ),
            )
        })
    }
}
