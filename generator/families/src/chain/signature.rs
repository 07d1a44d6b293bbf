//! Declares what a chain takes.

use kernsmith_plan::{Accepts, Arg, Handwritten, Output, ParamDefault, RustOptions, Signature};
use kernsmith_spec::dtype::Dtype;

use super::axes::ACTIVATIONS;
use crate::common::correlation::signature::{self as convolution, add_geometry};
use crate::common::product::{Activation, entry, matrices};

const GEMM_PACK: &str =
    r#"ks::cv::gemm_pack(ks_entry::kCompanions, {"out", out}, {"x", x}, stream)"#;

pub fn doc(convolves: bool) -> Vec<String> {
    let (first, second, third, gate) = match convolves {
        true => ("conv(x, w1)", "conv(middle, w2)", "conv(x, w3)", "w3"),
        false => ("a @ b1", "middle @ b2", "a @ b3", "b3"),
    };
    vec![
        format!("Computes `middle = activation1(alpha1 * {first} + bias1)`, and then"),
        format!("`out = activation2(alpha2 * {second} + beta * c + bias2)`."),
        format!("With `{gate}`, the middle is also multiplied by `alpha3 * {third} + bias3`."),
        format!("`{gate}` and all that follow it are optional."),
    ]
}

/// The order of the args must agree with `ks::chaining::Call`.
pub fn signature(
    defaults: [Activation; 2],
    convolves: bool,
    input_dtypes: Vec<Dtype>,
) -> Signature {
    let (operands, of_middle): (_, &[&str]) = match convolves {
        true => (["x", "w1", "w2"], &["w3", "alpha1", "bias1", "alpha3", "bias3"]),
        false => (["a", "b1", "b2"], &["b3", "alpha1", "bias1", "alpha3", "bias3"]),
    };
    let term = |name: &str| {
        let is_factor = name.starts_with("alpha") || name == "beta";
        Arg::optional_input(
            name,
            if is_factor { Accepts::TensorOrHostScalar } else { Accepts::Tensor },
        )
    };
    let mut args = vec![Arg::output("out", Output::ChosenDtype)];
    args.extend(operands.map(|name| Arg::input(name, Accepts::TensorOrPacked)));
    args.extend(
        [of_middle[0], "c", "alpha1", "bias1", "alpha2", "beta", "bias2", "alpha3", "bias3"]
            .map(term),
    );

    let middle = RustOptions {
        name: "middle",
        rust_type: "impl ::kernsmith_runtime::MiddleTerms<S>",
        replaces: of_middle,
        unpack: "middle.into_parts()",
    };
    let terms = RustOptions {
        replaces: &["c", "alpha2", "beta", "bias2", "workspace"],
        ..entry::RUST_TERMS
    };
    let default = |param, activation: Activation| ParamDefault {
        param,
        word: activation.name(),
        by_dtype: &[],
    };
    let mut signature = Signature {
        has_workspace: true,
        param_defaults: vec![
            default(ACTIVATIONS[0], defaults[0]),
            default(ACTIVATIONS[1], defaults[1]),
        ],
        extras: vec![if convolves { convolution::pack() } else { matrices::pack(GEMM_PACK) }],
        handwritten: Handwritten {
            python_modules: vec![entry::PYTHON_PACKING],
            rust_options: vec![middle, terms],
            ..Handwritten::default()
        },
        ..Signature::of_tensors(args, input_dtypes)
    };
    if convolves {
        add_geometry(&mut signature);
    }
    signature
}
