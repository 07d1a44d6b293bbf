//! Cuts functions and variables out of PTX.

use std::ops::Range;

use kernsmith_binary::fatbin::Kind;
use kernsmith_binary::layout::{Layout, Use};

use super::ranges::Cuts;
use super::{Removal, Symbols};

pub(super) fn without(
    raw: &[u8],
    removal: &Removal,
    functions: &Symbols,
    data: &Symbols,
) -> Option<Vec<u8>> {
    let layout = Layout::of(Kind::Ptx, raw).ok()?;
    let code = layout.functions.iter().filter(|f| functions.contains(f.name)).map(|f| &f.code);
    let variables = layout.data.iter().filter(|v| data.contains(v.name)).map(|v| &v.bytes);
    let debug = layout.pieces.iter().filter(|piece| removal.debug && piece.used_for == Use::Debug);
    let ranges = code.chain(variables).chain(debug.map(|piece| &piece.bytes));
    let cuts: Cuts = ranges.map(|Range { start, end }| *start as u64..*end as u64).collect();
    let mut rest = Vec::with_capacity(raw.len());
    cuts.append_rest(raw, &mut rest);
    Some(rest)
}
