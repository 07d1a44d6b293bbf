//! Declares the parts of a signature that a convolution adds to a product's.

use kernsmith_plan::{Arg, ArgKind, Extra, Fields, PythonFunction, RustOptions, Signature};

use crate::common::PER_AXIS_PYTHON;
use crate::common::product::entry;

const GEOMETRY: Fields = Fields {
    c_type: "ks_conv",
    rust_type: "_abi::Geometry",
    python_class: "_Geometry",
    keywords: &[
        ["stride", "_PerAxis", "1"],
        ["padding", "_Padding", "0"],
        ["dilation", "_PerAxis", "1"],
        ["groups", "_py.int", "1"],
        ["flip", "_py.bool", "False"],
    ],
};

const RUST_BUILDER: RustOptions = RustOptions {
    name: "conv",
    rust_type: "::kernsmith_runtime::Conv<'_>",
    replaces: &["geometry"],
    unpack: "_abi::geometry(conv, x.rank())?",
};

const PYTHON_PACK: &str = r#"def $name(x: _Tensor, dtype: _py.object = None, *, stream: _Stream | None = None) -> _Tensor:
    """Gives a copy of `x` whose channels are contiguous and aligned.

    With the `dtype` "i4" or "u4" it is a `Packed`. Without one, int16 is split into bytes.
    """
    return $entry.call((x, dtype, stream))"#;

/// The kernel's first companion must be the copier.
pub fn pack() -> Extra {
    Extra {
        name: "pack",
        doc: "Copies `x` into `out`, to align a filter once, to split one of i16, or to pack or unpack i4 or u4.",
        args: entry::pack_args(),
        launch: r#"ks::cv::pack(ks_entry::kCompanions[0], {"out", out}, {"x", x}, stream)"#,
        outputs: r#"ks::mm::pack_outputs({"x", x}, 2, ks_query)"#,
        python_function: PythonFunction { class: "_Packing", text: PYTHON_PACK },
    }
}

/// The signature must call its input `x`.
pub fn add_geometry(signature: &mut Signature) {
    signature.args.push(Arg::new("geometry", ArgKind::Fields(&GEOMETRY)));
    signature.handwritten.python_modules.extend([PER_AXIS_PYTHON, include_str!("geometry.py")]);
    signature.handwritten.rust_options.insert(0, RUST_BUILDER);
}
