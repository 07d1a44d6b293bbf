//! The Rust bindings: a safe function per kernel, over `kernsmith-runtime`.

use askama::Template;

use super::MARKER;
use crate::plan::{Plan, Role};

#[derive(Template)]
#[template(path = "rust/library.rs.j2", escape = "none")]
struct Library<'a> {
    marker: &'a str,
    plan: &'a Plan,
}

pub fn render(plan: &Plan) -> String {
    Library { marker: MARKER, plan }.to_string()
}
