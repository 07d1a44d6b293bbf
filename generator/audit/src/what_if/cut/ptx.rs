//! Cuts functions and variables out of PTX.

use std::ops::Range;

use super::ranges::Cuts;
use super::{Removal, Symbols};

pub(super) fn without(raw: &[u8], removal: &Removal, functions: &Symbols) -> Vec<u8> {
    let mut ranges: Vec<Range<u64>> = Vec::new();
    ranges.extend(removal.data.iter().map(|d| d.offset..d.offset.saturating_add(d.raw_bytes)));
    let (mut start, mut depth) = (0, 0_usize);
    let (mut is_in_function, mut is_in_debug_section) = (false, false);
    for line in raw.split_inclusive(|byte| *byte == b'\n') {
        let end = start + line.len() as u64;
        let code = &line[..memchr::memmem::find(line, b"//").unwrap_or(line.len())].trim_ascii();
        if depth == 0 && is_function_header(code) {
            is_in_function = words(code).any(|word| functions.contains(word));
        }
        let first = words(code).next().unwrap_or_default();
        is_in_debug_section |= removal.debug && first == b".section";
        let is_line_record = removal.debug && matches!(first, b".loc" | b".file");
        if is_in_function || is_in_debug_section || is_line_record {
            ranges.push(start..end);
        }
        let count = |brace| memchr::memchr_iter(brace, code).count();
        depth = (depth + count(b'{')).saturating_sub(count(b'}'));
        if depth == 0 && matches!(code.last(), Some(b'}' | b';')) {
            (is_in_function, is_in_debug_section) = (false, false);
        }
        start = end;
    }
    let mut rest = Vec::with_capacity(raw.len());
    ranges.into_iter().collect::<Cuts>().append_rest(raw, &mut rest);
    rest
}

fn is_function_header(code: &[u8]) -> bool {
    words(code).take(2).any(|word| matches!(word, b".entry" | b".func"))
}

fn words(code: &[u8]) -> impl Iterator<Item = &[u8]> {
    code.split(|byte| byte.is_ascii_whitespace() || b"(),;".contains(byte))
        .filter(|w| !w.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cuts_a_function_with_its_prototype_and_inner_blocks() {
        let prototype = ".func (.param .b32 r) f\n(\n.param .b32 a\n)\n;\n";
        let body = ".visible .entry k(\n.param .u64 k_param_0\n)\n{\n{ // {\ncall f;\n}\nret;\n}\n";
        let other = ".visible .entry k2()\n{\nret;\n}\n\0";
        let text = [".version 9.0\n", prototype, body, other].concat();
        let rest = without(text.as_bytes(), &Removal::default(), &[&b"k"[..], b"f"].into());
        assert_eq!(rest, [".version 9.0\n", other].concat().as_bytes());
    }
}
