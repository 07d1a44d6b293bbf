//! Prepares one map of a matrix for expansion, by finding what each axis depends on.

use std::sync::Arc;

use kernsmith_spec::arch::Arch;
use kernsmith_spec::diagnostic::{Diagnostic, Span, Spanned};
use kernsmith_spec::expr::eval::eval_checked;
use kernsmith_spec::expr::{Expr, Kind, Scope, Value, names};
use kernsmith_spec::{Axis, AxisValues, Product, limits};

use super::scope::{Values, Vocabulary};

pub(super) struct Grid<'a> {
    pub axes: Vec<GridAxis<'a>>,
    pub span: Span,
    uses_arch: bool,
}

pub(super) struct GridAxis<'a> {
    pub name: Arc<str>,
    pub span: Span,
    definition: Definition<'a>,
    /// The axis's expression reads the earlier axes at these positions.
    pub reads: Vec<usize>,
}

enum Definition<'a> {
    Listed(&'a [Spanned<Value>]),
    Word(Value, Span),
    Computed(&'a Expr),
}

/// The values of an axis, given the axes before it. A range stays unexpanded.
pub(super) enum Expansion<'a> {
    Listed(&'a [Spanned<Value>]),
    Computed(Value, Span),
}

impl Expansion<'_> {
    pub fn len(&self) -> u64 {
        match self {
            Expansion::Listed(items) => items.len() as u64,
            Expansion::Computed(Value::List(items), _) => items.len() as u64,
            Expansion::Computed(Value::Range(range), _) => {
                range.end.max(range.start).abs_diff(range.start)
            }
            Expansion::Computed(..) => 1,
        }
    }

    pub fn get(&self, index: u64) -> Spanned<Value> {
        let (all, span) = match self {
            Expansion::Listed(items) => return items[index as usize].clone(),
            Expansion::Computed(all, span) => (all, *span),
        };
        let value = match all {
            Value::List(items) => items[index as usize].clone(),
            Value::Range(range) => Value::Int(range.start.wrapping_add_unsigned(index)),
            single => single.clone(),
        };
        Spanned { value, span }
    }
}

impl<'a> Grid<'a> {
    pub fn without_axes(span: Span) -> Self {
        Grid { axes: Vec::new(), span, uses_arch: false }
    }

    pub fn new(
        product: &'a Product,
        vocabulary: &Vocabulary,
        errors: &mut Vec<Diagnostic>,
    ) -> Self {
        let mut grid = Grid::without_axes(product.span);
        if let Some(extra) = product.axes.get(limits::AXES) {
            let message = format!("this matrix has more than {} axes", limits::AXES);
            errors.push(Diagnostic::error(extra.name.span, message, "group some into a record"));
            return grid;
        }
        for (position, axis) in product.axes.iter().enumerate() {
            grid.add(axis, &product.axes[position + 1..], vocabulary, errors);
        }
        grid
    }

    fn add(
        &mut self,
        axis: &'a Axis,
        later: &[Axis],
        vocabulary: &Vocabulary,
        errors: &mut Vec<Diagnostic>,
    ) {
        let mut reads = Vec::new();
        let definition = match &axis.values {
            AxisValues::Listed(items) => Definition::Listed(items),
            AxisValues::Computed(expr) => {
                let mut definition = Definition::Computed(expr);
                for Spanned { value: name, span } in expr.free_names() {
                    if let Some(position) = self.axes.iter().position(|axis| *axis.name == *name) {
                        reads.push(position);
                    } else if vocabulary.binding(name).is_some() {
                        continue;
                    } else if name == "arch" {
                        self.uses_arch = true;
                    } else if later.iter().any(|axis| axis.name.value == name) {
                        let message = format!("`{name}` is used before it is defined");
                        let remedy = format!("move `{name}` above `{}`", axis.name.value);
                        errors.push(Diagnostic::error(span, message, remedy));
                    } else if matches!(expr.kind, Kind::Name(_)) {
                        definition = Definition::Word(Value::word(name), span);
                    } else if name == axis.name.value {
                        let message = format!("`{name}` is defined by itself");
                        errors.push(Diagnostic::error(span, message, "use only earlier axes"));
                    }
                }
                errors.extend(names::check(expr, &vocabulary.scope(&[], Some(0))));
                definition
            }
        };
        let name = axis.name.value.as_str().into();
        self.axes.push(GridAxis { name, span: axis.name.span, definition, reads });
    }

    /// Groups the architectures so that each group needs one expansion of the grid.
    pub fn passes<'b>(&self, archs: &'b [Arch]) -> Vec<&'b [Arch]> {
        archs.chunk_by(|one, other| !self.uses_arch || one.sm == other.sm).collect()
    }
}

impl<'a> GridAxis<'a> {
    pub fn expr(&self) -> Option<&'a Expr> {
        match self.definition {
            Definition::Computed(expr) => Some(expr),
            Definition::Listed(_) | Definition::Word(..) => None,
        }
    }

    pub fn expand(
        &self,
        vocabulary: &Vocabulary,
        earlier: &Values,
        sm: u16,
    ) -> Result<Expansion<'a>, Diagnostic> {
        Ok(match &self.definition {
            Definition::Listed(items) => Expansion::Listed(items),
            Definition::Word(word, span) => Expansion::Computed(word.clone(), *span),
            Definition::Computed(expr) => {
                let scope: &dyn Scope = &vocabulary.scope(earlier, Some(sm));
                Expansion::Computed(eval_checked(expr, scope)?, expr.span)
            }
        })
    }
}
