//! Reads a kernel's own `let`, and writes its values into the expressions that use them.
//!
//! Planning therefore never sees these names, and they reach no label and no signature.

use std::collections::HashMap;

use super::reader::Reader;
use super::yaml::Node;
use super::{Body, Kernel};
use crate::diagnostic::{Diagnostic, Span};
use crate::expr::{Expr, Kind};
use crate::limits;

const EXAMPLE: &str = "let: {threads: 32 * warps}";

/// Each name has the span of its key, and a value in which no such name is left.
#[derive(Default)]
pub struct KernelLets(HashMap<String, (Span, Expr)>);

impl Reader<'_> {
    /// Reads the values in order, so that each may use those before it.
    pub fn kernel_lets(&mut self, node: &Node) {
        let entries = self.map(node, "a map of expressions", EXAMPLE).unwrap_or_default();
        self.each(entries, |reader, entry| {
            let name = reader.identifier("`let`", &entry.key, entry.key_span)?;
            let Some(value) = reader.expression(&entry.value, EXAMPLE) else {
                reader.mark_undefined(&entry.key);
                return None;
            };
            let is_pending = |used: &str| entries.iter().any(|entry| *entry.key == *used);
            if let Some(used) = value.free_names().into_iter().find(|it| is_pending(it.value)) {
                let message = format!("`{}` is used before it is defined", used.value);
                reader.error(
                    used.span,
                    message,
                    "use only the axes, and the values above this one",
                );
                reader.mark_undefined(&entry.key);
                return None;
            }
            reader.kernel_lets.0.insert(name.value, (name.span, value));
            Some(())
        });
    }

    /// Forgets the values, and refuses those that hide one of the kernel's other names.
    pub fn end_kernel_lets(&mut self, kernel: Option<&Kernel>) {
        let lets = std::mem::take(&mut self.kernel_lets).0;
        let Some(kernel) = kernel.filter(|_| !lets.is_empty()) else { return };
        let args = match &kernel.body {
            Body::Template(template) => &template.args[..],
            Body::Family(_) => &[],
        };
        let axes = kernel.axes().map(|axis| (&axis.name, "an axis"));
        let inputs = kernel.inputs.iter().flat_map(|it| &it.value).map(|it| (it, "an input"));
        let names = axes.chain(inputs).chain(args.iter().map(|it| (&it.name, "an argument")));
        for (name, what) in names {
            if let Some((span, _)) = lets.get(&name.value) {
                let message = format!("`{}` is also {what}", name.value);
                self.diagnostics.push_once(Diagnostic::error(*span, message, "rename one of them"));
            }
        }
    }
}

impl KernelLets {
    pub fn write_into(&self, root: &mut Expr) -> Result<(), Diagnostic> {
        if self.0.is_empty() {
            return Ok(());
        }
        let (whole, mut parts) = (root.span, root.descendants().count());
        // Each expression comes with the names that the `let`s of its blocks bind.
        let mut pending = vec![(root, Vec::<String>::new())];
        while let Some((expr, bound)) = pending.pop() {
            if let Kind::Name(name) = &expr.kind {
                let Some((_, value)) = self.0.get(name).filter(|_| !bound.contains(name)) else {
                    continue;
                };
                if let Some(hidden) = bound.iter().find(|it| value.mentions(it)) {
                    let message = format!("`{name}` reads `{hidden}`, which a `let` hides here");
                    return Err(Diagnostic::error(expr.span, message, "rename that `let`"));
                }
                parts += value.descendants().count();
                if parts > limits::EXPRESSION_TOKENS {
                    let message = format!(
                        "with the kernel's `let` values written out, this has more than {} parts",
                        limits::EXPRESSION_TOKENS
                    );
                    return Err(Diagnostic::error(whole, message, "make some of them axes"));
                }
                expr.kind = value.kind.clone();
            } else if let Kind::Let { name, .. } = &expr.kind {
                let inner = [&bound[..], std::slice::from_ref(&name.value)].concat();
                pending.extend(expr.children_mut().into_iter().zip([bound, inner]));
            } else {
                pending.extend(expr.children_mut().into_iter().map(|it| (it, bound.clone())));
            }
        }
        Ok(())
    }
}
