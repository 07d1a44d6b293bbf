//! Reads the inputs and outputs of an elementwise kernel: their names, and where each one's dtype
//! comes from.

use kernsmith_plan::names;
use kernsmith_plan::rows::{Row, Rows};
use kernsmith_spec::Kernel;
use kernsmith_spec::diagnostic::{Diagnostic, Span, Spanned};
use kernsmith_spec::dtype::Dtype;
use kernsmith_spec::expr::{Expr, Kind, eval, names::resolve};

use crate::common::matrix;

type Result<T> = std::result::Result<T, Diagnostic>;
type Names = Spanned<Vec<Spanned<String>>>;

/// These must agree with `ks::ew::kMaxInputs` and `kMaxOutputs`.
const MAX_INPUTS: usize = 8;
const MAX_OUTPUTS: usize = 4;

pub const FILL_FROM_COORDINATES: &str = "to fill a tensor from its coordinates, add an input, as in \
    `start + index(0)`; a call gives `start` one element, and passes `out`";

#[derive(Clone, Copy, PartialEq)]
pub enum DtypeSource {
    /// The dtype is the row's value of one of `Operands::keys`.
    Key(usize),
    Fixed(Dtype),
    /// An output has the dtype of its result.
    Result,
}

pub struct Operand {
    /// The bindings use this name.
    pub name: String,
    pub source: DtypeSource,
}

pub struct Operands {
    pub inputs: Vec<Operand>,
    pub outputs: Vec<Operand>,
    /// The tensors' dtypes choose a row by these axes. Those of the inputs come first.
    pub keys: Vec<Spanned<String>>,
}

impl Operands {
    pub fn of_built_in(kernel: &Kernel) -> Operands {
        let operand = |name: &str, source| Operand { name: name.into(), source };
        Operands {
            inputs: ["a", "b"].map(|name| operand(name, DtypeSource::Key(0))).into(),
            outputs: vec![operand("out", DtypeSource::Result)],
            keys: vec![Spanned { value: "dtype".into(), span: kernel.name.span }],
        }
    }

    pub fn of_fused(kernel: &Kernel, inputs: &Names, expr: &Expr, rows: &Rows) -> Result<Operands> {
        let remedy = match inputs.value.is_empty() {
            true => FILL_FROM_COORDINATES,
            false => "put constants in `let`, or split the kernel in two",
        };
        check_count(inputs, "inputs", MAX_INPUTS, remedy)?;
        let only_output = [Spanned { value: "out".into(), span: expr.span }];
        if let Some(outputs) = &kernel.outputs {
            let remedy = match outputs.value.is_empty() {
                true => "name an output, or remove `outputs`",
                false => "split the kernel in two",
            };
            check_count(outputs, "outputs", MAX_OUTPUTS, remedy)?;
        }
        let outputs = kernel.outputs.as_ref().map_or(&only_output[..], |names| &names.value);

        let mut operands = Operands { inputs: Vec::new(), outputs: Vec::new(), keys: Vec::new() };
        for (at, input) in inputs.value.iter().enumerate() {
            let source = match kernel.input_dtypes.get(at) {
                Some(dtype) => operands.source(dtype, rows)?,
                None => operands.key("dtype", kernel.name.span),
            };
            let name = operands.unused(names::argument(&input.value), input)?;
            operands.inputs.push(Operand { name, source });
        }
        for (at, output) in outputs.iter().enumerate() {
            let source = match kernel.output_dtypes.get(at).or(last_cast_to_axis(expr, at, rows)) {
                Some(dtype) => operands.source(dtype, rows)?,
                None => DtypeSource::Result,
            };
            // An input may not take the name `out`, which is kept for an output.
            let name =
                if output.value == "out" { "out".into() } else { names::argument(&output.value) };
            let name = operands.unused(name, output)?;
            operands.outputs.push(Operand { name, source });
        }
        Ok(operands)
    }

    /// Gives the values of the keys in a row.
    pub fn key_dtypes(&self, row: &Row, rows: &Rows) -> Result<Vec<Dtype>> {
        let dtype = |axis: &Spanned<String>| {
            let value = resolve(&axis.value, axis.span, &rows.vocabulary.of(row))?;
            let span = row.get(&axis.value).map_or(axis.span, |own| own.span);
            matrix::element_dtype(&Spanned { value, span })
        };
        self.keys.iter().map(dtype).collect()
    }

    /// Says whether an output has an axis of its own, so that a caller may choose its dtype.
    pub fn is_chosen(&self, output: &Operand) -> bool {
        output.key().is_some() && self.inputs.iter().all(|input| input.source != output.source)
    }

    fn key(&mut self, axis: &str, span: Span) -> DtypeSource {
        let known = self.keys.iter().position(|key| key.value == axis);
        DtypeSource::Key(known.unwrap_or_else(|| {
            self.keys.push(Spanned { value: axis.into(), span });
            self.keys.len() - 1
        }))
    }

    fn source(&mut self, dtype: &Expr, rows: &Rows) -> Result<DtypeSource> {
        if let Some(axis) = as_axis(dtype, rows) {
            return Ok(self.key(axis, dtype.span));
        }
        if dtype.free_names().iter().any(|name| rows.vocabulary.is_axis(name.value)) {
            let message = "an operand's dtype is either one dtype or the name of an axis";
            let remedy = "compute this as an axis of `matrix`, and name that axis here";
            return Err(Diagnostic::error(dtype.span, message, remedy));
        }
        let value = eval(dtype, &rows.vocabulary.without_row()).map_err(|mut error| {
            if matches!(dtype.kind, Kind::Name(_)) && !error.remedy.contains("did you mean") {
                error.remedy = "name a dtype, or add this name to `matrix` as an axis".into();
            }
            error
        })?;
        matrix::element_dtype(&Spanned { value, span: dtype.span }).map(DtypeSource::Fixed)
    }

    fn unused(&self, name: String, written: &Spanned<String>) -> Result<String> {
        if self.inputs.iter().chain(&self.outputs).all(|earlier| earlier.name != name) {
            return Ok(name);
        }
        let message = format!("two operands would both be called `{name}` in the bindings");
        Err(Diagnostic::error(written.span, message, format!("rename `{}`", written.value)))
    }
}

impl Operand {
    pub fn key(&self) -> Option<usize> {
        if let DtypeSource::Key(key) = self.source { Some(key) } else { None }
    }

    /// `keys` are the row's `Operands::key_dtypes`.
    pub fn dtype(&self, keys: &[Dtype]) -> Option<Dtype> {
        match self.source {
            DtypeSource::Key(key) => Some(keys[key]),
            DtypeSource::Fixed(dtype) => Some(dtype),
            DtypeSource::Result => None,
        }
    }
}

fn check_count(names: &Names, what: &str, most: usize, remedy: &str) -> Result<()> {
    let count = names.value.len();
    if (1..=most).contains(&count) {
        return Ok(());
    }
    let message = format!("an expression takes 1 to {most} {what}, not {count}");
    Err(Diagnostic::error(names.span, message, remedy))
}

fn as_axis<'a>(dtype: &'a Expr, rows: &Rows) -> Option<&'a str> {
    match &dtype.kind {
        Kind::Name(name) if rows.vocabulary.is_axis(name) => Some(name),
        _ => None,
    }
}

/// Finds the axis of a result that is written `… as AXIS`, which declares its output's dtype.
fn last_cast_to_axis<'a>(mut expr: &'a Expr, output: usize, rows: &Rows) -> Option<&'a Expr> {
    while let Kind::Let { body, .. } = &expr.kind {
        expr = body;
    }
    let result = if let Kind::Tuple(results) = &expr.kind { results.get(output)? } else { expr };
    let Kind::Cast(_, dtype) = &result.kind else { return None };
    as_axis(dtype, rows).map(|_| &**dtype)
}
