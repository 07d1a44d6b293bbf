//! Finds the modules that no recorded run needed.

use kernsmith_binary::error::Result;
use kernsmith_binary::fatbin::Module;

use super::Context;
use crate::report::Finding;
use crate::slim::USAGE_FLAG;
use crate::wording::count;

const REMEDY: &str = "If the recording covers all that the program does, drop them. A launch from \
    a dropped module fails with CUDA's error.";

pub(super) fn find(context: &Context) -> Result<Vec<Finding>> {
    let audit = context.audit;
    let modules = audit.inventory.modules.iter().zip(&audit.contents);
    // `slim` leaves a file that was never mapped, since the recording may not be about it.
    let is_mapped =
        |module: &Module| !audit.unmapped.contains(&audit.inventory.units[module.unit].binary);
    let unused = modules.filter(|it| audit.has_usage && !it.1.is_used && is_mapped(it.0));
    let unused: Vec<_> = unused.map(|(module, _)| module).collect();
    Ok(vec![Finding {
        kind: "unused",
        title: format!("{} that no recorded run loaded", count(unused.len(), "module")),
        stored_bytes: unused.iter().map(|module| module.stored_bytes()).sum(),
        stored_is_estimate: false,
        raw_bytes: unused.iter().map(|module| module.raw_bytes).sum(),
        examples: Vec::new(),
        remedy: REMEDY.into(),
        what_if: Some("usage".into()),
        slim: Some(USAGE_FLAG.into()),
    }])
}
