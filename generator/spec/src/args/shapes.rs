//! Reads the shape of a buffer that is written `T[rows, cols]`.

use std::ops::Range;

use super::Parts;
use crate::Shape;
use crate::diagnostic::Span;
use crate::expr::{BinaryOp, Expr, Kind};
use crate::reader::{Reader, trimmed};
use crate::yaml::Scalar;

/// The C ABI's shapes have room for this many extents.
const MAX_RANK: usize = 8;

impl Parts {
    /// Splits what stands in the brackets at its outermost commas. Without one, it is a length.
    pub(super) fn extents(&self, text: &str) -> Option<Vec<Range<usize>>> {
        let inside = self.length.clone()?;
        let (mut depth, mut is_quoted, mut is_escaped) = (0, false, false);
        let (mut extents, mut start) = (Vec::new(), inside.start);
        for (at, byte) in inside.clone().zip(text[inside.clone()].bytes()) {
            match byte {
                b'"' if !is_escaped => is_quoted = !is_quoted,
                _ if is_quoted => {}
                b'(' | b'[' | b'{' => depth += 1,
                b')' | b']' | b'}' => depth -= 1,
                b',' if depth == 0 => {
                    extents.push(trimmed(text, start..at));
                    start = at + 1;
                }
                _ => {}
            }
            is_escaped = byte == b'\\' && !is_escaped;
        }
        let last = trimmed(text, start..inside.end);
        extents.extend((!extents.is_empty() && !last.is_empty()).then_some(last));
        (!extents.is_empty()).then_some(extents)
    }
}

impl Reader<'_> {
    /// Returns the product of the extents, and the shape.
    pub(super) fn shape(
        &mut self,
        scalar: &Scalar,
        parts: &Parts,
        extents: &[Range<usize>],
        span: Span,
    ) -> Option<(Expr, Shape)> {
        if extents.len() > MAX_RANK {
            let message =
                format!("this shape has {} extents; the limit is {MAX_RANK}", extents.len());
            self.error(span, message, "multiply some of them");
            return None;
        }
        let extents: Vec<_> =
            extents.iter().map(|it| self.expression_in(scalar, it.clone())).collect();
        let extents: Vec<Expr> = extents.into_iter().collect::<Option<_>>()?;
        let span = scalar.locator(self.text)(parts.length.clone()?);
        let times = |left, right| Expr {
            kind: Kind::Binary(BinaryOp::Mul, Box::new(left), Box::new(right)),
            span,
        };
        let length = Expr { span, ..extents.iter().cloned().reduce(times)? };
        Some((length, Shape { extents, is_output: parts.is_output }))
    }
}
