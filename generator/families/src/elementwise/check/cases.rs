//! Lists the calls that `verify` makes on one route: layouts for every path of the kernel, then
//! values.

use std::fmt;

use fastrand::Rng;
use kernsmith_harness::{Number, View, element_bytes};
use kernsmith_spec::dtype::Dtype;

use super::values::{InputValues, every_number, near_roundings};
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
    /// The input is an output itself, or a view like the first one if no dtype allows that.
    InPlace,
    Scalar(Number),
}

#[derive(Clone, Debug)]
pub struct Case {
    pub name: &'static str,
    pub out: View,
    /// The further outputs have this view, of the same shape.
    pub other_outs: View,
    pub inputs: Vec<Input>,
    pub alpha: Option<Number>,
}

impl fmt::Display for Case {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} (out {}", self.name, self.out)?;
        if (&self.other_outs.strides, self.other_outs.skew) != (&self.out.strides, self.out.skew) {
            write!(formatter, "; other outputs {}", self.other_outs)?;
        }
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

pub fn cases(
    formula: &Formula,
    takes_alpha: bool,
    values: &[InputValues],
    rng: &mut Rng,
) -> Vec<Case> {
    let sizes = formula.inputs.iter().chain(&formula.outputs).map(|dtype| element_bytes(*dtype));
    let chunk = 16 / sizes.max().unwrap_or(1) as i64;
    let mut list = List { cases: Vec::new(), inputs: values.len(), chunk, values, rng };
    list.edge_values(formula);
    list.vectors();
    list.long_rows(LONG_ROW_BYTES / element_bytes(formula.outputs[0]) as i64);
    list.broadcasts();
    list.transposes();
    list.short_rows();
    list.strides();
    list.ranks();
    list.in_place();
    list.scalars();
    (0..RANDOM_LAYOUTS).for_each(|_| list.random_layout());
    if takes_alpha {
        list.alphas();
    }
    if formula.is_mixed() {
        list.casts(formula);
        list.dense_blocks();
        list.aligned_rows();
    }
    if formula.outputs.len() > 1 {
        list.other_outputs();
    }
    if !formula.coordinates.is_empty() {
        list.coordinates(formula.least_rank());
    }
    list.cases
}

struct List<'a> {
    cases: Vec<Case>,
    inputs: usize,
    /// One thread takes this many elements.
    chunk: i64,
    values: &'a [InputValues],
    rng: &'a mut Rng,
}

impl List<'_> {
    fn add(&mut self, name: &'static str, out: View, input: impl FnMut(usize) -> Input) {
        let inputs = (0..self.inputs).map(input).collect();
        self.cases.push(Case { name, other_outs: out.clone(), out, inputs, alpha: None });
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

    /// Adds a case with every pair of the first two inputs' `numbers`, and random picks from their
    /// own in the rest.
    fn pairs(&mut self, name: &'static str, numbers: &[Vec<Number>]) {
        let (count, mut rng) = (numbers[0].len(), self.rng.fork());
        let length: usize = numbers.iter().take(2).map(Vec::len).product();
        self.add(name, View::dense(&[length as i64]), |input| {
            let own = &numbers[input];
            let pick = |position| match input {
                0 => own[position % count],
                1 => own[position / count],
                _ => own[rng.usize(..own.len())],
            };
            Input::Given((0..length).map(pick).collect())
        });
    }

    fn edge_values(&mut self, formula: &Formula) {
        let edges: Vec<_> = self.values.iter().map(|it| it.elements.edges.clone()).collect();
        self.pairs("edge values", &edges);
        if formula.inputs.iter().all(|dtype| dtype.is_integer() && dtype.bits() == 8) {
            let all: Vec<_> = formula.inputs.iter().copied().map(every_number).collect();
            self.pairs("all values", &all);
        }
        self.dense("contiguous", &[RANDOM_VALUES]);
    }

    /// Gives each input in turn the numbers that a cast could get wrong.
    fn casts(&mut self, formula: &Formula) {
        for (turn, &dtype) in formula.inputs.iter().enumerate() {
            let numbers = match dtype.bits() {
                _ if dtype == Dtype::Bool || self.values[turn].elements.is_ordinary() => continue,
                8 => every_number(dtype),
                _ => near_roundings(dtype),
            };
            let (view, given) = (View::dense(&[numbers.len() as i64]), Input::Given(numbers));
            let other = Input::Random(view.clone());
            self.add("near roundings", view, |at| if at == turn { &given } else { &other }.clone());
        }
    }

    /// Adds vectors that fill two blocks of a mixed functor's short path, and leave some to the other.
    fn dense_blocks(&mut self) {
        let shape = [(2 * 512 + 130) * self.chunk + 3];
        self.dense("dense blocks", &shape);
        self.each("dense blocks in place", View::dense(&shape), Input::InPlace);
        self.each_view("dense blocks beside one element", &shape, View::dense(&[]));
        self.each_view(
            "dense blocks beside a misaligned one",
            &shape,
            View::dense(&shape).skewed(1),
        );
        self.each_scalar("dense blocks beside a scalar", View::dense(&shape));
    }

    /// Adds matrices whose rows are whole chunks, which that path also takes.
    fn aligned_rows(&mut self) {
        let shape = [53, 11 * self.chunk];
        let padded = View::spaced(&shape, 1, 2 * self.chunk);
        self.each_view("aligned rows beside a row", &shape, View::dense(&shape[1..]));
        self.each_view("aligned rows beside a column", &shape, View::dense(&[shape[0], 1]));
        self.each_view("aligned rows beside reversed ones", &shape, padded.clone().flipped(0));
        self.all("aligned rows", padded.clone(), View::dense(&shape));
        self.each_scalar("aligned rows beside a scalar", padded);
    }

    fn other_outputs(&mut self) {
        let shape = [33, 32 * self.chunk];
        let (dense, transposed) = (View::dense(&shape), View::transposed(&shape));
        let spaced = [View::spaced(&shape, 2, 0), View::spaced(&shape, 1, 3)];
        let moved = [dense.clone().skewed(1), dense.clone().flipped(0), dense.clone().flipped(1)];
        for odd in spaced.into_iter().chain(moved).chain([transposed]) {
            for (out, other_outs) in [(dense.clone(), odd.clone()), (odd, dense.clone())] {
                let inputs = vec![Input::Random(dense.clone()); self.inputs];
                self.cases.push(Case {
                    name: "unlike outputs",
                    out,
                    other_outs,
                    inputs,
                    alpha: None,
                });
            }
        }
    }

    /// Adds cases in which every one of `rank` axes is long enough to tell apart, and gives the
    /// earlier cases at least that rank.
    fn coordinates(&mut self, rank: usize) {
        for view in self.cases.iter_mut().flat_map(|it| [&mut it.out, &mut it.other_outs]) {
            while view.shape.len() < rank {
                view.shape.insert(0, 1);
                view.strides.insert(0, 0);
            }
        }
        for long_axis in 0..rank {
            let mut shape = vec![2; rank];
            shape[long_axis] = 4 * self.chunk + 3;
            let dense = View::dense(&shape);
            for out in [dense.clone(), dense.clone().flipped(long_axis), View::transposed(&shape)] {
                self.all("coordinates", out, dense.clone());
            }
        }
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

    /// Adds a case for each input, in which that input is a random scalar and the others are dense.
    fn each_scalar(&mut self, name: &'static str, out: View) {
        if self.inputs == 1 {
            return;
        }
        let dense = Input::Random(View::dense(&out.shape));
        for turn in 0..self.inputs {
            let scalar = Input::Scalar(self.values[turn].scalars.random(self.rng));
            self.add(name, out.clone(), |at| if at == turn { &scalar } else { &dense }.clone());
        }
    }

    fn scalars(&mut self) {
        if self.inputs == 1 {
            return;
        }
        let (values, mut rng) = (self.values, self.rng.fork());
        let length = values.iter().map(|it| it.elements.edges.len()).max().unwrap_or(0);
        let edges = |input: usize| {
            Input::Given(
                values[input].elements.edges.iter().copied().cycle().take(length).collect(),
            )
        };
        for (turn, own) in values.iter().enumerate() {
            for &scalar in &own.scalars.edges {
                let input =
                    |input| if input == turn { Input::Scalar(scalar) } else { edges(input) };
                self.add("edge scalar", View::dense(&[length as i64]), input);
            }
        }
        let matrix = [3, 2, 5 * self.chunk + 2];
        for out in [View::dense(&matrix), View::spaced(&matrix, 1, 1), View::dense(&[])] {
            self.each_scalar("scalar", out);
        }
        self.add("scalars in place", View::spaced(&matrix, 2, 1), |input| match input {
            0 => Input::InPlace,
            _ => Input::Scalar(values[input].scalars.random(&mut rng)),
        });
    }

    /// Repeats some of the cases so far with an alpha.
    fn alphas(&mut self) {
        let InputValues { elements, scalars } = &self.values[0];
        let edges = Input::Given(elements.edges.clone());
        let small = self.cases.iter().filter(|case| case.out.elements() < 1000);
        let mut repeats: Vec<Case> = small.step_by(3).cloned().collect();
        for case in &mut repeats {
            case.alpha = Some(scalars.random(self.rng));
        }
        self.cases.extend(repeats);
        for &alpha in &scalars.edges {
            let out = View::dense(&[elements.edges.len() as i64]);
            let inputs = vec![Input::Random(out.clone()), edges.clone()];
            let (other_outs, alpha) = (out.clone(), Some(alpha));
            self.cases.push(Case { name: "edge alpha", out, other_outs, inputs, alpha });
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
        let (values, on_device) = (self.values, rng.usize(..self.inputs));
        self.add("random", random_view(&shape, &mut rng), |input| match rng.u8(..8) {
            0 if input != on_device => Input::Scalar(values[input].scalars.random(&mut rng)),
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
