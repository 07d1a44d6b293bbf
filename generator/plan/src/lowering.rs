//! What a family, or a user's template, gives the planner for one kernel.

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
    /// `None` for raw text, which nothing calls through the ABI.
    pub interface: Option<Interface>,
    pub requests: Vec<Request<'a>>,
}

pub struct Interface {
    pub doc: Vec<String>,
    pub params: Vec<Param>,
    pub signature: Signature,
    pub dispatch: Dispatch,
    /// The headers that define the host code behind `Dispatch::header`.
    pub helpers: Vec<&'static str>,
    /// Kernels that the launcher may run beside any route's, as `ks_entry::kCompanions`.
    pub companions: Vec<Instantiation>,
    pub problems: Vec<Problem>,
    /// Reads a tuning file's problems; or says why there is nothing to tune.
    pub tunable: Result<ProblemReader, &'static str>,
}

pub type ProblemReader = Box<dyn Fn(&spec::Problem) -> Result<Problem, Diagnostic>>;

pub const ONE_INSTANCE: &str = "one instance serves all sizes";

/// One row, and the code that answers it.
pub struct Request<'a> {
    pub row: &'a Row,
    /// The row's, or those for which a family has this implementation of it.
    pub archs: Vec<Arch>,
    pub keys: Vec<KeyValue>,
    pub instantiation: Instantiation,
    pub detail: String,
    pub computation: Option<Arc<dyn Computation>>,
    /// Why no call takes it.
    pub unreachable: Option<Spanned<String>>,
    /// It is built only for `tune`, or if a tuning or usage file names it.
    pub is_only_for_tuning: bool,
}

/// Equal `cpp` in an equal context means equal machine code.
#[derive(Clone)]
pub struct Instantiation {
    pub cpp: String,
    pub context: Arc<Context>,
    pub definition: String,
    pub declaration: Option<String>,
    pub check: Option<String>,
    pub address: Option<Address>,
    /// A readable part for its symbol.
    pub stem: String,
    /// Ours, from templates/kernels.
    pub headers: Vec<&'static str>,
    /// C++ that it needs once in its unit.
    pub support: Vec<Arc<str>>,
    pub code: Code,
    /// Time to compile, where a light kernel is 1.
    pub cost: u32,
    /// Sorts next to each other the instances that compress best together. Without it, `cpp` does.
    pub compression_order: Option<(u8, Dtype)>,
}

/// What gives a user's names their meaning.
#[derive(Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Context {
    pub namespace: Option<String>,
    pub includes: Vec<String>,
    pub requires: BTreeSet<Requirement>,
}

/// What the kernels of one library share while they are lowered.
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

    /// The library's one value of this type, in which families remember things between kernels.
    pub fn shared<T: Any + Default>(&mut self) -> &mut T {
        let value = self.shared.entry(TypeId::of::<T>()).or_insert_with(|| Box::new(T::default()));
        value.downcast_mut().expect("each value is stored under its own type")
    }

    /// Lets messages name a code.
    pub fn label(&mut self, name: &str, span: Span) -> Result<(), Diagnostic> {
        let known = self.labels.entry(names::code(name)).or_insert_with(|| name.to_owned());
        if known == name {
            return Ok(());
        }
        let message = format!("`{name}` and `{known}` happen to have the same code");
        Err(Diagnostic::error(span, message, "rename one of them"))
    }

    /// A parameter that takes one of `words`. Kernels whose axes have one name share the enum.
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
