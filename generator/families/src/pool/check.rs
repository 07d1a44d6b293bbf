//! Checks a route of the pool family.

use std::fmt;
use std::sync::Arc;

use anyhow::Result;
use fastrand::Rng;
use kernsmith_harness::{
    Arena, Argument, Checked, Coverage, Dense, HostReference, Mismatch, Number, Outcome, Rig,
    Tensor, Values, View, Workload, check_all, coordinates, integer_range,
};
use kernsmith_plan::Problem;
use kernsmith_spec::dtype::Dtype;

use super::Pool;
use super::geometry::{Geometry, Motion};

const RANDOM_CASES: usize = 40;

struct Case {
    x: View,
    out: View,
    geometry: Geometry,
    count_include_pad: bool,
}

impl fmt::Display for Case {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Case { x, out, geometry, count_include_pad } = self;
        write!(formatter, "{geometry:?}, count_include_pad {count_include_pad} (x {x}; out {out})")
    }
}

fn square(extents: &[i64], window: i64, stride: i64, padding: i64) -> Geometry {
    let motion = |&extent: &i64| Motion {
        extent,
        window: window.min(extent),
        stride,
        padding: [padding; 2],
        dilation: 1,
    };
    Geometry { motions: extents.iter().map(motion).collect(), ceil_mode: false }
}

impl Case {
    fn dense(images: i64, channels: i64, geometry: Geometry) -> Case {
        let view = |extent: &dyn Fn(&Motion) -> i64| {
            View::dense(
                &[vec![images], geometry.motions.iter().map(extent).collect(), vec![channels]]
                    .concat(),
            )
        };
        Case {
            x: view(&|it| it.extent),
            out: view(&|it| geometry.count_windows(it)),
            geometry,
            count_include_pad: true,
        }
    }

    fn of(problem: &Problem) -> Case {
        Case::dense(
            problem.shape[0],
            problem.shape[problem.shape.len() - 1],
            Geometry::of(problem).clone(),
        )
    }

    fn random(may_dilate: bool, rng: &mut Rng) -> Case {
        let rank = rng.usize(1..=3);
        let motion = |_| {
            let (window, dilation) = (
                rng.i64(1..=[11, 5, 4][rank - 1]),
                if may_dilate && rng.u8(..4) == 0 { 2 } else { 1 },
            );
            let padding = [(); 2].map(|()| rng.i64(0..window));
            let least = ((window - 1) * dilation + 1 - padding[0] - padding[1]).max(1);
            Motion {
                extent: least + rng.i64(0..[40, 9, 3][rank - 1]),
                window,
                stride: rng.i64(1..=3),
                padding,
                dilation,
            }
        };
        let geometry = Geometry { motions: (0..rank).map(motion).collect(), ceil_mode: rng.bool() };
        let case = Case::dense(rng.i64(1..=2), [1, 3, 16, 48][rng.usize(..4)], geometry);
        let [x, out] = [&case.x, &case.out]
            .map(|it| if rng.bool() { it.clone() } else { View::random(&it.shape, rng) });
        Case { x, out, count_include_pad: rng.bool(), ..case }
    }

    /// Gives the case's `ks_pool`.
    fn argument(&self) -> Tensor {
        let lists: [fn(&Motion) -> i64; 5] = [
            |it| it.window,
            |it| it.stride,
            |it| it.padding[0],
            |it| it.padding[1],
            |it| it.dilation,
        ];
        let field = |list: fn(&Motion) -> i64, axis: usize| {
            self.geometry.motions.get(axis).map_or(0, list) as i32
        };
        let fields = lists.into_iter().flat_map(|list| (0..3).map(move |axis| field(list, axis)));
        Tensor::Struct(
            fields
                .chain([self.geometry.ceil_mode, self.count_include_pad].map(i32::from))
                .collect(),
        )
    }

    /// Gives the positions in `x` of one output's taps, and what their sum is divided by.
    fn taps(&self, output: &[usize]) -> (Vec<usize>, usize) {
        let (mut positions, mut divisor) = (vec![output[0]], 1);
        for (motion, &place) in self.geometry.motions.iter().zip(&output[1..]) {
            let &Motion { extent, window, stride, padding: [before, after], dilation } = motion;
            let taps = (0..window).map(|tap| place as i64 * stride - before + tap * dilation);
            let inside: Vec<i64> = taps.clone().filter(|it| (0..extent).contains(it)).collect();
            divisor *= if self.count_include_pad {
                taps.filter(|it| *it < extent + after).count()
            } else {
                inside.len()
            };
            positions = positions
                .iter()
                .flat_map(|outer| {
                    inside.iter().map(move |&it| outer * extent as usize + it as usize)
                })
                .collect();
        }
        let last = output.len() - 1;
        (
            positions.iter().map(|it| it * self.x.shape[last] as usize + output[last]).collect(),
            divisor,
        )
    }
}

impl HostReference for Pool {
    fn check(&self, rig: &Rig, coverage: &Coverage, rng: &mut Rng) -> Result<Outcome> {
        let own = coverage.own_cases(|| {
            let mut cases = vec![
                Case::dense(0, 16, square(&[5], 2, 2, 0)),
                Case::dense(2, 0, square(&[5], 2, 2, 0)),
                Case::dense(2, 128, square(&[19, 14], 3, 1, 1)),
                // These have enough outputs for strips.
                Case::dense(9, 256, square(&[21, 23], 3, 1, 1)),
                // The extent cuts this window to 5×2, which takes the tall tiles.
                Case::dense(80, 256, square(&[21, 2], 5, 1, 1)),
                Case { count_include_pad: false, ..Case::dense(2, 128, square(&[4101], 6, 1, 4)) },
                Case::dense(3, 32, square(&[30, 21], 3, 2, 1)),
                // Threads share these windows.
                Case::dense(2, 80, square(&[7, 7], 7, 7, 0)),
                Case::dense(1, 16, square(&[70, 50], 70, 1, 0)),
                Case::dense(1, 1, square(&[3000], 2999, 1, 0)),
            ];
            cases.extend((0..RANDOM_CASES).map(|_| Case::random(!self.is_average, rng)));
            cases
        });
        let problems: Vec<Case> = coverage.problems.iter().map(Case::of).collect();
        check_all(&own, &problems, |case| self.check_case(rig, case, coverage.ulps, rng))
    }

    fn workload(&self, problem: &Problem) -> Workload {
        let case = Case::of(problem);
        let [out, x] =
            [&case.out, &case.x].map(|it| Argument::Tensor(Dense::new(self.dtype, &it.shape)));
        let filter = Some(case.geometry.motions.iter().map(|it| it.window).collect());
        Workload {
            arguments: vec![out, x, Argument::Fixed(case.argument())],
            filter,
            ..Workload::default()
        }
    }

    fn typical_problem(&self) -> Problem {
        Problem {
            shape: vec![128, 112, 112, 64],
            details: Some(Arc::new(square(&[112; 2], 3, 2, 1))),
            ..Problem::default()
        }
    }
}

impl Pool {
    /// Gives the right result, and says whether `got` is close enough to it.
    fn judge(&self, taps: &[Number], divisor: usize, got: Number, ulps: u32) -> (Number, bool) {
        if self.dtype.is_integer() {
            let whole = taps
                .iter()
                .filter_map(|it| if let Number::Int(it) = it { Some(*it) } else { None });
            let largest = Number::Int(whole.max().unwrap_or(*integer_range(self.dtype).start()));
            return (largest, got == largest);
        }
        let reals = taps.iter().map(|it| it.complex().re);
        let (value, error) = if self.is_average {
            let epsilon = if self.dtype == Dtype::F64 { f64::EPSILON } else { f32::EPSILON.into() };
            let steps = 2.0 + (taps.len() as f64).sqrt() + f64::from(ulps);
            let [sum, size] = [reals.clone().sum::<f64>(), reals.map(f64::abs).sum()]
                .map(|it| it / divisor as f64);
            (sum, epsilon * steps * size)
        } else {
            (reals.fold(f64::NEG_INFINITY, |a, b| if a > b || a.is_nan() { a } else { b }), 0.0)
        };
        (Number::Real(value), got.is_rounding_of(value, error, self.dtype))
    }

    fn check_case(&self, rig: &Rig, case: &Case, ulps: u32, rng: &mut Rng) -> Result<Checked> {
        let mut arena = Arena::default();
        let x = arena.add("x", case.x.clone(), self.dtype, rng)?;
        let out = arena.add("out", case.out.clone(), self.dtype, rng)?;
        // Negative elements show a padding that counts as zero, and keep a sum from cancelling.
        let (offset, has_specials) = (if rng.bool() { -100.0 } else { 0.0 }, rng.u8(..4) == 0);
        arena.fill(&x, || match Values::typical(self.dtype, rng) {
            Number::Real(_) if has_specials && rng.u8(..50) == 0 => {
                Number::Real([f64::NAN, f64::INFINITY, f64::NEG_INFINITY][rng.usize(..3)])
            }
            Number::Real(value) => Number::Real(value + offset),
            whole => whole,
        });
        let arguments = |address, device| {
            vec![out.tensor(address, device), x.tensor(address, device), case.argument()]
        };
        if let Some(refusal) = arena.run(rig, arguments, rng)? {
            return Ok(Err(Mismatch::new(case, refusal).into()));
        }
        for position in 0..case.out.elements() {
            let index = coordinates(&case.out.shape, position);
            let (positions, divisor) = case.taps(&index);
            let taps: Vec<Number> = positions.into_iter().map(|it| arena.element(&x, it)).collect();
            let got = arena.take(out.place(position), self.dtype);
            if let (expected, false) = self.judge(&taps, divisor, got, ulps) {
                let mut mismatch = Mismatch::new(case, "wrong result".into());
                mismatch.element(index, &[], got, &expected);
                return Ok(Err(mismatch.into()));
            }
        }
        Ok(arena.verdict(case, case.out.elements()))
    }
}
