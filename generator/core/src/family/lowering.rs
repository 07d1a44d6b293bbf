//! What a family gives the planner for one kernel.

use super::{Semantics, elementwise};
use crate::diagnostic::{Diagnostic, Diagnostics, suggest};
use crate::dtype::Dtype;
use crate::plan::rows::Row;
use crate::plan::{Arg, Dispatch, Enum, KeyValue, Param, names};
use crate::spec::{Kernel, Spec};

pub struct Lowered<'a> {
    pub doc: Vec<String>,
    pub params: Vec<Param>,
    pub args: Vec<Arg>,
    pub dispatch: Dispatch,
    /// The header that defines the family's host code.
    pub helper: &'static str,
    pub requests: Vec<Request<'a>>,
    pub problems: Vec<Vec<i64>>,
}

/// One row, and the code that answers it.
pub struct Request<'a> {
    pub row: &'a Row,
    pub keys: Vec<KeyValue>,
    pub instantiation: Instantiation,
    pub detail: String,
    pub input: Dtype,
    pub output: Dtype,
    pub semantics: Semantics,
}

/// Equal `cpp` means equal machine code.
pub struct Instantiation {
    pub cpp: String,
    pub parameters: String,
    /// A readable part for its symbol.
    pub stem: String,
    pub includes: Vec<&'static str>,
    pub definition: Option<String>,
    /// Time to compile, where a light kernel is 1.
    pub cost: u32,
    /// Sorts next to each other the instances that compress best together.
    pub likeness: (u8, Dtype),
}

/// What the kernels of one library share while they are lowered.
pub struct Lowering<'a> {
    pub spec: &'a Spec,
    pub enums: Vec<Enum>,
    pub(super) functors: elementwise::Functors,
}

impl<'a> Lowering<'a> {
    pub fn new(spec: &'a Spec) -> Self {
        Lowering { spec, enums: Vec::new(), functors: elementwise::Functors::default() }
    }

    pub fn lower<'r>(
        &mut self,
        kernel: &Kernel,
        rows: &'r [Row],
        diagnostics: &mut Diagnostics,
    ) -> Option<Lowered<'r>> {
        match kernel.family.value.as_str() {
            "elementwise" => elementwise::lower(self, kernel, rows, diagnostics),
            "" if kernel.damaged => None,
            other => {
                let message = format!("there is no family `{other}`");
                diagnostics.push(Diagnostic::error(
                    kernel.family.span,
                    message,
                    suggest(other, ["elementwise"]),
                ));
                None
            }
        }
    }

    /// A parameter that takes one of `names`. They are the family's, whatever the spec builds.
    pub(super) fn param<'n>(&mut self, name: &str, names: impl Iterator<Item = &'n str>) -> Param {
        let enum_index =
            self.enums.iter().position(|known| known.name == name).unwrap_or_else(|| {
                self.enums.push(names::enumeration(&self.spec.name.value, name, names));
                self.enums.len() - 1
            });
        Param { name: name.into(), enum_index }
    }
}
