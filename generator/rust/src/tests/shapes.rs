//! `#[shape]` and `#[out]` on a kernel's arguments.

use kernsmith_plan::Shape;

use super::{plan, plans};

fn library(arguments: &str) -> String {
    format!(
        "#[library] mod gpu {{ #[kernel(host = \"run\")] fn run({arguments}, rows: i64, cols: i32); }}"
    )
}

#[test]
fn they_are_the_specs_shapes() {
    let arguments = "#[out(cols, rows)] y: &mut [f32], #[shape(rows, cols,)] x: &[f32], \
                     #[shape(cols)] w: &mut [f32], #[len(cols)] z: &[f32]";
    let signature = plan(&library(arguments), &[]).entries.remove(0).signature;
    let shapes: Vec<_> = signature.args[..4].iter().map(|arg| arg.shape().cloned()).collect();
    let shape = |rank, is_output| Some(Shape { rank, is_output });
    assert_eq!(shapes, [shape(2, true), shape(2, false), shape(1, false), None]);
    let given = signature.given_extents.iter().map(|it| (it.integer, it.buffer, it.axis));
    assert_eq!(Vec::from_iter(given), [(4, 1, 0), (5, 1, 1)]);
}

#[test]
fn mistakes_are_named() {
    for (arguments, cause) in [
        ("#[out(rows)] y: &[f32]", "an output is written"),
        ("#[len(rows)] #[shape(rows)] x: &[f32]", "one of `len`, `shape` and `out`"),
        ("#[shape(rows, colz)] x: &[f32]", "did you mean `cols`?"),
    ] {
        let report = plans(&library(arguments), &[]).unwrap_err();
        assert!(report.contains(cause), "{report}");
    }
}
