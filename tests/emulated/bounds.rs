//! The kernel stays within its tensors, however small or large they are.

use std::cell::RefCell;

use kernsmith_families::common::reference::Reference;
use kernsmith_harness::Number::Int;
use kernsmith_harness::Tensor;
use kernsmith_spec::dtype::Dtype::*;

use crate::support::{Array, BUILT_IN, binary, formula, route_call};

/// Each tensor touches a guard page with its first or its last byte, so a stray read is SIGSEGV.
#[test]
fn no_access_leaves_a_tensor() {
    let widths = [U8, F16, I32, F64, Cf64].map(|dtype| ("add", dtype));
    for (op, dtype) in widths.into_iter().chain([("lt", I16), ("lt", I64), ("div", I8)]) {
        let route = route_call(&BUILT_IN.plan, &binary(op, dtype));
        let entry_point = route.entry_point(&BUILT_IN.library).unwrap();
        let reference = Reference::new(formula(&route), 0);
        for (rows, columns) in
            (1..=85).map(|columns| (1, columns)).chain([(3, 67), (70, 3), (35, 65)])
        {
            let length = rows * columns;
            let (shape, step) = ([rows as i64, columns as i64], columns as i64);
            let last = length - 1;
            // The first element, and the strides: dense, reversed, transposed.
            let layouts = [(0, [step, 1]), (last, [-step, -1]), (0, [1, shape[0]])];
            for placement in 0..4 {
                let place = |dtype, at_end| match at_end {
                    true => Array::zeros_at_end(dtype, length),
                    false => Array::zeros(dtype, length),
                };
                let out = place(formula(&route).outputs[0], placement & 1 != 0);
                let (a, b) = (place(dtype, placement & 2 != 0), place(dtype, placement & 2 == 0));
                for index in 0..length {
                    a.set(index, Int(index as i128 % 61));
                    b.set(index, Int(index as i128 % 53 + 1));
                }
                for (first, strides) in layouts {
                    let dense = |array: &Array| array.view(0, &shape, &[step, 1]);
                    let tensors = [dense(&out), dense(&a), b.view(first, &shape, &strides)];
                    unsafe { entry_point.call(&tensors) }.unwrap();
                    for index in [0, length / 2, last] {
                        let (row, column) = ((index / columns) as i64, (index % columns) as i64);
                        let in_b = first as i64 + row * strides[0] + column * strides[1];
                        let inputs = [a.get(index), b.get(in_b as usize)];
                        let expected = reference.evaluate(&inputs, None).unwrap();
                        assert!(expected.accepts(out.get(index)), "{} {tensors:?}", route.name);
                    }
                }
            }
        }
    }
}

struct Launch {
    lowest_output: u64,
    elements: u64,
    threads: u64,
}

thread_local!(static LAUNCHES: RefCell<Vec<Launch>> = const { RefCell::new(Vec::new()) });

/// Runs only the first and last blocks of each launch.
fn sample(name: &str, tensors: &[Tensor]) -> Vec<Launch> {
    type Observer = extern "C" fn(u64, u64, u64);
    extern "C" fn record(lowest_output: u64, elements: u64, threads: u64) {
        LAUNCHES.with_borrow_mut(|all| all.push(Launch { lowest_output, elements, threads }));
    }
    let observe: extern "C" fn(Option<Observer>) =
        unsafe { BUILT_IN.function("emulated_sample_launches") };
    observe(Some(record));
    let result = BUILT_IN.call(name, tensors);
    observe(None);
    result.unwrap();
    LAUNCHES.take()
}

#[test]
fn launches_cover_over_2_to_the_32_elements_exactly_once() {
    const ROWS: usize = 65539;
    const COLUMNS: usize = 65543;
    const LENGTH: usize = ROWS * COLUMNS;
    let (a, row) = (Array::zeros(U8, LENGTH), Array::zeros(U8, COLUMNS));
    let (shape, strides) = ([ROWS as i64, COLUMNS as i64], [COLUMNS as i64, 1]);
    (0..COLUMNS).for_each(|column| row.set(column, Int(3)));
    for (first, b) in
        [(0, Tensor::Scalar(Int(3), I64)), (0, row.whole()), (LENGTH - 1, row.whole())]
    {
        let out = Array::zeros(U8, LENGTH);
        let a_strides = strides.map(|stride| if first == 0 { stride } else { -stride });
        let tensors = [out.view(0, &shape, &strides), a.view(first, &shape, &a_strides), b];
        let mut launches = sample(&binary("add", U8), &tensors);
        launches.sort_by_key(|launch| launch.lowest_output);

        let mut covered = 0;
        let mut ends = Vec::new();
        for launch in &launches {
            assert_eq!(launch.lowest_output, out.address(covered));
            assert!(launch.threads * 16 >= launch.elements && launch.threads < 1 << 31);
            ends.extend([covered, covered + launch.elements as usize - 1]);
            covered += launch.elements as usize;
        }
        assert_eq!(covered, LENGTH);

        let marks = || ends.iter().copied().zip(10..);
        marks().for_each(|(index, mark)| a.set(index.abs_diff(first), Int(mark)));
        sample(&binary("add", U8), &tensors);
        marks().for_each(|(index, mark)| assert_eq!(out.get(index), Int(mark + 3), "at {index}"));
    }
}

#[test]
fn strides_may_span_over_2_to_the_32_bytes() {
    const STRIDE: usize = (1 << 30) + 1;
    let (out, a) = (Array::zeros(I32, 2 * STRIDE + 5), Array::zeros(I32, 2 * STRIDE + 5));
    let places = || (0..15).map(|index| (index as i128, index / 5 * STRIDE + index % 5));
    places().for_each(|(index, place)| a.set(place, Int(index)));
    let upside_down = a.view(2 * STRIDE, &[3, 5], &[-(STRIDE as i64), 1]);
    let tensors =
        [out.view(0, &[3, 5], &[STRIDE as i64, 1]), upside_down, Tensor::Scalar(Int(2), I64)];
    BUILT_IN.call(&binary("mul", I32), &tensors).unwrap();
    for (index, place) in places() {
        assert_eq!(out.get(place), Int(2 * ((2 - index / 5) * 5 + index % 5)));
    }
}
