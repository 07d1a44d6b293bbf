//! Specs as people type them.

mod architectures;
mod args;
mod compiler;
mod keys;
mod limits;
mod rows;
mod schema;
mod templates;
mod typing;
mod values;

use std::path::Path;

use super::{AxisValues, Kernel, Options, Piece, Source, Sources, Spec, Text, load_on};
use crate::arch::Host;
use crate::diagnostic::Diagnostics;

#[derive(Default)]
struct Machine {
    variables: &'static [(&'static str, &'static str)],
    gpus: Option<&'static str>,
}

impl Host for Machine {
    fn variable(&self, name: &str) -> Option<String> {
        self.variables.iter().find(|(key, _)| *key == name).map(|(_, value)| (*value).to_owned())
    }

    fn compute_capabilities(&self) -> Result<String, String> {
        self.gpus.map(str::to_owned).ok_or_else(|| "there is no driver".to_owned())
    }
}

struct Loaded {
    spec: Option<Spec>,
    /// `line:column message; remedy`, without the place if there is none, and after the file's
    /// name unless that is the spec.
    errors: Vec<String>,
}

impl Loaded {
    #[track_caller]
    fn valid(self) -> Spec {
        assert_eq!(self.errors, [""; 0]);
        self.spec.unwrap()
    }

    /// Each expectation is the start of an error and, after ` ~ `, any later parts of it.
    #[track_caller]
    fn refused(self, expected: &[&str]) -> Option<Spec> {
        let matches = self.errors.len() == expected.len()
            && self.errors.iter().zip(expected).all(|(error, expected)| {
                let mut parts = expected.split(" ~ ");
                error.starts_with(parts.next().unwrap()) && parts.all(|part| error.contains(part))
            });
        assert!(
            matches,
            "expected {expected:#?}, found {:#?}",
            &self.errors[..self.errors.len().min(20)]
        );
        self.spec
    }
}

fn load_with(machine: &Machine, options: &Options, text: &str) -> Loaded {
    load_at(Path::new("folder/spec.yaml"), machine, options, text)
}

fn load_at(path: &Path, machine: &Machine, options: &Options, text: &str) -> Loaded {
    let mut sources = Sources::new(Source { path: path.into(), text: text.to_owned() });
    let mut diagnostics = Diagnostics::default();
    let spec = load_on(machine, &mut sources, options, &mut diagnostics);
    assert!(spec.is_some() || diagnostics.has_errors());
    let errors = diagnostics.iter().map(|error| {
        let place = error.span.map(|span| {
            let (base, file) =
                sources.iter().filter(|(base, _)| *base <= span.start).last().unwrap();
            let name = file.path.file_name().unwrap().display();
            let name = if base == 0 { String::new() } else { format!("{name}:") };
            let before = file.text[..span.start - base].trim_start_matches('\u{feff}');
            let mut lines = before.rsplit('\n');
            format!(
                "{name}{}:{} ",
                lines.clone().count(),
                lines.next().unwrap().chars().count() + 1
            )
        });
        format!("{}{}; {}", place.unwrap_or_default(), error.message, error.remedy)
    });
    Loaded { spec, errors: errors.collect() }
}

fn load(text: &str) -> Loaded {
    load_with(&Machine::default(), &Options::default(), text)
}

/// A spec whose one kernel has these lines, from line 5 and column 5.
fn kernel_with(lines: &str) -> String {
    format!(
        "name: demo\nkernels:\n  k:\n    family: elementwise\n    {}\n",
        lines.replace('\n', "\n    ")
    )
}

/// The same, with a valid matrix after the lines.
fn kernel_and(lines: &str) -> String {
    kernel_with(&format!("{lines}\nmatrix: {{op: [add], dtype: [f32]}}"))
}

/// Each product as `axis=value,value`, with `?` for a computed axis.
fn axes(kernel: &Kernel) -> String {
    let products = kernel.matrix.iter().map(|product| {
        let axes = product.axes.iter().map(|axis| {
            let values = match &axis.values {
                AxisValues::Listed(values) => {
                    values.iter().map(|item| item.value.to_string()).collect()
                }
                AxisValues::Computed(_) => vec!["?".to_owned()],
            };
            format!("{}={}", axis.name.value, values.join(","))
        });
        axes.collect::<Vec<_>>().join(" ")
    });
    products.collect::<Vec<_>>().join(" | ")
}

/// Those that print no value.
fn defines(kernel: &Kernel) -> Vec<(String, String)> {
    let literal = |piece: &Piece| match piece {
        Piece::Literal(text) => text.clone(),
        Piece::Printed(_) => panic!("a define prints a value"),
    };
    let text = |value: &Text| value.value.iter().map(literal).collect();
    kernel.defines.iter().map(|(name, value)| (name.clone(), text(value))).collect()
}
