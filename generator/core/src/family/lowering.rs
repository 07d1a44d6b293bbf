//! What a family gives the planner for one kernel.

use super::{Semantics, elementwise};
use crate::diagnostic::{Diagnostic, Diagnostics, suggest};
use crate::dtype::Dtype;
use crate::plan::rows::Row;
use crate::plan::{Code, Dispatch, Enum, KeyValue, Param, ParamKind, Signature, names};
use crate::spec::{Body, Kernel, Spec};

pub struct Lowered<'a> {
    pub doc: Vec<String>,
    pub params: Vec<Param>,
    pub signature: Signature,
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
    pub semantics: Option<Semantics>,
}

/// Equal `cpp` means equal machine code.
pub struct Instantiation {
    pub cpp: String,
    pub definition: String,
    pub address: Option<String>,
    pub code: Code,
    /// A readable part for its symbol.
    pub stem: String,
    pub includes: Vec<String>,
    pub support: Option<String>,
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
        let Body::Family(family) = &kernel.body else { return None };
        match family.value.as_str() {
            "elementwise" => elementwise::lower(self, kernel, rows, diagnostics),
            "" if kernel.damaged => None,
            other => {
                let message = format!("there is no family `{other}`");
                diagnostics.push(Diagnostic::error(
                    family.span,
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
        Param { name: name.into(), kind: ParamKind::Name(enum_index) }
    }
}
