//! Every error of the macros, as rustc shows it. `TRYBUILD=overwrite` rewrites the expected text.

#[test]
fn errors_point_at_the_offending_token() {
    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
}
