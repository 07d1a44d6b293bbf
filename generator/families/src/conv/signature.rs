//! Declares what a convolution takes, and the functions that Python has for its three directions.

use kernsmith_plan::{Overload, Signature};
use kernsmith_spec::Kernel;
use kernsmith_spec::dtype::Dtype;

use crate::common::correlation::signature::{add_geometry, pack};
use crate::common::product::entry;

pub fn signature(kernel: &Kernel, input_dtypes: Vec<Dtype>) -> Signature {
    let mut signature = entry::signature(kernel, ["x", "w"], input_dtypes, pack());
    add_geometry(&mut signature);

    let param = "direction";
    let gradient = |word, replaced, doc| Overload {
        word,
        param,
        doc: Some(doc),
        renamed: Some((replaced, "dy")),
        takes_shape: true,
        needs_output: false,
    };
    signature.overloads = vec![
        Overload {
            word: "forward",
            param,
            doc: None,
            renamed: None,
            takes_shape: false,
            needs_output: false,
        },
        gradient(
            "dgrad",
            "x",
            "Gives the gradient of an input of this `shape`: the transposed convolution.",
        ),
        gradient("wgrad", "w", "Gives the gradient of a filter of this `shape`."),
    ];
    signature
}
