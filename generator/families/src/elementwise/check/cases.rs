//! Lists the calls that `verify` makes on one route: layouts for every path of the kernel, then
//! values.

use std::fmt;

use fastrand::Rng;
use kernsmith_harness::{Number, Values, View, element_bytes};

use crate::common::formula::Formula;

const RANDOM_LAYOUTS: usize = 24;
const RANDOM_LAYOUT_ELEMENTS: i64 = 1500;
const RANDOM_VALUES: i64 = 8192;
/// The kernel cuts rows of at least this many output bytes at cache lines.
const LONG_ROW_BYTES: i64 = 8192;

#[derive(Clone, Debug)]
pub enum Input {
    Random(View),
    /// The input is a vector of these numbers.
    Given(Vec<Number>),
    /// The input is the output itself, or a view like it when their dtypes differ.
    InPlace,
    Scalar(Number),
}

#[derive(Clone, Debug)]
pub struct Case {
    pub name: &'static str,
    pub out: View,
    pub inputs: Vec<Input>,
    pub alpha: Option<Number>,
}

impl fmt::Display for Case {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} (out {}", self.name, self.out)?;
        for input in &self.inputs {
            match input {
                Input::Random(view) => write!(formatter, "; {view}"),
                Input::Given(numbers) => write!(formatter, "; [{}]", numbers.len()),
                Input::InPlace => formatter.write_str("; as out"),
                Input::Scalar(_) => formatter.write_str("; scalar"),
            }?;
        }
        formatter.write_str(")")
    }
}

/// `scalars` are numbers of the arithmetic's dtype, which may be wider than `elements`.
pub fn cases(
    formula: &Formula,
    takes_alpha: bool,
    elements: &Values,
    scalars: &Values,
    rng: &mut Rng,
) -> Vec<Case> {
    let widest = element_bytes(formula.input).max(element_bytes(formula.output));
    let chunk = 16 / widest as i64;
    let mut list = List { cases: Vec::new(), inputs: formula.inputs, chunk, scalars, rng };
    list.edge_values(elements, formula);
    list.vectors();
    list.long_rows(LONG_ROW_BYTES / element_bytes(formula.output) as i64);
    list.broadcasts();
    list.transposes();
    list.short_rows();
    list.strides();
    list.ranks();
    list.in_place();
    list.scalars(elements);
    (0..RANDOM_LAYOUTS).for_each(|_| list.random_layout());
    if takes_alpha {
        list.alphas(elements);
    }
    list.cases
}

struct List<'a> {
    cases: Vec<Case>,
    inputs: usize,
    /// One thread takes this many elements.
    chunk: i64,
    scalars: &'a Values,
    rng: &'a mut Rng,
}

impl List<'_> {
    fn add(&mut self, name: &'static str, out: View, input: impl FnMut(usize) -> Input) {
        let inputs = (0..self.inputs).map(input).collect();
        self.cases.push(Case { name, out, inputs, alpha: None });
    }

    /// Adds a case in which every input has the layout `view`.
    fn all(&mut self, name: &'static str, out: View, view: View) {
        self.add(name, out, |_| Input::Random(view.clone()));
    }

    /// Adds a case for each input, in which that input is `odd` and the others are dense.
    fn each(&mut self, name: &'static str, out: View, odd: Input) {
        let dense = Input::Random(View::dense(&out.shape));
        for turn in 0..self.inputs {
            self.add(name, out.clone(), |input| if input == turn { &odd } else { &dense }.clone());
        }
    }

    fn each_view(&mut self, name: &'static str, shape: &[i64], odd: View) {
        self.each(name, View::dense(shape), Input::Random(odd));
    }

    fn dense(&mut self, name: &'static str, shape: &[i64]) {
        self.all(name, View::dense(shape), View::dense(shape));
    }

    /// Adds a case with every pair of `numbers` in the first two inputs, and random picks from them
    /// in the rest.
    fn pairs(&mut self, name: &'static str, numbers: &[Number]) {
        let (count, mut rng) = (numbers.len(), self.rng.fork());
        let length = count.pow(self.inputs.min(2) as u32);
        self.add(name, View::dense(&[length as i64]), |input| {
            let pick = |position| match input {
                0 => numbers[position % count],
                1 => numbers[position / count],
                _ => numbers[rng.usize(..count)],
            };
            Input::Given((0..length).map(pick).collect())
        });
    }

    fn edge_values(&mut self, elements: &Values, formula: &Formula) {
        self.pairs("edge values", &elements.edges);
        if formula.input.is_integer() && formula.input.bits() == 8 {
            let all: Vec<_> = (0..256).map(|bits| Number::from_bits(formula.input, bits)).collect();
            self.pairs("all values", &all);
        }
        self.dense("contiguous", &[RANDOM_VALUES]);
    }

    fn vectors(&mut self) {
        let chunk = self.chunk;
        for length in [1, 2, chunk + 1, 4 * chunk - 1, 4 * chunk, 5 * chunk + 3, 257 * chunk + 1] {
            self.dense("ragged", &[length]);
        }
        let view = View::dense(&[9 * chunk + 5]);
        for skew in 0..chunk.max(2) {
            self.add("misaligned", view.clone().skewed(skew), |input| {
                Input::Random(view.clone().skewed(skew * (2 + input as i64) + 1 + input as i64))
            });
            self.all("misaligned inputs", view.clone(), view.clone().skewed(skew));
        }
        self.all("misaligned alike", view.clone().skewed(1), view.skewed(1));
        let whole = View::dense(&[chunk]);
        self.all("misaligned chunk", whole.clone().skewed(1), whole);
    }

    fn long_rows(&mut self, columns: i64) {
        let row = View::dense(&[columns + 37]);
        self.all("long row", row.clone().skewed(21), row.skewed(2));
        let shape = [2, columns + 3];
        self.all("long rows", View::spaced(&shape, 1, 125).skewed(5), View::dense(&shape[1..]));
        self.all("long ragged rows", View::spaced(&shape, 1, 30), View::dense(&shape));
    }

    fn broadcasts(&mut self) {
        for columns in [8 * self.chunk, 6 * self.chunk + 7] {
            let shape = [7, columns];
            self.each_view("row broadcast", &shape, View::dense(&[columns]));
            self.each_view("column broadcast", &shape, View::dense(&[7, 1]));
        }
        let shape = [5, 5 * self.chunk + 1];
        self.each_view("element broadcast", &shape, View::dense(&[]));
        self.each_view("stride 0", &shape, View { strides: vec![0, 1], ..View::dense(&shape) });
        self.add("outer product", View::dense(&shape), |input| {
            Input::Random(View::dense(&if input % 2 == 0 { [5, 1] } else { [1, shape[1]] }))
        });
        self.each_view("middle broadcast", &[3, 4, shape[1]], View::dense(&[3, 1, shape[1]]));
    }

    fn transposes(&mut self) {
        let chunk = self.chunk;
        for shape in [[67, 4 * chunk + 3], [261, chunk.max(2)], [3, 37 * chunk], [33, 4 * chunk]] {
            self.each_view("transposed input", &shape, View::transposed(&shape));
        }
        let shape = [4 * chunk + 1, 45];
        self.all("transposed output", View::transposed(&shape), View::dense(&shape));
        self.all("all transposed", View::transposed(&shape), View::transposed(&shape));
        self.all("transposed into gaps", View::spaced(&shape, 2, 1), View::transposed(&shape));
        let shape = [5, 3, 4 * chunk + 2];
        self.each_view("permuted input", &shape, View::transposed(&shape));
    }

    fn short_rows(&mut self) {
        let long = 4 * self.chunk + 9;
        for shape in [&[long, 3][..], &[long, 2], &[3, 2], &[long, 3, 3, 3, 3], &[2, long, 3]] {
            self.all("short rows", View::dense(shape), View::spaced(shape, 1, 1));
        }
        self.each_view("short row broadcast", &[long, 3], View::dense(&[3]));
        let shape = [11, self.chunk];
        self.all("rows of one chunk", View::spaced(&shape, 1, 1), View::spaced(&shape, 1, 2));
    }

    fn strides(&mut self) {
        let vector = [11 * self.chunk + 3];
        self.each_view("strided input", &vector, View::spaced(&vector, 3, 0));
        self.all("strided output", View::spaced(&vector, 2, 0), View::dense(&vector));
        self.each_view("reversed input", &vector, View::dense(&vector).flipped(0));
        self.all("reversed output", View::dense(&vector).flipped(0), View::dense(&vector));
        let shape = [5, 6 * self.chunk + 1];
        let padded = View::spaced(&shape, 1, 3);
        self.all("padded rows", padded.clone(), View::spaced(&shape, 1, 6));
        self.each_view("reversed rows", &shape, padded.clone().flipped(0));
        let reversed = padded.flipped(0).flipped(1);
        self.all("all reversed", reversed.clone(), reversed);
    }

    fn ranks(&mut self) {
        self.dense("rank 0", &[]);
        self.dense("axes of one", &[1, 1, 5, 1]);
        for shape in [&[0][..], &[0, 5], &[5, 0], &[2, 0, 3]] {
            self.dense("empty", shape);
        }
        self.each_view("broadcast to empty", &[0, 5], View::dense(&[1, 5]));
        let shape = [2, 3, 2, 2, 2, 2, 2, 3];
        self.all("rank 8", View::spaced(&shape, 1, 1), View::transposed(&shape));
        let shape = [2, 2, 2, 2, 2, 2, 2, self.chunk.max(2)];
        self.all("rank 8", View::dense(&shape), View::spaced(&shape, 1, 1));
    }

    fn in_place(&mut self) {
        let (vector, matrix) = ([33 * self.chunk + 5], [9, 4 * self.chunk + 3]);
        self.each("in place", View::dense(&vector).skewed(1), Input::InPlace);
        self.each("in place, transposed", View::transposed(&matrix), Input::InPlace);
        self.add("all in place", View::spaced(&matrix, 2, 1).flipped(0), |_| Input::InPlace);
    }

    fn scalars(&mut self, elements: &Values) {
        if self.inputs == 1 {
            return;
        }
        let edges = Input::Given(elements.edges.clone());
        let out = View::dense(&[elements.edges.len() as i64]);
        for turn in 0..self.inputs {
            for &scalar in &self.scalars.edges {
                let input =
                    |input| if input == turn { Input::Scalar(scalar) } else { edges.clone() };
                self.add("edge scalar", out.clone(), input);
            }
        }
        let matrix = [3, 2, 5 * self.chunk + 2];
        for out in [View::dense(&matrix), View::spaced(&matrix, 1, 1), View::dense(&[])] {
            let scalar = Input::Scalar(self.scalars.random(self.rng));
            self.each("scalar", out, scalar);
        }
        let (scalars, mut rng) = (self.scalars, self.rng.fork());
        self.add("scalars in place", View::spaced(&matrix, 2, 1), |input| match input {
            0 => Input::InPlace,
            _ => Input::Scalar(scalars.random(&mut rng)),
        });
    }

    /// Repeats some of the cases so far with an alpha.
    fn alphas(&mut self, elements: &Values) {
        let edges = Input::Given(elements.edges.clone());
        let small = self.cases.iter().filter(|case| case.out.elements() < 1000);
        let mut repeats: Vec<Case> = small.step_by(3).cloned().collect();
        for case in &mut repeats {
            case.alpha = Some(self.scalars.random(self.rng));
        }
        self.cases.extend(repeats);
        for &alpha in &self.scalars.edges {
            let out = View::dense(&[elements.edges.len() as i64]);
            let inputs = vec![Input::Random(out.clone()), edges.clone()];
            self.cases.push(Case { name: "edge alpha", out, inputs, alpha: Some(alpha) });
        }
    }

    fn random_layout(&mut self) {
        let mut rng = self.rng.fork();
        let mut room = RANDOM_LAYOUT_ELEMENTS;
        let mut shape = Vec::new();
        for _ in 0..rng.usize(1..=5) {
            let limit = [4, 4 * self.chunk + 4, 300][rng.usize(..3)];
            let extent = rng.i64(1..=limit.min(room));
            shape.push(extent);
            room /= extent;
        }
        rng.shuffle(&mut shape);
        let (scalars, on_device) = (self.scalars, rng.usize(..self.inputs));
        self.add("random", random_view(&shape, &mut rng), |input| match rng.u8(..8) {
            0 if input != on_device => Input::Scalar(scalars.random(&mut rng)),
            1 => Input::InPlace,
            2..5 => {
                let kept = shape[rng.usize(..shape.len())..].iter();
                let own: Vec<i64> =
                    kept.map(|&extent| if rng.bool() { extent } else { 1 }).collect();
                Input::Random(random_view(&own, &mut rng))
            }
            _ => Input::Random(random_view(&shape, &mut rng)),
        });
    }
}

fn random_view(shape: &[i64], rng: &mut Rng) -> View {
    let mut axes: Vec<usize> = (0..shape.len()).rev().collect();
    if rng.u8(..3) == 0 {
        rng.shuffle(&mut axes);
    }
    let step = if rng.u8(..4) == 0 { rng.i64(2..=3) } else { 1 };
    let gap = if rng.bool() { rng.i64(1..=5) } else { 0 };
    let view = View::ordered(shape, axes.into_iter(), step, gap).skewed(rng.i64(0..20));
    (0..shape.len()).filter(|_| rng.u8(..6) == 0).fold(view, View::flipped)
}
