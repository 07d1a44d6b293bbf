//! The plan: all that the emitters and the build need, with every name already chosen.

use std::any::Any;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use kernsmith_spec::arch::Arch;
use kernsmith_spec::budget::Limit;
use kernsmith_spec::diagnostic::Span;
use kernsmith_spec::dtype::Dtype;
use kernsmith_spec::{self as spec, Cudart, Export, Requirement, Search, Sources};

use super::{Extra, Fate, Param, Signature, names};
use crate::Computation;

#[derive(Clone, Debug)]
pub struct Plan {
    pub name: String,
    /// The spec's file name, in characters that are safe in any comment.
    pub origin: String,
    pub archs: Vec<Arch>,
    pub cudart: Cudart,
    pub export: Export,
    pub budget: Vec<Limit>,
    pub search: Search,
    pub enums: Vec<Enum>,
    /// The name behind every code that is not a dtype's.
    pub labels: BTreeMap<i32, String>,
    pub entries: Vec<Entry>,
    pub instances: Vec<Instance>,
    pub units: Vec<Unit>,
    /// Headers of host code that entry points share; each is compiled once.
    pub helpers: BTreeSet<&'static str>,
    /// What `NAME.cuh` holds besides the instances' declarations.
    pub extern_header: Option<Preamble>,
    /// What became of each row.
    pub fates: Vec<Fate>,
    /// For messages. No place reaches a generated file, or moving a line would recompile it.
    pub sources: Sources,
}

/// The names that a parameter can take, over all kernels.
#[derive(Clone, Debug)]
pub struct Enum {
    /// `op`
    pub name: String,
    /// `Op`
    pub rust: String,
    pub variants: Vec<Variant>,
}

#[derive(Clone, Debug)]
pub struct Variant {
    /// `floor_div`
    pub name: String,
    /// `BINARY_OP_FLOOR_DIV`
    pub c: String,
    /// `FloorDiv`
    pub rust: String,
    pub code: i32,
}

/// A kernel's entry points. A kernel of raw `text` has none.
#[derive(Clone, Debug)]
pub struct Entry {
    /// As in the spec.
    pub kernel: String,
    /// The kernel's name, made legal in Rust and Python.
    pub function: String,
    pub symbol: String,
    /// Lines that are safe in any comment or docstring.
    pub doc: Vec<String>,
    pub params: Vec<Param>,
    pub rust: RustSpelling,
    pub signature: Signature,
    pub dispatch: Dispatch,
    /// Sorted by keys, then newest architecture first. Empty if everything was trimmed.
    pub routes: Vec<Route>,
    /// The keys and meaning of a family's requests that `--usage` left out.
    pub unused: Vec<(Vec<KeyValue>, Arc<dyn Computation>)>,
    /// Instances that its launcher may run beside any route's. `None` if everything was trimmed.
    pub companions: Vec<Option<usize>>,
    pub problems: Vec<Problem>,
    /// What the tuning file chose, sorted by route.
    pub tuned: Vec<TunedProblem>,
    /// Why `tune` has nothing to choose for it.
    pub untunable: Option<&'static str>,
    pub other_symbols: Symbols,
    /// How to get a request that was not built.
    pub remedy: &'static str,
    /// Of the kernel's name.
    pub span: Span,
}

/// A size for `verify`, `bench` and `tune`.
#[derive(Clone, Debug, Default)]
pub struct Problem {
    /// The extents that its family describes a call by.
    pub shape: Vec<i64>,
    /// The axis that the kernel works along, if it has one.
    pub axis: usize,
    /// Whatever else its family needs, in a type of that family's.
    pub details: Option<Arc<dyn Any + Send + Sync>>,
    /// What a tuned library compares with a call's, to find the nearest problem.
    pub coordinates: Vec<i64>,
    pub written: spec::Problem,
}

impl Problem {
    pub fn details<T: Any>(&self) -> Option<&T> {
        self.details.as_ref()?.downcast_ref()
    }

    /// A recorded problem is only for the requests that had it.
    pub fn is_for(&self, request: &str) -> bool {
        self.written.calls.is_empty() || self.written.calls.contains_key(request)
    }
}

#[derive(Clone, Debug)]
pub struct TunedProblem {
    pub route: usize,
    /// The devices that it is for, if they run the route.
    pub sms: Range<u16>,
    pub coordinates: Vec<i64>,
}

/// What a macro's signature asks of the Rust function.
#[derive(Clone, Debug, Default)]
pub struct RustSpelling {
    /// The type parameters that come first, in order.
    pub generics: Vec<String>,
    /// The u64 and i64 arguments that are a `usize` or an `isize`, by name.
    pub pointer_sized: BTreeMap<String, &'static str>,
}

/// The C functions of a kernel besides the one that launches it. Each is `None` if the kernel
/// has no such function.
#[derive(Clone, Debug, Default)]
pub struct Symbols {
    pub workspace: Option<String>,
    /// This gives the outputs' shapes and dtypes.
    pub outputs: Option<String>,
    /// This gives the instance's `CUfunction`.
    pub driver_function: Option<String>,
    /// The bindings call a user's template through this, since they know what lies behind each
    /// pointer. After the params and args it takes `ks::Claim* claims, void* workspace,
    /// size_t* workspace_bytes, ks_stream stream, bool launch`.
    ///
    /// Each argument has a claim, `{int64_t count; int32_t dtype;}`, whose count is a buffer's
    /// elements or a struct's bytes. With `launch`, the function refuses a short buffer, a struct
    /// of another size, another dtype and too small a workspace. Without it, the function checks
    /// only the structs, and overwrites the other claims and `*workspace_bytes` with what the call
    /// needs.
    pub checked: Option<String>,
    /// `verify`, `bench` and `tune` call a kernel of tensors through this. It takes the address of
    /// each param and arg, and so has one type whatever the signature.
    pub packed: Option<String>,
    /// `tune` calls a user's template through this. Only the build that `tune` makes has it.
    pub trial: Option<String>,
    /// This makes the calling thread's calls take one choice, so that each can be checked and timed.
    pub force: Option<String>,
}

/// One row of the table from which `NAME_KERNEL_outputs` takes the output's dtype.
pub struct OutputDtype<'a> {
    pub params: Vec<&'a KeyValue>,
    pub input: Dtype,
    pub output: Dtype,
}

impl Entry {
    /// The shared library exports these for the kernel.
    pub fn symbols(&self) -> Vec<String> {
        let Symbols { workspace, outputs, driver_function, checked, packed, trial, force } =
            &self.other_symbols;
        let others = [workspace, outputs, driver_function, checked, packed, trial, force];
        let extras = self.signature.extras.iter().map(|extra| self.extra_symbol(extra));
        let extras = extras.flat_map(|symbol| [names::outputs_symbol(&symbol), symbol]);
        [&self.symbol]
            .into_iter()
            .chain(others.into_iter().flatten())
            .cloned()
            .chain(extras)
            .collect()
    }

    pub fn extra_symbol(&self, extra: &Extra) -> String {
        format!("{}_{}", self.symbol, extra.name)
    }

    /// For equal params and inputs, the default comes first: the usual output if that was built,
    /// and otherwise the widest. What `--usage` left out still counts, so that a call that was not
    /// recorded fails and does not take another dtype.
    pub fn output_dtypes(&self) -> Vec<OutputDtype<'_>> {
        let key_of = |param: &Param| self.dispatch.keys.iter().position(|it| it.name == param.name);
        let places: Vec<usize> = self.params.iter().filter_map(key_of).collect();
        let built = self.routes.iter().filter_map(|it| Some((&it.keys, it.computation.as_ref()?)));
        let all = built.chain(self.unused.iter().map(|(keys, computation)| (keys, computation)));
        let ranked = all.map(|(keys, computation)| {
            let (input, output) = computation.dtypes();
            let params: Vec<&KeyValue> = places.iter().map(|&place| &keys[place]).collect();
            (params, input, Reverse((output == computation.usual_output(), output.bits(), output)))
        });
        let row = |(params, input, Reverse((_, _, output)))| OutputDtype { params, input, output };
        ranked.collect::<BTreeSet<_>>().into_iter().map(row).collect()
    }
}

/// The C++ of an entry point's body.
#[derive(Clone, Debug)]
pub struct Dispatch {
    /// One of templates/kernels.
    pub header: &'static str,
    pub keys: Vec<Key>,
    /// How many of the last keys change only speed.
    pub speed_keys: usize,
    /// The type of `Route::detail`.
    pub detail_type: String,
    pub steps: Steps,
    /// Statements that give a call's problem to a `ks::Sizes ks_sizes`, for a usage file.
    pub sizes: Vec<String>,
    /// How to compile the entry point, if it needs the user's headers and so is CUDA.
    pub compilation: Option<Compilation>,
}

impl Dispatch {
    /// The number of keys that say what a call computes.
    pub fn decisive(&self) -> usize {
        self.keys.len() - self.speed_keys
    }

    pub fn preference(&self) -> Option<&Preference> {
        match &self.steps {
            Steps::Scripted { preference, .. } => preference.as_ref(),
            Steps::Delegated { .. } => None,
        }
    }

    /// See `Preference::is_guarded`.
    pub fn is_guarded(&self) -> bool {
        self.preference().is_some_and(|preference| preference.is_guarded)
    }

    /// What usage and tuning files call a route's request and its choice: `rms_norm/dtype=f16`
    /// and `block=128`.
    pub fn names(&self, kernel: &str, values: &[KeyValue]) -> (String, String) {
        let named = self.keys.iter().zip(values);
        let mut request: Vec<_> =
            named.map(|(key, value)| format!("{}={}", key.name, value.name)).collect();
        let choice = request.split_off(self.decisive());
        request.insert(0, kernel.to_owned());
        (request.join("/"), choice.join("/"))
    }
}

#[derive(Clone, Debug)]
pub enum Steps {
    /// Each entry point finds its keys and a route, and hands over to a family's launcher.
    Delegated {
        /// This statement gathers the arguments into a `call`.
        call: String,
        /// These statements declare `keys`, and may return a status.
        setup: Vec<String>,
        /// These expressions give a status. They may read `choice` and `detail`.
        launch: String,
        workspace: String,
        /// This expression answers a `ks::OutputQuery ks_query`, and gives a status.
        outputs: String,
        /// If the launcher chooses among routes by itself, this function takes the code of the last
        /// key that it must choose.
        force: Option<&'static str>,
    },
    /// All the entry points call one function of the params, the args and a `ks::Call& ks_call`.
    Scripted {
        namespace: Option<String>,
        /// That function's names for the args, which leave their own free for `cpp("…")`.
        names: Vec<String>,
        /// Statements that set the decisive ones of `ks_keys`.
        selection: Vec<String>,
        preference: Option<Preference>,
        /// Statements that finish a call. `Route::detail` is its row in the tables that they read.
        ending: Vec<String>,
    },
}

/// How a template chooses the axes that change only speed.
#[derive(Clone, Debug)]
pub struct Preference {
    /// Statements that find a route and set `ks_chosen`, unless it is set.
    pub rules: Vec<String>,
    /// The arguments behind `Problem::coordinates`.
    pub coordinates: Vec<String>,
    /// An instance may be wrong where the rules would not choose it. So a tuned choice holds only
    /// for its own problems.
    pub is_guarded: bool,
    pub left_out: LeftOut,
}

/// The routes that guarded rules would have, but for a usage or a tuning file. A call that a rule
/// sends to one is refused, since the next rule's instance may be wrong for it.
#[derive(Clone, Debug, Default)]
pub struct LeftOut {
    /// The keys and architectures of each, sorted.
    pub routes: Vec<(Vec<KeyValue>, Vec<Arch>)>,
    pub remedy: &'static str,
}

/// Something that chooses among routes at run time.
#[derive(Clone, Debug)]
pub struct Key {
    pub name: String,
    pub kind: KeyKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeyKind {
    Dtype,
    Name,
    Int,
    Bool,
}

/// One request that the library answers.
#[derive(Clone, Debug)]
pub struct Route {
    /// One per `Dispatch::keys`.
    pub keys: Vec<KeyValue>,
    pub instance: usize,
    /// Sorted. The instance may have more, for other requests.
    pub archs: Vec<Arch>,
    /// Tells the launcher how this request uses the instance.
    pub detail: String,
    /// `None` for a user's template.
    pub computation: Option<Arc<dyn Computation>>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct KeyValue {
    pub code: i64,
    /// `add`, `f16`, `128`
    pub name: Arc<str>,
    /// `BINARY_OP_ADD`, `KS_F16`, `128`
    pub c: Arc<str>,
}

/// One distinct instantiation.
#[derive(Clone, Debug)]
pub struct Instance {
    /// The first kernel that asked for it.
    pub kernel: String,
    /// `ks::elementwise<ks::op::Mul<float>>`, or a kernel's raw `text`.
    pub cpp: String,
    /// Everything but `symbol` is written within it.
    pub namespace: Option<String>,
    /// Its explicit instantiation or raw text. Empty for what is not a template.
    pub definition: String,
    /// Its line in `NAME.cuh`. Only a user's template under `export: cxx` has one.
    pub declaration: Option<String>,
    /// `static_assert`s of its parameters against each kernel's `args`.
    pub checks: Vec<String>,
    /// Raw text has none, and so no `ks::Instance`.
    pub address: Option<Address>,
    /// Of its `ks::Instance`, which the library does not export.
    pub symbol: String,
    pub archs: Vec<Arch>,
    pub unit: usize,
    /// The rows that it serves, such as `binary/op=mul/dtype=f32`.
    pub requests: Vec<String>,
    /// The first kernel's `global`, `host`, `text` or `family`.
    pub span: Span,
    /// The map of the matrix, or the line of a row file, that gave the first request.
    pub row_span: Span,
}

/// The C++ for one of the pointers of a `ks::Instance`.
#[derive(Clone, Debug)]
pub enum Address {
    Kernel(String),
    Launcher(String),
}

/// The lines that C++ text needs before it.
#[derive(Clone, Debug)]
pub struct Preamble {
    pub defines: Vec<(String, String)>,
    pub includes: Vec<String>,
}

/// One translation unit of device code.
#[derive(Clone, Debug)]
pub struct Unit {
    /// The file's stem.
    pub name: String,
    pub compilation: Compilation,
    /// C++ that its instances need, such as the functors of fused expressions.
    pub definitions: Vec<Arc<str>>,
    pub instances: Vec<usize>,
    /// Relative time to compile for one architecture.
    pub cost: u32,
}

/// How a CUDA source starts, and how nvcc compiles it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Compilation {
    pub archs: Vec<Arch>,
    pub flags: Vec<String>,
    pub defines: Vec<(String, String)>,
    /// In order, each with its `""` or `<>`.
    pub includes: Vec<String>,
    pub requires: BTreeSet<Requirement>,
    pub code: Code,
}

/// Whose code a source holds. Each may need more of the C++ runtime than the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Code {
    /// Only Kernsmith's.
    Family,
    /// It includes the user's headers, but runs none of their host functions.
    UsersKernels,
    /// Launchers, raw text or `cpp("…")`, which may throw.
    UsersHostCode,
}
