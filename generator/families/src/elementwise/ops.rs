//! Lists the built-in operations: the dtypes that each takes, and which of them share code.

use kernsmith_spec::dtype::Dtype;

use crate::common::formula::{Formula, Function, Term};
use crate::common::matrix::has_arithmetic;

#[derive(Clone, Copy, Debug)]
pub struct Op {
    pub name: &'static str,
    function: Function,
}

#[rustfmt::skip]
const OPS: [(&str, Function); 21] = {
    use Function::*;
    [
        ("add", Add), ("sub", Sub), ("mul", Mul), ("div", Div), ("floor_div", FloorDiv),
        ("trunc_div", TruncDiv), ("remainder", Remainder), ("pow", Pow), ("min", Min), ("max", Max),
        ("eq", Eq), ("ne", Ne), ("lt", Lt), ("le", Le), ("gt", Gt), ("ge", Ge),
        ("and", And), ("or", Or), ("xor", Xor), ("shl", Shl), ("shr", Shr),
    ]
};

/// Names the instance that serves a request, and how the launcher must use it.
#[derive(Debug, PartialEq, Eq)]
pub struct Implementation {
    /// The functor is in the namespace `ks::op`.
    pub functor: &'static str,
    pub dtype: Dtype,
    /// These are members of `ks::ew::Use`, which tell the launcher how to adapt the call.
    pub uses: Vec<&'static str>,
}

impl Op {
    pub fn all() -> impl Iterator<Item = Op> {
        OPS.into_iter().map(|(name, function)| Op { name, function })
    }

    pub fn named(name: &str) -> Option<Op> {
        Op::all().find(|op| op.name == name)
    }

    pub fn takes(self, dtype: Dtype) -> bool {
        use Function::*;
        has_arithmetic(dtype)
            && match self.function {
                Add | Mul | Div | Eq | Ne => true,
                Sub | Pow => dtype != Dtype::Bool,
                FloorDiv | TruncDiv | Remainder => dtype.is_integer() || dtype.is_float(),
                And | Or | Xor => dtype.is_integer() || dtype == Dtype::Bool,
                Shl | Shr => dtype.is_integer(),
                _ => !dtype.is_complex(),
            }
    }

    fn compares(self) -> bool {
        use Function::*;
        matches!(self.function, Eq | Ne | Lt | Le | Gt | Ge)
    }

    pub fn formula(self, input: Dtype) -> Formula {
        let (a, b) = (Term::Input(0), Term::Input(1));
        let result = match self.function {
            Function::Add => Term::Call(Function::Fma, vec![Term::Alpha, b, a]),
            Function::Sub => {
                Term::Call(Function::Fma, vec![Term::Call(Function::Neg, vec![Term::Alpha]), b, a])
            }
            function => Term::Call(function, vec![a, b]),
        };
        let output = match self.function {
            _ if self.compares() => Dtype::Bool,
            Function::Div if !input.is_float() && !input.is_complex() => Dtype::F32,
            _ => input,
        };
        Formula {
            dtype: input,
            inputs: vec![input; 2],
            outputs: vec![output],
            coordinates: Vec::new(),
            locals: Vec::new(),
            results: vec![result],
        }
    }

    /// Picks the instance for this operation. Scalars need no case here, since every instance takes
    /// them on either side.
    pub fn implementation(self, dtype: Dtype) -> Implementation {
        use Function::*;
        let is_bool = dtype == Dtype::Bool;
        // Two's complement makes these operations blind to the sign. Bools share nothing with u8,
        // since any nonzero byte of theirs is true.
        let bits = if is_bool { dtype } else { dtype.unsigned() };
        let (functor, dtype, mut uses) = match self.function {
            Add => ("Add", bits, vec!["kAlpha"]),
            Sub => ("Add", bits, vec!["kAlpha", "kNegateAlpha"]),
            Mul | Min if is_bool => ("And", bits, vec![]),
            Max if is_bool => ("Or", bits, vec![]),
            Ne if is_bool => ("Xor", bits, vec![]),
            Mul => ("Mul", bits, vec![]),
            Div => ("Div", dtype, vec![]),
            FloorDiv if dtype.is_float() || dtype != bits => ("FloorDiv", dtype, vec![]),
            FloorDiv | TruncDiv => ("TruncDiv", dtype, vec![]),
            Remainder => ("Remainder", dtype, vec![]),
            Pow => ("Pow", dtype, vec![]),
            Min => ("Min", dtype, vec![]),
            Max => ("Max", dtype, vec![]),
            Eq => ("Equal", bits, vec![]),
            Ne => ("NotEqual", bits, vec![]),
            Lt => ("Less", dtype, vec![]),
            Le => ("LessEqual", dtype, vec![]),
            Gt => ("Less", dtype, vec!["kSwapInputs"]),
            Ge => ("LessEqual", dtype, vec!["kSwapInputs"]),
            And => ("And", bits, vec![]),
            Or => ("Or", bits, vec![]),
            Xor => ("Xor", bits, vec![]),
            Shl => ("Shl", bits, vec![]),
            Shr => ("Shr", dtype, vec![]),
            other => unreachable!("{other:?} is not in OPS"),
        };
        if self.compares() && matches!(dtype, Dtype::F16 | Dtype::Bf16) {
            uses.push("kRoundScalars");
        }
        Implementation { functor, dtype, uses }
    }
}
