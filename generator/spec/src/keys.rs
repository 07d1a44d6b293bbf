//! Lists the spec's keys, and checks that a kernel has only those of its kind.

use super::Form;
use super::reader::Reader;
use super::yaml::Entry;
use crate::diagnostic::{Wording, example};
use crate::wording;

pub const LIBRARY: [&str; 9] =
    ["version", "name", "archs", "include_dirs", "let", "cudart", "export", "budget", "kernels"];
pub const LAUNCH: [&str; 6] = ["grid", "block", "shared", "cluster", "cooperative", "early_start"];
/// Any other key of a `reference` is an axis.
pub const REFERENCE: [&str; 5] = ["global", "host", "include", "launch", "tolerance_factor"];
pub const FILE: [&str; 6] = ["before", "each", "between", "after", "where", "sort"];
pub const GROUP: [&str; 4] = ["before", "each", "between", "after"];

/// These keys say what kind of kernel it is, and a kernel has exactly one: its body.
pub const BODIES: [(&str, Option<Form>); 4] = [
    ("family", None),
    ("global", Some(Form::Global)),
    ("host", Some(Form::Host)),
    ("text", Some(Form::Text)),
];

const ANY: &[&str] = &["family", "global", "host", "text"];
const TEMPLATES: &[&str] = &["global", "host", "text"];
const CALLABLE: &[&str] = &["global", "host"];

/// Each of a kernel's other keys is listed with the bodies that take it.
pub const KERNEL: [(&str, &[&str]); 31] = [
    ("doc", ANY),
    ("matrix", ANY),
    ("rows", ANY),
    ("let", ANY),
    ("where", ANY),
    ("archs", ANY),
    ("flags", ANY),
    ("defines", ANY),
    ("unit", ANY),
    ("files", ANY),
    ("problems", &["family", "global", "host"]),
    ("inputs", &["family"]),
    ("outputs", &["family"]),
    ("expr", &["family"]),
    ("identity", &["family"]),
    ("include", TEMPLATES),
    ("namespace", TEMPLATES),
    ("requires", TEMPLATES),
    ("declare", &["text"]),
    ("args", CALLABLE),
    ("launch_args", CALLABLE),
    ("launch", &["global"]),
    ("symbol", &["global"]),
    ("select", CALLABLE),
    ("prefer", CALLABLE),
    ("params", CALLABLE),
    ("safe", CALLABLE),
    ("in_place", CALLABLE),
    ("may_overlap", CALLABLE),
    ("interchangeable", CALLABLE),
    ("reference", CALLABLE),
];

pub fn of_kernels() -> impl Iterator<Item = &'static str> {
    ANY.iter().copied().chain(KERNEL.iter().map(|(key, _)| *key))
}

/// Returns whether the key is present or misspelt. A misspelling has its own error, so the key
/// should not also be reported as missing.
pub fn is_attempted(entries: &[Entry], key: &str) -> bool {
    entries.iter().any(|entry| {
        entry.key.len().abs_diff(key.len()) <= 1
            && strsim::osa_distance(&entry.key.to_lowercase(), key) <= 1
    })
}

impl Reader<'_> {
    /// Returns the entries that a kernel with this body takes, and reports the others.
    pub fn kernel_keys(&mut self, entries: &[Entry], body: Option<&str>) -> Vec<Entry> {
        self.each(entries, |reader, entry| {
            let key = &*entry.key;
            let bodies = KERNEL.iter().find(|(name, _)| *name == key).map(|(_, bodies)| *bodies);
            let (message, remedy) = match (bodies, body) {
                (Some(bodies), Some(body)) if !bodies.contains(&body) => {
                    misplaced_key(key, bodies, body)
                }
                (Some(_), _) => return Some(entry.clone()),
                (None, Some(body)) if key == body => return Some(entry.clone()),
                (None, Some(body)) if ANY.contains(&key) => (
                    format!("this kernel has both `{body}` and `{key}`").into(),
                    wording!("keep one of {}`global`, `host` and `text`", family_first()),
                ),
                (None, _) => unknown_key(key),
            };
            reader.error(entry.key_span, message, remedy);
            None
        })
    }
}

/// Starts a message's list of the bodies with `family`, except for a macro, which has no such key.
pub fn family_first() -> Wording {
    Wording::either("`family`, ", "")
}

/// Returns the message and the remedy for a key that only another kind of kernel takes.
fn misplaced_key(key: &str, bodies: &[&str], body: &str) -> (Wording, Wording) {
    let remedy = match (key, body) {
        ("select" | "prefer" | "params", "family") => {
            return (
                format!("this `{key}` rule can never fire: a family dispatches on its arguments")
                    .into(),
                "remove it; `matrix` and `where` choose what is built".into(),
            );
        }
        ("launch", "host") => "remove it: a host launcher launches its own kernels".into(),
        ("declare", "global" | "host") => "remove it: the declaration is derived".into(),
        (_, "text") if bodies.contains(&"global") => {
            "remove it, as `text` has no entry point, or use `global` or `host`".into()
        }
        _ if bodies == ["family"] => wording!(
            "remove it; it is for {}",
            Wording::either("a kernel with `family`", "a family's kernel")
        ),
        _ => format!("remove it; it is for a kernel with `{}`", bodies.join("` or `")).into(),
    };
    let body = if body == "family" {
        Wording::either("`family`", "a family")
    } else {
        format!("`{body}`").into()
    };
    (wording!("`{key}` does not go with {}", body), remedy)
}

/// Returns the message and the remedy for a key that no kernel takes.
fn unknown_key(key: &str) -> (Wording, Wording) {
    let remedy = match key {
        _ if LIBRARY.contains(&key) => {
            return (
                format!("`{key}` is the library's key, not a kernel's").into(),
                wording!(
                    "move it to {}, or remove it",
                    Wording::either("the top level", "`#[library(…)]`")
                ),
            );
        }
        "op" | "ops" | "dtype" | "dtypes" | "activation" | "direction" | "rank" | "tile" => {
            let matrix = format!("matrix: {{{}: [...]}}", key.trim_end_matches('s'));
            wording!("axes go in the matrix: {}", example(&matrix))
        }
        "exclude" | "skip" | "filter" | "if" | "when" => "leave rows out with `where`".into(),
        _ if LAUNCH.contains(&key) => {
            wording!(
                "{} if `{key}` is an axis",
                Wording::either(
                    "indent it under `launch`, or under `matrix`",
                    "put it in `launch(…)`, or in `matrix(…)`"
                )
            )
        }
        _ => crate::diagnostic::suggest(key, of_kernels()).into(),
    };
    (format!("unknown key `{key}`").into(), remedy)
}
