//! Respells the YAML in the reader's and the planner's advice as an attribute would have it.

use kernsmith_spec::diagnostic::Diagnostic;

/// Their values are C++ or paths, which Rust writes as strings.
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

const PHRASES: [(&str, &str); 12] = [
    ("has no `family`, `global`, `host` or `text`", "has no `global`, `host` or `text`"),
    ("`family: elementwise` or ", ""),
    ("keep one of `family`, ", "keep one of "),
    ("a kernel with `family`", "a family's kernel"),
    ("go with `family`", "go with a family"),
    ("move it to the top level", "move it to `#[library(…)]`"),
    ("at the top level", "in `#[library(…)]`"),
    ("indent it under `launch`, or under `matrix`", "put it in `launch(…)`, or in `matrix(…)`"),
    ("give the kernel `inputs` and `expr`", "give the function arguments and a body"),
    ("a kernel has either `op` or `expr`", "a kernel has either `op` or a body"),
    (", with no `-` before it", ""),
    ("`workspace[n * 4]`", "`#[len(n * 4)] scratch: Workspace`"),
];

pub fn in_rust(diagnostic: &Diagnostic) -> Diagnostic {
    let reworded = |text: &str| {
        let text =
            PHRASES.iter().fold(text.to_owned(), |text, (yaml, rust)| text.replace(yaml, rust));
        text.replace("`args`", "arguments").replace("the spec's folder", "the source file's folder")
    };
    let remedy = reworded(&diagnostic.remedy);
    let parts = remedy.split('`').enumerate();
    let parts =
        parts.map(|(index, part)| if index % 2 == 1 { respelt(part) } else { part.to_owned() });
    Diagnostic {
        message: reworded(&diagnostic.message),
        remedy: parts.collect::<Vec<_>>().join("`"),
        ..diagnostic.clone()
    }
}

fn respelt(yaml: &str) -> String {
    let (key, value) = yaml.split_once(": ").unwrap_or_default();
    if !kernsmith_spec::reader::is_identifier(key.trim_start_matches(['{', '['])) {
        return yaml.to_owned();
    }
    if TEXT_KEYS.contains(&key) {
        let quoted = |text: &str| format!("\"{}\"", text.trim_matches('"'));
        return match value.strip_prefix('[').and_then(|list| list.strip_suffix(']')) {
            Some(list) => {
                format!("{key} = [{}]", list.split(", ").map(quoted).collect::<Vec<_>>().join(", "))
            }
            None => format!("{key} = {}", quoted(value)),
        };
    }
    // An expression's braces have a space inside, and a map's have none.
    let rust = yaml.replace("{ ", "\0").replace(" }", "\u{1}").replace(": {", "(");
    let rust = rust.replace('{', "(").replace('}', ")").replace(": ", " = ");
    rust.replace('\0', "{ ").replace('\u{1}', " }")
}
