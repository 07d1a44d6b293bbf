//! What cfgs trim, and that the macro invents no error when it cannot evaluate them.

use super::{package, plans, read_at, requests};
use crate::expansion::{self, Site};

const TRIMMED: &str = r#"
    #[library(let(wide = cfg!(feature = "wide")))]
    mod gpu {
        #[elementwise(op = [add], T = [f32, #[cfg(feature = "half")] f16, f64], where = wide || T != f64)]
        fn binary<T>();

        #[cfg(all(feature = "half", not(feature = "wide")))]
        #[elementwise(T = [f16])]
        fn twice<T>(x: T) -> T { x + x }

        #[cfg_attr(not(feature = "half"), elementwise(T = [u8]))]
        fn twice<T>(x: T) -> T { x * 2 }

        #[elementwise(T = [i8], where = cfg!(any(feature = "wide", false)))]
        fn negate<T>(x: T) -> T { -x }
    }"#;

fn previewed(text: &str) -> Vec<String> {
    let site = Site {
        package: package(),
        file: None,
        has_build_script: true,
        records: Vec::new(),
        is_in_editor: false,
    };
    let errors = expansion::library(text, &site).errors.into_iter();
    errors
        .map(|error| error.message.to_string())
        .filter(|it| !it.starts_with("build.rs does not"))
        .collect()
}

#[test]
fn features_trim_kernels_values_and_rows() {
    let kept = |features| requests(TRIMMED, features).join(" ").replace("dtype=", "");
    assert_eq!(kept(&[]), "binary/op=add/f32/T=f32 twice/u8");
    assert_eq!(kept(&["half"]), "binary/op=add/f16/T=f16 binary/op=add/f32/T=f32 twice/f16");
    assert_eq!(
        kept(&["wide"]),
        "binary/op=add/f32/T=f32 binary/op=add/f64/T=f64 negate/i8 twice/u8"
    );
}

#[test]
fn a_library_that_cfgs_empty_or_drop_is_no_error() {
    let kernel = "#[elementwise(op = [add], T = [f32])] fn binary<T>();";
    let gate = "cfg(feature = \"cuda\")";
    let emptied = format!("#[library] mod gpu {{ #[{gate}] {kernel} }}");
    assert!(read_at("lib.rs", &emptied, &[]).unwrap()[0].is_empty());
    for text in [
        emptied,
        format!("#[{gate}] #[library] mod gpu {{ {kernel} }}"),
        format!("#[library] mod gpu {{ #![{gate}] {kernel} }}"),
        format!("#[{gate}] mod outer {{ #[library] mod gpu {{ {kernel} }} }}"),
        format!("#![{gate}] #[library] mod gpu {{ {kernel} }}"),
        format!("#[cfg_attr(feature = \"cuda\", library)] mod gpu {{ {kernel} }}"),
    ] {
        assert_eq!([&[][..], &["cuda"]].map(|on| requests(&text, on).len()), [0, 1], "{text}");
    }
}

#[test]
fn cfg_test_may_hold_a_whole_library_but_no_part_of_one() {
    let kernel = "#[elementwise(op = [add], T = [f32])] fn binary<T>();";
    let whole = format!(
        "#[cfg(test)] mod tests {{ #[library] mod gpu {{ {kernel} #[cfg(test)] use a; }} }}"
    );
    assert_eq!(requests(&whole, &[]).len(), 1);
    let report =
        plans(&format!("#[library] mod gpu {{ #[cfg(test)] {kernel} }}"), &[]).unwrap_err();
    assert!(report.contains("build.rs cannot see `cfg(test)`"), "{report}");
}

#[test]
fn the_macro_reports_only_what_every_build_would() {
    assert_eq!(previewed(TRIMMED), [""; 0]);
    let gated = TRIMMED.replace("x + x", "x + y");
    assert!(
        matches!(&previewed(&gated)[..], [only] if only.contains("`y`")),
        "{:?}",
        previewed(&gated)
    );

    for kernel in [
        "#[elementwise(op = [add], T = [f32], where = arch == 80)] fn binary<T>();",
        r#"#[elementwise(#[cfg(all(a, not(b)))] op = [add], T = [f32])] fn binary<T>();"#,
        r#"#[elementwise(rows = "unknown/to/an/editor.csv")] fn binary();"#,
    ] {
        let text = format!("#[library(include_dirs(\"elsewhere\"))] mod gpu {{ {kernel} }}");
        assert_eq!(previewed(&text), [""; 0], "{kernel}");
    }
}
