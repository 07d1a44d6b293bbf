//! Merges rows that need the same machine code into one instance.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use kernsmith_spec::arch::Arch;
use kernsmith_spec::diagnostic::Span;
use kernsmith_spec::{Body, Kernel, Spec};

use super::lowering::{Context, Instantiation, LoweredRow};
use super::rows::Row;
use super::{Code, Outcome, Route, RowOutcome, names};

/// An instance that has no unit yet.
pub(super) struct PendingInstance<'a> {
    /// This kernel and row asked first. Later ones have the same flags and defines.
    pub kernel: &'a Kernel,
    pub row: &'a Row,
    /// This is the row's `unit`. A companion, which serves a whole kernel, has none.
    pub unit: Option<&'a str>,
    pub instantiation: Instantiation,
    pub symbol: String,
    pub archs: BTreeSet<Arch>,
    pub requests: Vec<String>,
    pub note: Option<String>,
    /// Each kernel that asks for the instance adds a `static_assert` of its own `args`.
    pub checks: Vec<String>,
    pub supports: Vec<Arc<str>>,
    /// If the instance is only described for its stub, this flag or file left it out.
    pub left_out_by: Option<&'static str>,
}

impl PendingInstance<'_> {
    /// Returns the span at which the kernel names its C++ or its family.
    pub fn span(&self) -> Span {
        match &self.kernel.body {
            Body::Family(family) => family.span,
            Body::Template(template) => template.cpp.span,
        }
    }
}

type Identity<'a> = (String, Arc<Context>, &'a [String], &'a [(String, String)]);

#[derive(Default)]
pub(super) struct Instances<'a> {
    pub pending: Vec<PendingInstance<'a>>,
    indices: HashMap<Identity<'a>, usize>,
    stems: HashSet<String>,
}

impl<'a> Instances<'a> {
    /// Finds or adds the row's instance.
    pub fn serve(
        &mut self,
        spec: &'a Spec,
        kernel: &'a Kernel,
        lowered: LoweredRow<'a>,
    ) -> (Vec<RowOutcome>, Route) {
        let LoweredRow {
            row,
            archs,
            keys,
            instantiation,
            detail,
            computation,
            unreachable,
            stages,
            ..
        } = lowered;
        let known = self.pending.len();
        let instance = self.find_or_add(&spec.name.value, kernel, row, &archs, instantiation);
        let unit = &mut self.pending[instance].unit;
        *unit = unit.or(spec.unused.units.get(&row.label).map(String::as_str));
        if instance == known {
            self.pending[instance].note = computation.as_ref().and_then(|it| it.note());
        }
        let outcome =
            if instance == known { Outcome::Kept(instance) } else { Outcome::Merged(instance) };
        // A row that has several outputs may ask for one instance several times in a row.
        let requests = &mut self.pending[instance].requests;
        if requests.last() != Some(&row.label) {
            requests.push(row.label.clone());
        }
        let mut row_outcome = RowOutcome::new(row, outcome, unreachable);
        row_outcome.archs.clone_from(&archs);
        row_outcome.is_stage = !stages.is_empty();
        let mut outcomes = vec![row_outcome];
        // Narrowing may have taken some of the row's architectures away.
        let serve_stage = |mut stage: LoweredRow<'a>| {
            stage
                .archs
                .retain(|own| archs.iter().any(|arch| (arch.sm, arch.ptx) == (own.sm, own.ptx)));
            let (own, route) =
                (!stage.archs.is_empty()).then(|| self.serve(spec, kernel, stage))?;
            if outcomes.iter().all(|it| it.outcome.instance() != Some(route.instance)) {
                outcomes.extend(own.into_iter().map(RowOutcome::into_stage));
            }
            Some(route)
        };
        let stages = stages.into_iter().filter_map(serve_stage).collect();
        (outcomes, Route { keys, instance, archs, detail, computation, stages })
    }

    /// Returns the instances that `built` does not have too.
    pub fn without(self, built: &Instances) -> Vec<PendingInstance<'a>> {
        let shared =
            self.indices.iter().filter(|(identity, _)| built.indices.contains_key(identity));
        let shared: HashSet<usize> = shared.map(|(_, index)| *index).collect();
        let numbered = self.pending.into_iter().enumerate();
        numbered.filter(|(index, _)| !shared.contains(index)).map(|(_, pending)| pending).collect()
    }

    /// Adds a companion: one instance for the architectures of all the rows that are built, if any.
    pub fn add_companion(
        &mut self,
        library: &str,
        kernel: &'a Kernel,
        rows: &'a [Row],
        instantiation: Instantiation,
    ) -> Option<usize> {
        let built = || rows.iter().filter(|row| row.trimmed.is_none());
        let archs: Vec<Arch> = built().flat_map(|row| row.archs.clone()).collect();
        let instance = self.find_or_add(library, kernel, built().next()?, &archs, instantiation);
        self.pending[instance].requests.push(kernel.name.value.clone());
        self.pending[instance].unit = None;
        Some(instance)
    }

    fn find_or_add(
        &mut self,
        library: &str,
        kernel: &'a Kernel,
        row: &'a Row,
        archs: &[Arch],
        mut instantiation: Instantiation,
    ) -> usize {
        let (check, support) =
            (instantiation.check.take(), std::mem::take(&mut instantiation.support));
        let Instantiation { cpp, context, .. } = &instantiation;
        let identity = (cpp.clone(), context.clone(), &kernel.flags[..], &row.defines[..]);
        let instance = *self.indices.entry(identity).or_insert(self.pending.len());
        if instance == self.pending.len() {
            self.add(library, kernel, row, instantiation);
        }
        let pending = &mut self.pending[instance];
        pending.archs.extend(archs);
        push_new(&mut pending.checks, check);
        support.into_iter().for_each(|part| push_new(&mut pending.supports, Some(part)));
        instance
    }

    fn add(
        &mut self,
        library: &str,
        kernel: &'a Kernel,
        row: &'a Row,
        mut instantiation: Instantiation,
    ) {
        let mut stem = std::mem::take(&mut instantiation.stem);
        // A family's stem names only its C++, so flags and defines are hashed in to keep it unique.
        let defines = row.defines.iter().flat_map(|(name, value)| [name, value]);
        let mut options = kernel.flags.iter().chain(defines).map(String::as_str).peekable();
        if instantiation.code == Code::Family && options.peek().is_some() {
            stem = names::tagged(&stem, names::hash(options));
        }
        let stem = names::unused(stem, &mut self.stems);
        self.pending.push(PendingInstance {
            kernel,
            row,
            unit: row.unit.as_deref(),
            instantiation,
            symbol: names::instance_symbol(library, &stem),
            archs: BTreeSet::new(),
            requests: Vec::with_capacity(1),
            note: None,
            checks: Vec::new(),
            supports: Vec::new(),
            left_out_by: None,
        });
    }
}

fn push_new<T: PartialEq>(items: &mut Vec<T>, item: Option<T>) {
    if let Some(item) = item.filter(|item| !items.contains(item)) {
        items.reserve_exact(1);
        items.push(item);
    }
}
