//! Calls that must not compile. A line with `//~` gets an error that has each text after it.
#![allow(unused)]

mod host;

use host::{Host, Log};
use kernsmith_runtime::{I4, InPlace, View};

include!(env!("BINDINGS"));

fn undeclared_dtype(log: &Log, out: &mut Host<f64>, x: &Host<f64>) {
    norms::rms_norm(log, out, x, 1, 1, 0.1); //~ `rms_norm` is not declared for `f64` //~ f16, bf16, f32
}

fn undeclared_turbofish(log: &Log) {
    unsafe { attention::attend::<f32>(log, &0, 64) }; //~ `attend` is not declared for `f32` //~ feature `half`
}

fn undeclared_packed_dtype(log: &Log) {
    kinds::poke::<I4>(log, 3); //~ `poke` is not declared for `I4` //~ i8, i64
}

fn undeclared_varying_dtype(log: &Log, total: &mut Host<i8>, x: &Host<i8>) {
    kinds::sum(log, total, x, 0, 1); //~ `sum` is not declared for `i8` //~ i64, f64
}

fn two_dtypes(log: &Log, out: &mut Host<f32>, x: &Host<f64>) {
    norms::rms_norm(log, out, x, 1, 1, 0.1); //~ type mismatch
}

fn wider_scalar(log: &Log, out: &mut Host<f32>, x: &Host<f32>) {
    norms::rms_norm(log, out, x, 1, 1, 0.1f64); //~ expected `f32`, found `f64`
}

fn not_a_half(log: &Log, out: &mut Host<u16>) {
    kinds::fill_halves(log, out, 0u16, 1); //~ `u16` is not `half::f16`
}

fn not_vouched_for(log: &Log, workspace: &mut Host<u8>) {
    kinds::send_workspace(log, &[0; 3]); //~ call to unsafe function
    kinds::send(log, &[0; 3], workspace); //~ call to unsafe function
}

fn workspace_of_bools(log: &Log, x: &mut Host<i8>, workspace: &mut Host<bool>) {
    kinds::reverse(log, x, 1, workspace); //~ type mismatch
}

fn shared_output(log: &Log, out: &Host<i8>) {
    kinds::fill(log, out, 0, 1); //~ types differ in mutability
}

fn undeclared_input(log: &Log, out: &mut Host<i64>, a: &Host<f32>, view: View<Host<u8>>) {
    awkward::binary(log, awkward::Op::Add, &mut *out, a, 1, None); //~ `binary` is not declared for `f32` //~ u64, i64, f64
    awkward::len(log, out, 1, view); //~ `len` is not declared for `u8`
}

fn dtype_of_another_input(log: &Log, first: &mut Host<u8>, second: &mut Host<i8>, a: &Host<i64>) {
    awkward::divmod(log, first, second, a, a); //~ `divmod` is not declared for `i64` //~ one of: i8
}

fn undeclared_in_place(log: &Log, out: &mut Host<f32>) {
    awkward::len(log, out, InPlace, 1); //~ `len` is not declared for `f32`
}

fn main() {}
