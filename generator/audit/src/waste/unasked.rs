//! Finds the kernels that a header brought into one of Kernsmith's libraries, though the spec did
//! not ask for them.

use kernsmith_binary::error::Result;

use super::Context;
use super::code::{examples, removal_rate, whole};
use crate::manifest;
use crate::report::Finding;
use crate::wording::count;

const REMEDY: &str = "A header defines them, so every unit that includes it has a copy. Make them \
    templates, or move them to a header that the spec does not include. `build --emit fatbin` \
    leaves them out by itself.";

/// A launcher or a text may use any kernel of its unit, so such a unit has no finding.
pub(super) fn find(context: &Context) -> Result<Vec<Finding>> {
    let audit = context.audit;
    let (origins, _) = manifest::origins(audit, context.names);
    let mut unasked = Vec::new();
    for (index, module) in audit.inventory.modules.iter().enumerate() {
        let Some(origin) = origins.0.get(&module.unit) else { continue };
        let functions = audit.contents[index].functions.iter();
        let own = functions.filter(|it| origin.kernels.get(&it.name).is_some_and(Vec::is_empty));
        unasked.extend(own.map(|function| (index, function)));
    }
    let excess = whole(&unasked);
    Ok(vec![Finding {
        kind: "unasked_kernels",
        title: format!("{} that the spec did not ask for", count(unasked.len(), "kernel")),
        stored_bytes: excess.stored_bytes(audit, removal_rate(audit, &unasked)?),
        stored_is_estimate: true,
        raw_bytes: excess.raw_bytes(),
        examples: examples(context, &unasked),
        remedy: REMEDY.into(),
        what_if: None,
        slim: None,
    }])
}
