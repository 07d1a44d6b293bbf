//! Seeded expressions and calls.

use fastrand::Rng;
use kernsmith_spec::expr::Value;

use crate::Call;

#[derive(Clone, Copy, PartialEq)]
pub enum Type {
    Int,
    Bool,
    Float,
}

/// Each form is a choice, with holes: `I`, `B` and `F` for a part of that type, `N` for a number,
/// `T` for the form's own type, `P` for a pattern, and `L` for a part that may use a new `let`.
const INT_FORMS: &str = "I + I, I - I, I * I, I / I, I % I, I << I, I >> I, I & I, I | I, I ^ I, \
    I >> 1, I << 3, I / 2, I % -1, -I, !(I + 0), ceil_div(I,I), min(I,I), max(I,I,I)";
const BOOL_FORMS: &str = "B && B, B || B, B && B && B, B & B, B | B, B ^ B, B == B, B != B, !B, \
    not(B), I < I, I <= I, I > I, I >= I, I == I, I != I, N < N, N <= N, N > N, N >= N, N == N, \
    N != N, one_of(I,I,I), one_of(N,[N,I],sizes), one_of(I,I..I,window), one_of(I,I..=I), \
    one_of(B,B)";
const FLOAT_FORMS: &str =
    "F + N, N - F, F * N, F / N, I / F, F % N, I % F, -F, min(F,F), max(F,F), min(F,F,F)";
const ANY_FORMS: &str = "if B { T } else { T }, if B { T } else if B { T } else { T }, L, L, \
    match I { P => T,P => T,_ => T }, match I { P | P => T,P => T,..0 => T }, \
    match B { true => T,false => T }, match F { 0.5 | 1 => T,scale => T,_ => T }";
const PATTERNS: &str = "0, 1, -1, 2, 64, 0..4, 1..=64, ..=0, 3.., -7..=-1, cols, block";

const INT_ARGUMENTS: &str = "rows, rows, cols, cols, tiny, byte, count, size";
const INT_CONSTANTS: &str = "1, 2, 3, 7, -1, -2, 0, 63, block, tile.m, dtype.bits, 2147483648, \
    9007199254740993, 9223372036854775807, -9223372036854775808";
const FLOAT_CONSTANTS: &str = "0.5, 1.0, -2.5, 0.1, 3.0, 1e308, 5e-324, 9007199254740992.0";

pub struct Generator {
    pub rng: Rng,
    /// The chance that a part has the wrong type.
    pub noise: f64,
    /// Marks some arguments with `@`, for `with_cpp`.
    pub marks: bool,
    lets: Vec<(String, Type)>,
}

impl Generator {
    pub fn new(seed: u64) -> Generator {
        Generator { rng: Rng::with_seed(seed), noise: 0.0, marks: false, lets: Vec::new() }
    }

    pub fn pick<'a>(&mut self, choices: &'a str) -> &'a str {
        let choices: Vec<&str> = choices.split(", ").collect();
        choices[self.rng.usize(..choices.len())]
    }

    pub fn any_type(&mut self) -> Type {
        [Type::Int, Type::Int, Type::Bool, Type::Bool, Type::Float][self.rng.usize(..5)]
    }

    pub fn expression(&mut self, wanted: Type, depth: usize) -> String {
        if self.rng.f64() < self.noise {
            let other = self.any_type();
            let part = self.expression(other, depth);
            return self
                .pick("#, #, #, f16, tile, sizes, \"s\", [#], (#..#), #.name")
                .replace('#', &part);
        }
        if depth == 0 {
            return self.leaf(wanted);
        }
        let forms = match wanted {
            _ if self.rng.u8(..4) == 0 => ANY_FORMS,
            Type::Int => INT_FORMS,
            Type::Bool => BOOL_FORMS,
            Type::Float => FLOAT_FORMS,
        };
        let form = self.pick(forms);
        format!("({})", form.chars().map(|hole| self.fill(hole, wanted, depth)).collect::<String>())
    }

    fn fill(&mut self, hole: char, own: Type, depth: usize) -> String {
        let below = self.rng.usize(..depth);
        let wanted = match hole {
            'N' if self.rng.bool() => Type::Float,
            'I' | 'N' => Type::Int,
            'B' => Type::Bool,
            'F' => Type::Float,
            'T' => own,
            'P' => return self.pick(PATTERNS).into(),
            'L' => {
                let (name, held) = (format!("t{}", self.lets.len()), self.any_type());
                let value = self.expression(held, below);
                self.lets.push((name.clone(), held));
                let body = self.expression(own, depth - 1);
                self.lets.pop();
                return format!("{{ let {name} = {value}; {body} }}");
            }
            _ => return hole.into(),
        };
        self.expression(wanted, below)
    }

    fn leaf(&mut self, wanted: Type) -> String {
        let local = self.lets.iter().rfind(|(_, held)| *held == wanted);
        if let Some((name, _)) = local.filter(|_| self.rng.bool()) {
            return name.clone();
        }
        let (arguments, constants) = match wanted {
            Type::Int => (INT_ARGUMENTS, INT_CONSTANTS),
            Type::Bool => ("flag", "true, false, wide, (dtype == f32)"),
            Type::Float => ("eps, scale", FLOAT_CONSTANTS),
        };
        if self.rng.u8(..3) == 0 {
            return format!("({})", self.pick(constants));
        }
        match self.pick(arguments) {
            name if self.marks && name != "size" && self.rng.bool() => format!("@{name}@"),
            name => name.into(),
        }
    }

    /// Small values, so that most expressions succeed, or else extremes.
    pub fn call(&mut self) -> Call {
        let is_extreme = self.rng.bool();
        let mut integer = |least: i64, most: i64| {
            let edges = [least, least + 1, most, most - 1, most / 2 + 1, 63, 64, -1, 0];
            let value = match is_extreme && self.rng.bool() {
                true => edges[self.rng.usize(..edges.len())],
                false => self.rng.i64(-3..9),
            };
            Some(Value::Int(if value < least { -value } else { value }))
        };
        let mut arguments = vec![
            ("rows", integer(i64::MIN, i64::MAX)),
            ("cols", integer(i32::MIN.into(), i32::MAX.into())),
            ("tiny", integer(-128, 127)),
            ("byte", integer(0, 255)),
            ("count", integer(0, u32::MAX.into())),
            ("size", integer(0, i64::MAX).filter(|_| self.rng.u8(..8) > 0)),
            ("flag", Some(Value::Bool(self.rng.bool()))),
        ];
        let mut float = |largest: f64, least: f64| {
            let edges = [0.0, largest, least, 3.0 * least, f64::INFINITY, f64::NAN];
            let size = match is_extreme && self.rng.bool() {
                true => edges[self.rng.usize(..edges.len())],
                false => [0.1, 0.5, 1.0, 2.5, 3.0, 1e9][self.rng.usize(..6)],
            };
            if self.rng.bool() { size } else { -size }
        };
        let eps = float(f32::MAX.into(), f32::from_bits(1).into()) as f32;
        arguments.push(("eps", Some(Value::Float(eps.into()))));
        arguments.push(("scale", Some(Value::Float(float(f64::MAX, f64::from_bits(1))))));
        Call(arguments)
    }
}

/// Reads each marked argument through `cpp("…")`.
pub fn with_cpp(text: &str) -> String {
    let parts = text.split('@').enumerate();
    parts
        .map(|(index, part)| if index % 2 == 1 { format!("cpp(\"{part}\")") } else { part.into() })
        .collect()
}

pub fn without_cpp(text: &str) -> String {
    text.replace('@', "")
}
