//! Prints a row's label, unit and defines, and applies the globs that pick rows by label.

use indexmap::IndexSet;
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
        let rows: Vec<&Row> = all_rows.iter().flat_map(|rows| &rows.kept).collect();
        only.unmatched(&rows).chain(skip.unmatched(&rows)).for_each(|it| diagnostics.push(it));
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

    fn unmatched(&self, rows: &[&Row]) -> impl Iterator<Item = Diagnostic> {
        self.patterns.iter().filter(|(_, has_matched)| !has_matched).map(move |(pattern, _)| {
            let example = rows.first().map_or("kernel/op=add/dtype=f16", |row| &row.label);
            let cause = why_unmatched(pattern, rows).map_or(String::new(), |it| it + "; ");
            let remedy = format!(
                "{cause}match a kernel's name or a whole label, such as `{example}`; `*` stands \
                 for any text"
            );
            Diagnostic::error(None, format!("`{} {pattern}` matches nothing", self.flag), remedy)
        })
    }
}

/// Recognises a unit's name, and an axis whose value is spelled otherwise than labels spell it.
fn why_unmatched(pattern: &WildMatch, rows: &[&Row]) -> Option<String> {
    const LISTED: usize = 6;
    if rows.iter().filter_map(|row| row.unit.as_deref()).any(|unit| pattern.matches(unit)) {
        return Some("that is a unit's name".into());
    }
    pattern.to_string().split('/').find_map(|part| {
        let part = part.trim_start_matches('*');
        let axis = part.split_once('=')?.0.split('.').next()?;
        let values = rows.iter().filter_map(|row| row.get(axis));
        let spelled: IndexSet<String> = values.map(|it| format!("{axis}={}", it.value)).collect();
        let wanted = WildMatch::new(part);
        let is_cause = !spelled.is_empty() && !spelled.iter().any(|it| wanted.matches(it));
        let listed: Vec<_> = spelled.iter().take(LISTED).map(|it| format!("`{it}`")).collect();
        let more = if spelled.len() > LISTED { " and more" } else { "" };
        is_cause.then(|| format!("labels have {}{more}", listed.join(", ")))
    })
}
