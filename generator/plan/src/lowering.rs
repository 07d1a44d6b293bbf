//! Defines what a family, or a user's template, gives the planner for one kernel.

use std::any::{Any, TypeId};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use kernsmith_spec::arch::Arch;
use kernsmith_spec::diagnostic::{Diagnostic, Span, Spanned};
use kernsmith_spec::dtype::Dtype;
use kernsmith_spec::{self as spec, Requirement, Spec};

use super::rows::Row;
use super::{Address, Code, Dispatch, Enum, KeyValue, Param, ParamKind, Problem, Signature, names};
use crate::Computation;

pub struct Lowered<'a> {
    /// This is `None` for raw text, which nothing calls through the ABI.
    pub interface: Option<Interface>,
    pub lowered_rows: Vec<LoweredRow<'a>>,
}

pub struct Interface {
    pub doc: Vec<String>,
    pub params: Vec<Param>,
    pub signature: Signature,
    pub dispatch: Dispatch,
    /// These headers define the host code behind `Dispatch::header`.
    pub helpers: Vec<&'static str>,
    /// The launcher may run these kernels beside any route's. It finds them in
    /// `ks_entry::kCompanions`.
    pub companions: Vec<Instantiation>,
    pub problems: Vec<Problem>,
    /// This holds the reader of a tuning file's problems, or the reason why there is nothing to
    /// tune.
    pub tunable: Result<ProblemReader, &'static str>,
}

pub type ProblemReader = Box<dyn Fn(&spec::Problem) -> Result<Problem, Diagnostic>>;

pub const ONE_INSTANCE: &str = "one instance serves all sizes";

/// Holds one row, and the code that answers it.
pub struct LoweredRow<'a> {
    pub row: &'a Row,
    /// These are the row's architectures, or those of them for which a family uses this
    /// implementation.
    pub archs: Vec<Arch>,
    pub keys: Vec<KeyValue>,
    pub instantiation: Instantiation,
    pub detail: String,
    pub computation: Option<Arc<dyn Computation>>,
    /// A `global` kernel has this name in a module, if the plan has modules.
    pub name_in_module: Option<String>,
    /// If no call can reach the row, this says why.
    pub unreachable: Option<Spanned<String>>,
    /// The row is built only for `tune`, or if a tuning or usage file names it.
    pub is_only_for_tuning: bool,
    /// These become `Route::stages`. Such a row runs any call, so a tuning file does not drop it.
    pub stages: Vec<LoweredRow<'a>>,
}

impl<'a> LoweredRow<'a> {
    /// Makes a row that is always built, and has no computation and no stages.
    pub fn new(
        row: &'a Row,
        archs: Vec<Arch>,
        keys: Vec<KeyValue>,
        instantiation: Instantiation,
        detail: String,
    ) -> Self {
        LoweredRow {
            row,
            archs,
            keys,
            instantiation,
            detail,
            computation: None,
            name_in_module: None,
            unreachable: None,
            is_only_for_tuning: false,
            stages: Vec::new(),
        }
    }
}

/// Instantiations with equal `cpp` and an equal context have equal machine code.
#[derive(Clone)]
pub struct Instantiation {
    pub cpp: String,
    pub context: Arc<Context>,
    pub definition: String,
    pub declaration: Option<String>,
    pub check: Option<String>,
    pub address: Option<Address>,
    /// The stem is the readable part of the instance's symbol.
    pub stem: String,
    /// The instance needs these headers from templates/kernels.
    pub headers: Vec<&'static str>,
    /// The instance needs this C++ once in its unit.
    pub support: Vec<Arc<str>>,
    pub code: Code,
    /// The cost estimates the time to compile, where a light kernel is 1.
    pub cost: u32,
    /// This key sorts next to each other the instances that compress best together. Without it,
    /// they are sorted by `cpp`.
    pub compression_order: Option<(u8, Dtype)>,
}

/// The context is everything besides the C++ text that decides what a user's names mean.
#[derive(Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Context {
    pub namespace: Option<String>,
    pub includes: Vec<String>,
    pub requires: BTreeSet<Requirement>,
}

/// Holds what the kernels of one library share while they are lowered.
pub struct Lowering<'a> {
    pub spec: &'a Spec,
    pub enums: Vec<Enum>,
    pub labels: BTreeMap<i32, String>,
    shared: HashMap<TypeId, Box<dyn Any>>,
}

impl<'a> Lowering<'a> {
    pub fn new(spec: &'a Spec) -> Self {
        Lowering { spec, enums: Vec::new(), labels: BTreeMap::new(), shared: HashMap::new() }
    }

    /// Returns the library's one value of this type, in which families remember things between
    /// kernels.
    pub fn shared<T: Any + Default>(&mut self) -> &mut T {
        let value = self.shared.entry(TypeId::of::<T>()).or_insert_with(|| Box::new(T::default()));
        value.downcast_mut().expect("each value is stored under its own type")
    }

    /// Records the name behind a code, so that run-time messages can print it.
    pub fn label(&mut self, name: &str, span: Span) -> Result<(), Diagnostic> {
        let known = self.labels.entry(names::code(name)).or_insert_with(|| name.to_owned());
        if known == name {
            return Ok(());
        }
        let message = format!("`{name}` and `{known}` happen to have the same code");
        Err(Diagnostic::error(span, message, "rename one of them"))
    }

    /// Makes a parameter that takes one of `words`. Kernels whose axes have one name share the
    /// enum.
    pub fn param<'n>(&mut self, axis: &str, words: impl Iterator<Item = &'n str>) -> Param {
        let index = self.enums.iter().position(|known| known.name == axis).unwrap_or_else(|| {
            self.enums.push(names::enumeration(axis));
            self.enums.len() - 1
        });
        let variants = &mut self.enums[index].variants;
        let words: BTreeSet<String> = words.map(String::from).collect();
        variants.extend(words.iter().map(|word| names::variant(&self.spec.name.value, axis, word)));
        variants.sort_by(|one, other| one.name.cmp(&other.name));
        variants.dedup_by(|one, other| one.name == other.name);
        Param { name: names::own_argument(axis), kind: ParamKind::Name(index), words }
    }
}
