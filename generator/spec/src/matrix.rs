//! Reads a kernel's `matrix`.

use std::collections::HashSet;

use super::reader::{Reader, is_identifier};
use super::yaml::{Entry, Kind, Node, Scalar};
use super::{Axis, AxisValues, Product};
use crate::diagnostic::example;
use crate::dtype::Dtype;
use crate::expr::Value;
use crate::wording;

const EXAMPLE: &str = "matrix: {op: [add, mul], dtype: [f16, f32]}";

impl Reader<'_> {
    pub fn matrix(&mut self, node: &Node) -> Vec<Product> {
        let products = self.items(node, "a map of axes", EXAMPLE);
        self.each(products, |reader, product| {
            let entries = reader.map(product, "a map of axes", EXAMPLE)?;
            let axes = reader.each(entries, |reader, entry| {
                let axis = reader.axis(entry);
                if axis.is_none() {
                    reader.mark_undefined(&entry.key);
                }
                axis
            });
            Some(Product { axes, span: product.span })
        })
    }

    fn axis(&mut self, entry: &Entry) -> Option<Axis> {
        let name = self.identifier("axis", &entry.key, entry.key_span);
        let values = match &entry.value.kind {
            Kind::Scalar(scalar) if is_bare_list(scalar) => {
                self.needs_brackets(entry.value.span, &scalar.text);
                None
            }
            Kind::Scalar(scalar) if !is_qualified_dtype(scalar) => {
                let expression = self.expression(&entry.value, "block: 2 * width");
                expression.map(Box::new).map(AxisValues::Computed)
            }
            _ => self.listed(&entry.value),
        };
        Some(Axis { name: name?, values: values? })
    }

    fn listed(&mut self, node: &Node) -> Option<AxisValues> {
        let omissions = self.omissions;
        let mut values = self.list(node);
        if values.is_empty() && self.omissions == omissions {
            let message = "this axis has no values";
            self.error(node.span, message, "list at least one, or remove the axis");
        }
        let mut seen = HashSet::new();
        values.retain(|item| {
            if matches!(item.value, Value::List(_)) {
                let remedy = wording!(
                    "flatten it, or group the values in a record, such as {}",
                    example("{m: 128, n: 64}")
                );
                self.error(item.span, "an axis's value cannot be a list", remedy);
                return false;
            }
            seen.insert(item.value.clone())
        });
        (!values.is_empty()).then_some(AxisValues::Listed(values))
    }
}

/// Recognises a dtype, such as `torch.float16`, that the expression parser would misread.
pub fn is_qualified_dtype(scalar: &Scalar) -> bool {
    !is_identifier(&scalar.text) && Dtype::parse(&scalar.text).is_some()
}

/// Recognises a list that lacks its brackets, such as `f16, f32`.
pub fn is_bare_list(scalar: &Scalar) -> bool {
    scalar.text.contains(',') && !scalar.text.contains(['(', '[', '{', '"'])
}
