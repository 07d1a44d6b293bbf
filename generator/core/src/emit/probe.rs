//! Renders a source whose object shows the host code of some exported instances.

use askama::Template;
use kernsmith_plan::Compilation;

#[derive(Template)]
#[template(path = "cuda/probe.cu", escape = "none")]
pub struct ProbeSource<'a> {
    pub compilation: &'a Compilation,
    pub definitions: Vec<&'a str>,
    /// Without device code, the source compiles many times faster.
    pub has_device_pass: bool,
}
