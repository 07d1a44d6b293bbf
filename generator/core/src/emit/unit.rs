//! Renders the source of one unit of device code.

use askama::Template;
use kernsmith_plan::text::doc_safe;
use kernsmith_plan::{Address, Instance, Plan, Unit};
use kernsmith_spec::arch::Arch;

use super::{File, Kind};

#[derive(Template)]
#[template(path = "cuda/unit.cu", escape = "none")]
struct Opening<'a> {
    banner: &'a str,
    unit: &'a Unit,
    has_addresses: bool,
}

#[derive(Template)]
#[template(path = "cuda/instance.cu", escape = "none")]
struct Block<'a> {
    instance: &'a Instance,
    /// Only a library's entry points need the instance's checks and its address.
    is_called: bool,
}

pub(super) fn file(plan: &Plan, banner: &str, index: usize) -> File {
    let unit = &plan.units[index];
    let is_called = plan.goal.has_library();
    let (text, blocks) = text(plan, banner, unit, &unit.instances, is_called);
    File { path: format!("src/{}.cu", unit.name), text, kind: Kind::Device(index), blocks }
}

/// Returns a source of these of the unit's instances, and its `File::blocks`.
pub(super) fn text(
    plan: &Plan,
    banner: &str,
    unit: &Unit,
    instances: &[usize],
    is_called: bool,
) -> (String, Vec<(usize, usize)>) {
    let has_addresses =
        is_called && instances.iter().any(|&each| plan.instances[each].address.is_some());
    let mut text = Opening { banner, unit, has_addresses }.to_string();
    let (mut counted, mut line) = (0, 1);
    let mut blocks = Vec::with_capacity(instances.len());
    for &instance in instances {
        text.push_str("\n\n");
        line += text[counted..].matches('\n').count();
        counted = text.len();
        blocks.push((line, instance));
        Block { instance: &plan.instances[instance], is_called }
            .render_into(&mut text)
            .expect("a string takes any text");
    }
    text.push('\n');
    text.shrink_to_fit();
    (text, blocks)
}

/// Spells the elements of a `ks::Arch` array, including its terminator.
pub(super) fn arch_list(archs: &[Arch]) -> String {
    let element = |arch: &Arch| {
        let suffix = arch.suffix.map_or("0".into(), |suffix| format!("'{suffix}'"));
        format!("{{{}, {suffix}, {}}}, ", arch.sm, arch.ptx)
    };
    archs.iter().map(element).collect::<String>() + "{}"
}
