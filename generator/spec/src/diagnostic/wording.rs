//! Words a message for both ways to write a spec: YAML, and a macro's attributes.

use std::fmt;
use std::ops::{AddAssign, Deref};

use super::Diagnostics;
use crate::yaml::{self, Entry, Kind, Node};

/// The values of these keys are C++ or paths, which an attribute writes as strings.
const TEXT_KEYS: [&str; 10] = [
    "global",
    "host",
    "text",
    "declare",
    "include",
    "include_dirs",
    "unit",
    "rows",
    "flags",
    "namespace",
];

/// A message or a remedy. It reads as the text for YAML until `for_attribute` is called.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Wording {
    yaml: String,
    /// The text for attributes is stored only if it may differ.
    attribute: Option<Box<str>>,
}

/// Works as `format!` does, where each argument after the format is a `Wording`.
#[macro_export]
macro_rules! wording {
    ($format:literal $(, $part:expr)* $(,)?) => {
        $crate::diagnostic::Wording::either(
            format!($format $(, $part)*),
            format!($format $(, $part.for_attribute())*),
        )
    };
}

impl Wording {
    pub fn either(yaml: impl Into<String>, attribute: impl Into<String>) -> Wording {
        Wording { yaml: yaml.into(), attribute: Some(attribute.into().into()) }
    }

    pub fn for_attribute(&self) -> Wording {
        self.attribute.as_deref().unwrap_or(&self.yaml).into()
    }

    /// Names a kernel's arguments.
    pub fn args() -> Wording {
        Wording::either("`args`", "arguments")
    }

    /// Names the folder at which a relative path starts.
    pub fn home() -> Wording {
        Wording::either("the spec's folder", "the source file's folder")
    }
}

/// Puts a piece of YAML between backquotes. For a macro, it is rewritten as an attribute's text.
pub fn example(yaml: &str) -> Wording {
    let is_record = yaml.starts_with('{');
    let parse = |text: &str| {
        let mut diagnostics = Diagnostics::default();
        yaml::parse(text, &mut diagnostics).filter(|_| !diagnostics.has_errors())
    };
    // The second attempt adds braces, inside which several keys may share one line.
    let attribute = match parse(yaml).or_else(|| parse(&format!("{{{yaml}}}"))) {
        Some(Node { kind: Kind::Map(entries), .. }) if !is_record => keys(&entries),
        Some(node) => value(&node, false),
        None => yaml.to_owned(),
    };
    Wording::either(format!("`{yaml}`"), format!("`{attribute}`"))
}

fn keys(entries: &[Entry]) -> String {
    let key = |Entry { key, value: node, .. }: &Entry| match node.kind {
        Kind::Map(_) if key.contains('.') => format!("{key:?} = {}", value(node, false)),
        Kind::Map(_) => format!("{key}{}", value(node, false)),
        _ => format!("{key} = {}", value(node, TEXT_KEYS.contains(&&**key))),
    };
    entries.iter().map(key).collect::<Vec<_>>().join(", ")
}

fn value(node: &Node, is_text: bool) -> String {
    match &node.kind {
        Kind::Scalar(scalar) if is_text || !scalar.is_plain() => {
            format!("{:?}", scalar.text.trim_matches('"'))
        }
        Kind::Scalar(scalar) => scalar.text.to_string(),
        Kind::List(items) => {
            let items: Vec<String> = items.iter().map(|item| value(item, is_text)).collect();
            format!("[{}]", items.join(", "))
        }
        Kind::Map(entries) => format!("({})", keys(entries)),
        Kind::Invalid => "…".to_owned(),
    }
}

impl From<String> for Wording {
    fn from(yaml: String) -> Wording {
        Wording { yaml, attribute: None }
    }
}

impl From<&String> for Wording {
    fn from(text: &String) -> Wording {
        text.clone().into()
    }
}

impl From<&str> for Wording {
    fn from(text: &str) -> Wording {
        text.to_owned().into()
    }
}

impl Deref for Wording {
    type Target = str;

    fn deref(&self) -> &str {
        &self.yaml
    }
}

impl fmt::Display for Wording {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.yaml)
    }
}

impl AddAssign<&str> for Wording {
    fn add_assign(&mut self, more: &str) {
        self.yaml += more;
        self.attribute = self.attribute.take().map(|attribute| format!("{attribute}{more}").into());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_example_is_respelt_as_an_attribute() {
        for (yaml, attribute) in [
            ("launch: {grid: rows, block: 256}", "launch(grid = rows, block = 256)"),
            ("include: [mine.cuh, <cub/cub.cuh>]", r#"include = ["mine.cuh", "<cub/cub.cuh>"]"#),
            ("global: scale<{dtype}>", r#"global = "scale<{dtype}>""#),
            ("{shape: [4096, 4096]}", "(shape = [4096, 4096])"),
            ("tile: [{m: 128, n: 256}]", "tile = [(m = 128, n = 256)]"),
            ("dtype: [f32], op: [tf32]", "dtype = [f32], op = [tf32]"),
            ("where: op != and || dtype != f32", "where = op != and || dtype != f32"),
            (r#"n: "[m, 2 * m]""#, r#"n = "[m, 2 * m]""#),
        ] {
            let remedy = wording!("write {}", example(yaml));
            assert_eq!(*remedy, format!("write `{yaml}`"));
            assert_eq!(*remedy.for_attribute(), format!("write `{attribute}`"));
        }
    }
}
