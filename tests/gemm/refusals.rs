//! Calls that end before a launch, and so need neither a GPU nor real memory.

use kernsmith_harness::{Library, Number, Refusal, Tensor};
use kernsmith_plan::names::code;
use kernsmith_spec::dtype::Dtype::{self, B1, F16, F32, I4, I32};

use crate::FEW;

/// Each `slot` is far from the others.
fn view(slot: u64, dtype: Dtype, shape: &[i64], strides: &[i64]) -> Tensor {
    let (shape, strides) = (shape.to_vec(), Some(strides.to_vec()));
    Tensor::View { address: slot << 32, device: 0, dtype, shape, strides }
}

fn workspace_bytes(op: &str, tensors: &[Tensor]) -> Result<usize, Refusal> {
    let library = unsafe { Library::open(&FEW.join("lib/libfew.so"), "few") }.unwrap();
    library.entry_point("matmul", &[code(op), code("none")], 7).unwrap().workspace_bytes(tensors)
}

/// out, a and b, with both operands contiguous along K.
fn product(dtype: Dtype, out: Dtype, k: i64, pitch: i64) -> Vec<Tensor> {
    vec![
        view(1, out, &[3, 5], &[5, 1]),
        view(2, dtype, &[3, k], &[pitch, 1]),
        view(3, dtype, &[k, 5], &[1, pitch]),
    ]
}

#[test]
fn only_an_operand_that_cannot_be_loaded_takes_a_workspace() {
    assert_eq!(workspace_bytes("mul", &product(F16, F16, 107, 112)), Ok(0));
    assert_eq!(workspace_bytes("mul", &product(F16, F16, 107, 107)), Ok(768 + 1280));
    assert_eq!(workspace_bytes("mul", &product(F16, F16, 0, 1)), Ok(0));
    assert_eq!(workspace_bytes("and", &product(B1, I32, 104, 128)), Ok(0));
    // The last byte's other bits must be cleared.
    assert_eq!(workspace_bytes("and", &product(B1, I32, 100, 128)), Ok(512));
}

#[test]
fn a_bad_call_names_its_argument() {
    let with = |index: usize, tensor: Tensor| {
        let mut tensors = product(F16, F16, 8, 8);
        tensors.resize(7, Tensor::Null);
        tensors[index] = tensor;
        tensors
    };
    let mut reversed = product(I4, I32, 8, 8);
    reversed[1] = view(2, I4, &[3, 8], &[-8, 1]);
    for (status, words, tensors) in [
        (
            1,
            "The nearest that was built has b=col. The kernel's `pack`",
            with(2, view(3, F16, &[8, 5], &[5, 1])),
        ),
        (1, "built has out=f16.", with(0, view(1, F32, &[3, 5], &[5, 1]))),
        (2, "`b` is null", with(2, Tensor::Null)),
        (2, "`out` overlaps `a`", with(0, view(2, F16, &[3, 5], &[5, 1]))),
        (2, "overlaps `c` without being the same view", with(3, view(1, F16, &[3, 5], &[1, 3]))),
        (2, "`beta` scales `c`", with(5, Tensor::Scalar(Number::Real(2.0), F32))),
        (3, "`alpha` is f16, but it must be f32", with(4, view(4, F16, &[5], &[1]))),
        (3, "`bias` is f32, but it must be f16", with(6, view(4, F32, &[5], &[1]))),
        (4, "`a` has shape [3, 8] and `b` [9, 5]", with(2, view(3, F16, &[9, 5], &[1, 16]))),
        (4, "must be [3, 5]", with(0, view(1, F16, &[5, 3], &[3, 1]))),
        (4, "has rank 1", with(1, view(2, F16, &[8], &[1]))),
        (4, "`bias` has shape [3]", with(6, view(4, F16, &[3], &[1]))),
        (4, "[5] for the columns or [3, 1] for the rows", with(6, view(4, F16, &[3, 5], &[5, 1]))),
        (4, "too long along axis 1", with(1, view(2, F16, &[3, 1 << 30], &[0, 1]))),
        (3, "`a` is f16 but `b` is f32", with(2, view(3, F32, &[8, 5], &[1, 8]))),
        (3, "make b1 of it", product(Dtype::Bool, I32, 8, 8)),
        (3, "`op` mul has no meaning on b1", product(B1, I32, 8, 8)),
        (4, "no negative stride", reversed),
    ] {
        let refusal = workspace_bytes("mul", &tensors).unwrap_err();
        assert!(refusal.status == status && refusal.message.contains(words), "{refusal}");
    }
}
