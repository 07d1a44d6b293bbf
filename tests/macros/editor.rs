//! The module of examples/macro under rust-analyzer, as it is and while it is being typed.

use crate::crates::{Crate, SOURCE};
use crate::language_server::LanguageServer;

const CALLER: &str = "pub use gpu::{Range, axpy, histogram, swiglu};\n";

#[test]
#[ignore = "needs rust-analyzer and rust-src"]
fn editor_follows_completes_and_survives_half_typed_code() {
    let source = include_str!("../../examples/macro/src/lib.rs").to_owned() + CALLER;
    let user = Crate::new("edited", SOURCE, &source);
    let mut server = LanguageServer::start(&user.without_nvcc("check"), &user.path("src/lib.rs"));
    server.edit(&source);
    assert_eq!(server.errors(), [""; 0]);
    for place in ["fn ax|py", ", ax|py,"] {
        assert!(server.ask("hover", place).to_string().contains("Built for"), "{place}");
        assert!(server.ask("definition", place).to_string().contains("edited_gpu.rs"), "{place}");
    }
    let line = source.lines().position(|line| line.contains("pub struct Range")).unwrap();
    assert_eq!(server.ask("definition", "&Ran|ge,")[0]["range"]["start"]["line"], line);

    for (old, new, offered) in [
        ("block = 256", "block = 256, sha|", "shared"),
        ("include = \"axpy.cuh\"", "pre|, include = \"axpy.cuh\"", "prefer"),
        ("sm_90)", "sm_90), incl|", "include_dirs"),
        ("#[kernel(", "#[ker|(", "kernel"),
        ("#[len(n)] x", "#[le|] x", "len"),
        ("#[repr(C)]", "fn low(r: Range) -> f32 { r.lo| } #[repr(C)]", "low"),
    ] {
        server.edit(&source.replacen(old, &new.replace('|', ""), 1));
        let items = server.ask("completion", new)["items"].take();
        let labels = Vec::from_iter(items.as_array().unwrap().iter().map(|it| &it["label"]));
        assert!(labels.iter().any(|it| *it == offered) && labels.len() < 40, "{new}: {labels:?}");
    }

    // The caller's names stay resolved, and the macro's own error arrives whole.
    for (old, new, expected) in [
        ("block = 256", "block = ", "`block` has no value"),
        ("n: i64);", "n: i64)", "this declaration has no end"),
        ("#[repr(C)]", "#[kernel()]", "its item is no function"),
        ("a / (1.0", "let c =\n a / (1.0", "this gives no value"),
        ("    );\n}", "    );\n    const A: u8 =\n}", "expected expression"),
    ] {
        server.edit(&source.replacen(old, new, 1));
        let errors = server.errors().join("\n");
        assert!(errors.contains(expected), "{new}: {errors}");
        assert!(
            !errors.contains("unresolved") && !errors.contains("compile_error"),
            "{new}: {errors}"
        );
    }
}
