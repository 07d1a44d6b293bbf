//! Spellings of architectures, and their precedence.

use super::{Machine, kernel_and, load, load_with};
use crate::Options;
use crate::arch::Arch;

fn names(archs: &[Arch]) -> String {
    archs.iter().map(Arch::to_string).collect::<Vec<_>>().join(" ")
}

fn with_archs(archs: &str) -> String {
    format!("archs: {archs}\n{}", kernel_and(""))
}

fn flag(archs: &str) -> Options {
    Options { archs: vec![archs.to_owned()], ..Options::default() }
}

#[test]
fn usual_spellings_are_understood() {
    let cases = [
        ("8.0;9.0+PTX", "sm_80 sm_90 compute_90"),
        ("[80, 90]", "sm_80 sm_90"),
        ("[9.0, 8.0, sm_80]", "sm_80 sm_90"),
        ("SM_90", "sm_90"),
        ("sm90, 8.6 75;", "sm_75 sm_86 sm_90"),
        ("[sm_90a, 9.0a+PTX]", "sm_90a compute_90a"),
        ("80-real;80-virtual;compute_90", "sm_80 compute_80 compute_90"),
        ("[100f, 12.0, 10.3a]", "sm_100f sm_103a sm_120"),
        ("Ampere;hopper", "sm_80 sm_86 compute_86 sm_90 compute_90"),
    ];
    for (written, expected) in cases {
        let spec = load(&with_archs(written)).valid();
        assert_eq!(names(&spec.archs), expected);
        assert!(spec.archs_from_spec && spec.kernels[0].archs == spec.archs);
    }
}

#[test]
fn unknown_ones_get_the_nearest() {
    let cases = [
        ("80;sm_91", "1:11 unknown architecture `sm_91`; did you mean `sm_90`?"),
        ("sm_80a", "1:8 ~ did you mean `sm_80`?"),
        ("90f", "1:8 ~ did you mean `sm_90`?"),
        ("9", "1:8 ~ did you mean `sm_90`?"),
        ("Hoper", "1:8 ~ did you mean `Hopper`?"),
        ("all", "1:8 ~ list each one"),
        ("8.10", "1:8 unknown architecture"),
        ("[]", "1:8 ~ found an empty list"),
        ("''", "1:8 expected an architecture"),
    ];
    for (written, expected) in cases {
        load(&with_archs(written)).refused(&[expected]).unwrap();
    }
    load_with(&Machine::default(), &flag("sm_99"), &kernel_and(""))
        .refused(&["unknown architecture `sm_99` in --arch; did you mean `sm_100`?"]);
}

#[test]
fn the_first_source_wins() {
    const VARIABLES: &[(&str, &str)] = &[
        ("KERNSMITH_ARCHS", "86"),
        ("CUDAARCHS", "87"),
        ("TORCH_CUDA_ARCH_LIST", "8.9"),
        ("CUDA_COMPUTE_CAP", "90"),
        ("KERNSMITH_ARCHS", " "),
    ];
    let probing = Options { probe_gpus: true, ..Options::default() };
    let chosen = |skipped: usize, options: &Options, text: &str| {
        let machine =
            Machine { variables: &VARIABLES[skipped..], gpus: Some("12.0\n10.0\n12.0\n") };
        let spec = load_with(&machine, options, text).valid();
        assert_eq!(spec.archs_from_spec, names(&spec.archs) == "sm_80");
        names(&spec.archs)
    };
    let (own, none) = (with_archs("80"), kernel_and(""));
    assert_eq!(chosen(0, &flag("75"), &own), "sm_75");
    assert_eq!(chosen(0, &probing, &own), "sm_86");
    assert_eq!(chosen(1, &probing, &own), "sm_80");
    assert_eq!(chosen(1, &probing, &none), "sm_87");
    assert_eq!(chosen(2, &probing, &none), "sm_89");
    assert_eq!(chosen(3, &probing, &none), "sm_90");
    assert_eq!(chosen(4, &probing, &none), "sm_100 sm_120");
    assert_eq!(chosen(4, &Options::default(), &none), "sm_80 compute_80");
    assert_eq!(chosen(4, &flag("native"), &none), "sm_100 sm_120");
}

#[test]
fn only_native_in_force_needs_a_gpu() {
    let machine = Machine::default();
    load(&with_archs("native")).refused(&["1:8 ~ needs a GPU, but there is no driver"]);
    assert_eq!(
        names(&load_with(&machine, &flag("90"), &with_archs("native")).valid().archs),
        "sm_90"
    );
    let probing = Options { probe_gpus: true, ..Options::default() };
    let spec = load_with(&machine, &probing, &kernel_and("")).valid();
    assert_eq!(names(&spec.archs), "sm_80 compute_80");
}

#[test]
fn an_override_narrows_a_kernels_own_list() {
    let text = format!("archs: 75\n{}", kernel_and("archs: [80, 90a]"));
    let own = |options: &Options| {
        names(&load_with(&Machine::default(), options, &text).valid().kernels[0].archs)
    };
    assert_eq!(own(&Options::default()), "sm_80 sm_90a");
    assert_eq!(own(&flag("90,120")), "sm_90a");
    assert_eq!(own(&flag("120")), "");
}

#[test]
fn an_override_keeps_the_code_that_runs_on_its_gpus() {
    for (own, asked, kept) in [
        ("12.0f", "12.1a", "sm_120f"),
        ("12.0f", "12.1", "sm_120f"),
        ("[12.0f, 12.1a]", "12.1", "sm_121a"),
        ("[10.0f, 12.0a]", "12.1", ""),
        ("[10.0a, 10.3a, 12.0a]", "10.0f", "sm_100a sm_103a"),
        ("[75, 80, 86]", "89", "sm_86"),
        ("8.0+PTX", "90", "compute_80"),
        ("86", "80", ""),
    ] {
        let text = kernel_and(&format!("archs: {own}"));
        let spec = load_with(&Machine::default(), &flag(asked), &text).valid();
        assert_eq!(names(&spec.kernels[0].archs), kept, "{own} for {asked}");
    }
}

#[test]
fn a_cubin_for_a_family_replaces_the_plain_one() {
    let spec = load(&with_archs("Blackwell;10.0f;10.0a;compute_100")).valid();
    let expected = "compute_100 sm_100a sm_100f sm_103 sm_120 sm_121 compute_121";
    assert_eq!(names(&spec.archs), expected);
}
