//! Resolves a name in a row: it is an axis, a `let`, `arch`, or else a value of some axis.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;
use std::sync::Arc;

use kernsmith_spec::diagnostic::Spanned;
use kernsmith_spec::dtype::Dtype;
use kernsmith_spec::expr::{Kind, Scope, Value};
use kernsmith_spec::{Axis, AxisValues, Kernel, Let, Spec};

use super::Row;

pub(super) type Values = [(Arc<str>, Spanned<Value>)];

/// The spec's `let`s, indexed once for all kernels.
pub(super) struct Globals<'a> {
    lets: HashMap<&'a str, &'a Let>,
    words: BTreeSet<&'a str>,
}

impl<'a> Globals<'a> {
    pub fn new(spec: &'a Spec) -> Self {
        Globals {
            lets: spec.lets.iter().map(|binding| (binding.name.value.as_str(), binding)).collect(),
            words: spec.lets.iter().flat_map(|binding| binding.value.words()).collect(),
        }
    }
}

/// A kernel's names, indexed once for all its rows.
#[derive(Clone)]
pub struct Vocabulary<'a> {
    globals: Rc<Globals<'a>>,
    axes: BTreeSet<&'a str>,
    words: BTreeSet<&'a str>,
}

impl<'a> Vocabulary<'a> {
    pub(super) fn new(globals: Rc<Globals<'a>>, kernel: &'a Kernel) -> Self {
        Vocabulary {
            globals,
            axes: kernel.axes().map(|axis| axis.name.value.as_str()).collect(),
            words: kernel.axes().flat_map(axis_words).collect(),
        }
    }

    pub fn binding(&self, name: &str) -> Option<&Let> {
        self.globals.lets.get(name).copied()
    }

    pub fn is_axis(&self, name: &str) -> bool {
        self.axes.contains(name)
    }

    pub fn axes(&self) -> impl Iterator<Item = &'a str> {
        self.axes.iter().copied()
    }

    /// Returns a finished row's scope. `arch` is not in it, as a row may have several.
    pub fn of<'b>(&'b self, row: &'b Row) -> impl Scope + 'b {
        self.scope(&row.values, None)
    }

    /// Returns a scope that knows every name, but in which no axis has a value.
    pub fn without_row(&self) -> impl Scope + '_ {
        self.scope(&[], None)
    }

    pub(super) fn scope<'b>(&'b self, values: &'b Values, sm: Option<u16>) -> impl Scope + 'b {
        PartialRow { vocabulary: self, values, sm }
    }
}

/// The axes chosen so far, for one architecture.
struct PartialRow<'a> {
    vocabulary: &'a Vocabulary<'a>,
    values: &'a Values,
    sm: Option<u16>,
}

impl Scope for PartialRow<'_> {
    fn get(&self, name: &str) -> Option<Value> {
        for (axis, own) in self.values {
            if **axis == *name {
                return Some(own.value.clone());
            }
        }
        let Vocabulary { globals, axes, words } = self.vocabulary;
        if let Some(binding) = globals.lets.get(name) {
            return Some(binding.value.clone());
        }
        if name == "arch" {
            return self.sm.map(|sm| Value::Int(sm.into()));
        }
        let is_word =
            !axes.contains(name) && (words.contains(name) || globals.words.contains(name));
        is_word.then(|| Value::word(name))
    }

    fn names(&self) -> Vec<String> {
        let Vocabulary { globals, axes, words } = self.vocabulary;
        let mut names: BTreeSet<&str> = words.union(&globals.words).copied().collect();
        names.retain(|word| *word != "arch" && Dtype::parse(word).is_none());
        names.extend(axes.iter().chain(globals.lets.keys()));
        names.extend(self.sm.map(|_| "arch"));
        names.into_iter().map(str::to_owned).collect()
    }
}

fn axis_words(axis: &Axis) -> Box<dyn Iterator<Item = &str> + '_> {
    match &axis.values {
        AxisValues::Listed(items) => Box::new(items.iter().flat_map(|item| item.value.words())),
        AxisValues::Computed(expr) => match &expr.kind {
            Kind::Name(word) => Box::new(std::iter::once(word.as_str())),
            _ => Box::new(expr.descendants().filter_map(|part| match &part.kind {
                Kind::Text(word) => Some(word.as_str()),
                _ => None,
            })),
        },
    }
}
