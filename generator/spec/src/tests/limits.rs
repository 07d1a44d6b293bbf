//! The limits, at their edges. The command's tests time them.

use super::{kernel_and, load};
use crate::limits;

fn with_lets(lines: &str) -> String {
    format!("let:\n{lines}\n{}", kernel_and(""))
}

fn nested(depth: usize, inner: &str) -> String {
    format!("{}{inner}{}", "[".repeat(depth), "]".repeat(depth))
}

#[test]
fn nesting_stops_at_its_limit_also_through_aliases() {
    let room = limits::NESTING - 2;
    load(&with_lets(&format!("  a: {}", nested(room, "1")))).valid();
    load(&with_lets(&format!("  a: {}", nested(room + 1, "1")))).refused(&["2:36 ~ 32 levels"]);
    let aliased = |depth| format!("  a: &a {}\n  b: {}", nested(20, "1"), nested(depth, "*a"));
    load(&with_lets(&aliased(room - 20))).valid();
    load(&with_lets(&aliased(room - 19))).refused(&["3:17 ~ 32 levels"]);
}

#[test]
fn aliases_count_as_their_expansion() {
    let mut lines = "  a0: &a0 [x, x]".to_owned();
    for level in 1..25 {
        lines += &format!("\n  a{level}: &a{level} [*a{0}, *a{0}]", level - 1);
    }
    load(&with_lets(&lines)).refused(&[&format!(" ~ limit of {} values", limits::NODES)]);
    let lines = format!("  a: &a {}\n  b: [{}]", "x".repeat(10_000), "*a, ".repeat(1000));
    load(&with_lets(&lines)).refused(&["3: ~ MiB of text"]);
}

#[test]
fn text_past_the_size_limit_is_not_parsed() {
    load(&"[".repeat(limits::SPEC_BYTES + 1)).refused(&["the spec is larger than the limit"]);
}
