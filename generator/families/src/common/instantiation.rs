//! Spells the explicit instantiation of one of the families' own kernel templates.

use std::sync::Arc;

use kernsmith_plan::lowering::Instantiation;
use kernsmith_plan::{Address, Code};

/// Instantiates a light kernel that needs only `headers`. `parameter` is the C++ type of its one
/// argument.
pub fn of_kernel(
    cpp: String,
    parameter: &str,
    stem: String,
    headers: &[&'static str],
) -> Instantiation {
    Instantiation {
        definition: format!("template __global__ void {cpp}({parameter});"),
        address: Some(Address::Kernel(format!("&{cpp}"))),
        context: Arc::default(),
        declaration: None,
        check: None,
        cpp,
        code: Code::Family,
        stem,
        headers: [headers, &["instance.h"]].concat(),
        support: Vec::new(),
        cost: 1,
        compression_order: None,
    }
}
