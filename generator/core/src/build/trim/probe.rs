//! Learns which symbols each exported instance defines, and which functions and kernels it reaches.
//!
//! An object does not say which line gave it a symbol, and a compile for each instance would spend
//! all its time on the headers. So the instances are laid out in a square, and each row and each
//! column is compiled. A symbol that one row and one column define is that of the instance where
//! they cross.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Once;

use kernsmith_plan::{Compilation, Plan};
use kernsmith_spec::nvcc_options::{DLTO, RDC, option_name, passes_next_on};

use crate::build::demangle::kernel_name;
use crate::build::flags::NvccSource;
use crate::build::host::HostTools;
use crate::build::host_code::{HostCode, Symbol};
use crate::build::timings::Timings;
use crate::build::{BuildContext, Options, Progress, compile, digest};
use crate::emit::probe::ProbeSource;
use crate::emit::{self, File, Kind};
use crate::error::{Error, Result};

/// So many compiles take long enough that the user should be told what they are for.
const MANY_SOURCES: usize = 16;
/// The names of the functions that launch a kernel, and of a kernel template's stub, have these.
const LAUNCHING: [&str; 6] = [
    "cudaLaunch",
    "cuLaunch",
    "__cudaPushCallConfiguration",
    "AddKernelNode",
    "__device_stub_",
    "cudaGetKernel",
];
/// These options would hide functions by inlining them, or make a probe fail or take longer.
const DROPPED_OPTIONS: [&str; 12] = [
    "O",
    "O0",
    "O1",
    "O2",
    "O3",
    "optimize",
    "Werror",
    "G",
    "device-debug",
    "g",
    "debug",
    "lineinfo",
];
/// These are the mangled starts of the standard library's names, and of a function's local ones.
const NEVER_OWN: [&str; 7] =
    ["_ZSt", "_ZNS", "_ZNKS", "_ZN9__gnu_cxx", "_ZNK9__gnu_cxx", "_ZZ", "_ZG"];

#[derive(Clone, Debug, Default)]
pub struct HostFacts {
    /// The instance defines these functions for others to call, as in `Stub::symbols`.
    pub functions: Vec<(String, bool)>,
    /// Those functions call or refer to these, which include themselves and their kernels.
    pub reached: BTreeSet<String>,
    /// The instance defines a variable or a virtual table, or runs code at startup.
    pub has_state: bool,
}

impl HostFacts {
    /// A recording shows only launches, and a stub can stand in only for a function.
    pub fn can_be_dropped(&self) -> bool {
        !self.has_state && self.reached.iter().any(|name| is_launching(name))
    }
}

pub fn is_launching(name: &str) -> bool {
    LAUNCHING.iter().any(|part| name.contains(part))
}

#[derive(Default)]
pub struct Findings {
    /// The key is an index into `Plan::exported`.
    pub facts: BTreeMap<usize, HostFacts>,
    pub failures: Vec<Failure>,
}

/// These instances do not compile, for one reason.
pub struct Failure {
    pub instances: Vec<usize>,
    pub cause: Error,
    /// Their headers fail even with no instance.
    pub is_of_headers: bool,
}

/// Instances that are compiled in the same way.
#[derive(Clone)]
struct Square {
    instances: Vec<usize>,
    /// Only with a device pass does nvcc define the host's side of a kernel that is no template.
    has_device_pass: bool,
}

pub fn examine(plan: &Plan, instances: Vec<usize>, options: &Options<'_>) -> Result<Findings> {
    let mut plan = plan.clone();
    options.project.add_to(&mut plan)?;
    let announcement = Once::new();
    let progress = |progress: Progress<'_>| match progress {
        Progress::Compiling { sources: MANY_SOURCES.. } => {
            announcement.call_once(|| {
                options.note(
                    "note: trimming compiles the instances' host code once, to learn their \
                     symbols; rows that `where` removes need no such compile",
                );
            });
            (options.progress)(progress);
        }
        Progress::Failed { .. } | Progress::Narrowing { .. } | Progress::Note { .. } => {}
        other => (options.progress)(other),
    };
    let is_clang = HostTools::find()?.is_clang();
    let prober =
        Prober { plan: &plan, options: &Options { progress: &progress, ..*options }, is_clang };

    let defined =
        instances.into_iter().filter(|&index| !plan.exported[index].definition.trim().is_empty());
    let defines_kernel =
        |index: &usize| ["__global__", "{"].iter().all(|it| plan.exported[*index].cpp.contains(it));
    let (mut with_kernels, others): (Vec<_>, Vec<_>) = defined.partition(defines_kernel);
    let mut findings = Findings::default();
    prober.examine(&prober.squares(others, false), &mut findings);
    // A macro may hide the kernel that a text defines.
    with_kernels.extend(
        findings.facts.iter().filter(|(_, it)| it.functions.is_empty()).map(|(index, _)| index),
    );
    prober.examine(&prober.squares(with_kernels, true), &mut findings);
    add_calls_between_instances(&mut findings.facts);
    Ok(findings)
}

struct Prober<'a> {
    plan: &'a Plan,
    options: &'a Options<'a>,
    is_clang: bool,
}

/// One source of a square.
struct Line {
    file: File,
    compilation: Compilation,
    is_column: bool,
}

impl Prober<'_> {
    fn squares(&self, instances: Vec<usize>, has_device_pass: bool) -> Vec<Square> {
        let mut alike: BTreeMap<&Compilation, Vec<usize>> = BTreeMap::new();
        for index in instances {
            alike.entry(&self.plan.exported[index].compilation).or_default().push(index);
        }
        alike.into_values().map(|instances| Square { instances, has_device_pass }).collect()
    }

    /// After a failure, this halves the work until it has the instances at fault. That also parts
    /// texts that cannot share a source. What did compile then comes from the cache.
    fn examine(&self, squares: &[Square], findings: &mut Findings) {
        let cause = match self.try_all(squares) {
            Ok(facts) => return findings.facts.extend(facts),
            Err(cause) => cause,
        };
        let [square] = squares else {
            return squares.chunks(1).for_each(|square| self.examine(square, findings));
        };
        let is_of_headers = self.compile(&[self.line(square, &[], true)]).is_err();
        if square.instances.len() == 1 || is_of_headers {
            let instances = square.instances.clone();
            return findings.failures.push(Failure { instances, cause, is_of_headers });
        }
        for half in square.instances.chunks(square.instances.len().div_ceil(2)) {
            self.examine(&[Square { instances: half.to_vec(), ..*square }], findings);
        }
    }

    fn try_all(&self, squares: &[Square]) -> Result<Vec<(usize, HostFacts)>> {
        let mut lines = Vec::new();
        for square in squares {
            lines.push(self.line(square, &[], true));
            lines.extend(square.columns().map(|column| self.line(square, &column, true)));
            lines.extend(square.rows().map(|row| self.line(square, row, false)));
        }
        let objects = self.compile(&lines)?;
        let unreadable =
            |cause| Error::failed(format!("cannot read the object of a probe: {cause}"));
        let codes = objects.iter().map(|object| HostCode::parse(object).map_err(unreadable));
        let codes = codes.collect::<Result<Vec<_>>>()?;
        let (mut rest, mut facts) = (&codes[..], Vec::new());
        for square in squares {
            let own;
            (own, rest) = rest.split_at(1 + square.width() + square.rows().count());
            let (columns, rows) = own[1..].split_at(square.width());
            facts.extend(square.facts(&own[0], columns, rows));
        }
        Ok(facts)
    }

    fn line(&self, square: &Square, instances: &[usize], is_column: bool) -> Line {
        let mut compilation = self.plan.exported[square.instances[0]].compilation.clone();
        compilation.archs.iter_mut().for_each(|arch| arch.ptx = true);
        compilation.flags = self.flags(&compilation.flags, square.has_device_pass);
        if is_column && !self.is_clang {
            // GCC then defines only what is instantiated explicitly.
            compilation.flags.push("-Xcompiler=-fno-implicit-templates".into());
        }
        self.options.project.complete(&mut compilation);
        let definitions =
            instances.iter().map(|&index| self.plan.exported[index].definition.as_str()).collect();
        let has_device_pass = square.has_device_pass;
        let text =
            ProbeSource { compilation: &compilation, definitions, has_device_pass }.to_string();
        let name = &digest::of_value(&(&text, &compilation))[..12];
        let part = if is_column { "symbols" } else { "calls" };
        Line {
            file: File::new(format!("src/ks_{part}_{name}.cu"), text, Kind::Probe),
            compilation,
            is_column,
        }
    }

    /// None of the options that are added changes a symbol.
    fn flags(&self, own: &[String], has_device_pass: bool) -> Vec<String> {
        let (mut flags, mut words) = (Vec::new(), own.iter().cloned().peekable());
        while let Some(flag) = words.next() {
            let value = words.next_if(|next| passes_next_on(&flag) || !next.starts_with('-'));
            if !DROPPED_OPTIONS.contains(&option_name(&flag)) && ![RDC, DLTO].contains(&&*flag) {
                flags.extend([flag].into_iter().chain(value));
            }
        }
        flags.extend(["-O0", "-w", RDC].map(String::from));
        let skips_code = has_device_pass && self.options.toolchain.has_device_syntax_check();
        flags.extend(skips_code.then(|| "-fdevice-syntax-only".into()));
        flags
    }

    fn compile(&self, lines: &[Line]) -> Result<Vec<Vec<u8>>> {
        if lines.is_empty() {
            return Ok(Vec::new());
        }
        let mut files = emit::headers_for_users(self.plan);
        files.extend(lines.iter().map(|line| line.file.clone()));
        let sources = lines.iter().map(|Line { file, compilation, is_column }| NvccSource {
            file,
            compilation: Some(compilation),
            // A column hides inline functions, and a row all that is not declared visible.
            exports_cxx: *is_column,
        });
        let sources: Vec<_> = sources.collect();
        let objects = BuildContext::run(self.plan, &files, self.options, |context| {
            compile::compile_all(context, &sources, &mut Timings::start())
        })?;
        Ok(objects.into_iter().map(|object| object.bytes).collect())
    }
}

impl Square {
    fn width(&self) -> usize {
        self.instances.len().isqrt()
    }

    fn rows(&self) -> impl Iterator<Item = &[usize]> {
        self.instances.chunks(self.width())
    }

    fn columns(&self) -> impl Iterator<Item = Vec<usize>> {
        (0..self.width())
            .map(|first| self.instances[first..].iter().copied().step_by(self.width()).collect())
    }

    /// `headers` is the object of a column without instances.
    fn facts(
        &self,
        headers: &HostCode,
        columns: &[HostCode],
        rows: &[HostCode],
    ) -> Vec<(usize, HostFacts)> {
        let of_headers: HashSet<&str> = globals(headers).map(|symbol| symbol.name).collect();
        let mut in_rows: HashMap<&str, Vec<(usize, &Symbol)>> = HashMap::new();
        for (row, code) in rows.iter().enumerate() {
            globals(code)
                .for_each(|symbol| in_rows.entry(symbol.name).or_default().push((row, symbol)));
        }
        let mut all = vec![HostFacts::default(); self.instances.len()];
        for (column, code) in columns.iter().enumerate() {
            if code.startup_bytes() > headers.startup_bytes() {
                all[column..].iter_mut().step_by(self.width()).for_each(|it| it.has_state = true);
            }
            for symbol in
                globals(code).filter(|it| !of_headers.contains(it.name) && is_own(code, it))
            {
                // Another row has the symbol too if one of its instances calls this one.
                let holders = in_rows.get(symbol.name).map_or(&[][..], Vec::as_slice);
                let is_called =
                    |(row, symbol): &&(usize, &Symbol)| rows[*row].is_referred_to(symbol);
                let is_always_called = holders.iter().all(|it| is_called(&it));
                for (row, in_row) in holders.iter().filter(|it| is_always_called || !is_called(it))
                {
                    let Some(facts) = all.get_mut(row * self.width() + column) else { continue };
                    facts.has_state |= !symbol.is_function;
                    facts.functions.extend(
                        symbol.is_function.then(|| (symbol.name.to_owned(), !in_row.is_hidden)),
                    );
                }
            }
        }
        for (index, HostFacts { functions, reached, .. }) in all.iter_mut().enumerate() {
            functions.sort();
            let starts = functions.iter().map(|(name, _)| name.as_str());
            reached.extend(
                rows[index / self.width()]
                    .functions_reached_from(starts)
                    .into_iter()
                    .map(String::from),
            );
        }
        self.instances.iter().copied().zip(all).collect()
    }
}

fn globals<'c, 'a>(code: &'c HostCode<'a>) -> impl Iterator<Item = &'c Symbol<'a>> {
    code.symbols().iter().filter(|symbol| symbol.is_global)
}

/// Tells whether a text asked for a column's symbol, which is otherwise there only because
/// something uses it, as an inline function is.
fn is_own(column: &HostCode, symbol: &Symbol) -> bool {
    let name = symbol.name;
    let is_explicit = !symbol.is_hidden && (!symbol.is_weak || kernel_name(name).contains('<'));
    let is_nvccs = name.contains("__device_stub_")
        || name.starts_with("DW.ref.")
        || name.starts_with("hostRef");
    let is_foreign = is_nvccs || NEVER_OWN.iter().any(|start| name.starts_with(start));
    !is_foreign && (is_explicit || symbol.is_function && !column.is_referred_to(symbol))
}

/// An instance that calls another's function reaches all that the other does.
fn add_calls_between_instances(facts: &mut BTreeMap<usize, HostFacts>) {
    let direct = facts.clone();
    let owners: HashMap<&str, usize> = direct
        .iter()
        .flat_map(|(&index, it)| it.functions.iter().map(move |(name, _)| (&**name, index)))
        .collect();
    for (index, own) in facts {
        let (mut seen, mut pending) = (HashSet::from([*index]), vec![*index]);
        while let Some(next) = pending.pop() {
            let callees =
                direct[&next].reached.iter().filter_map(|name| owners.get(&**name).copied());
            pending.extend(callees.filter(|callee| seen.insert(*callee)));
            own.reached.extend(direct[&next].reached.iter().filter(|_| next != *index).cloned());
        }
    }
}
