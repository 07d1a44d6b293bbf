//! Which code a GPU is given, where several architectures or tiles were built.

use kernsmith_harness::{Library, Refusal, Tensor};
use kernsmith_plan::names::code;
use kernsmith_spec::arch::Arch;
use kernsmith_spec::dtype::Dtype::F32;

use crate::support::{Array, Emulated};

const NOT_BUILT: i32 = 1;

/// Convolves one element with one.
fn convolve(library: &Library, kernel: &str, device: i32) -> Result<(), Refusal> {
    let arrays = [(); 4].map(|()| Array::zeros(F32, 4096));
    let view = |array: &Array| Tensor::View {
        address: array.address(0),
        device,
        dtype: F32,
        shape: vec![1; 4],
        strides: None,
    };
    let tensors: Vec<Tensor> = arrays[..3].iter().map(view).chain(vec![Tensor::Null; 5]).collect();
    let params = ["mul", "none", "forward"].map(code);
    let entry_point = library.entry_point(kernel, &params, 8).unwrap();
    unsafe { entry_point.call_with(&tensors, arrays[3].address(0), 4096) }
}

#[test]
fn a_gpu_gets_only_code_that_it_can_run_and_tiles_that_it_can_hold() {
    let built = Emulated::build_for("devices.yaml", "sm_80");
    for (ordinal, sm, kernel, refusal) in [
        (0, 80, "large", None),
        (1, 86, "large", Some("takes 110592 bytes of shared memory")),
        (1, 86, "both", None),
        (2, 87, "both", Some("build with --arch sm_87")),
    ] {
        built.set_device(ordinal, sm);
        match (convolve(&built.library, kernel, ordinal), refusal) {
            (Ok(()), None) => {}
            (Err(it), Some(words)) if it.status == NOT_BUILT && it.message.contains(words) => {}
            (outcome, _) => panic!("{kernel} on sm_{sm}: {outcome:?}"),
        }
    }
}

#[test]
fn tegra_shares_only_ptx_with_other_gpus() {
    for (sm, suffix, ptx, devices) in [
        (80, None, false, &[80, 86, 89][..]),
        (87, None, false, &[87]),
        (100, Some('f'), false, &[100, 103]),
        (89, None, true, &[89, 90, 100, 101, 103]),
    ] {
        let (arch, mut all) = (Arch { sm, suffix, ptx }, vec![80, 86, 87, 89, 90, 100, 101, 103]);
        all.retain(|&device| arch.runs_on(device));
        assert_eq!(all, devices, "{arch}");
    }
}
