//! Prints a term as C++.
//!
//! Inside an expression an `Int` is any signed integer type: `ks::Math` widens its operands, and
//! C++'s own comparisons and bit operators give the same result at any width.

use std::fmt::Write as _;

use super::cpp_with_holes::{CppWithHoles, FLOAT_HOLE, INTEGER_HOLE};
use super::term::{Form, Node, Op, Term, Type};
use super::{Result, Want};
use crate::diagnostic::Diagnostic;
use crate::dtype::{Class, Dtype};
use crate::expr::{BinaryOp, Value, descend, text};

pub(super) fn print(term: &Term, want: Want) -> Result<CppWithHoles> {
    let mut printer =
        Printer { out: String::new(), constants: Vec::new(), want, read_locals: Vec::new() };
    match want {
        Want::Int if !is_wide(term) => {
            term.expect(Type::Int)?;
            printer.list("std::int64_t{", std::slice::from_ref(term), "", Type::Int, "}")?;
        }
        Want::Int => term.expect(Type::Int).and_then(|()| printer.term(term, Type::Int))?,
        Want::Bool => term.expect(Type::Bool).and_then(|()| printer.term(term, Type::Bool))?,
        Want::Code(_) => printer.term(term, CODE)?,
    }
    Ok(CppWithHoles { code: printer.out, constants: printer.constants })
}

/// The printer asks for this type when it wants the code of an axis's value.
const CODE: Type = Type::Other;

/// Returns whether the term is sure to print as a `std::int64_t`.
fn is_wide(term: &Term) -> bool {
    term.node().is_some_and(|node| match node.op {
        Op::Variable(_, dtype) => dtype == Dtype::I64 || dtype.class() == Class::Unsigned,
        Op::Binary(op, takes) => method(op, takes).is_some(),
        Op::Cpp(_) | Op::Call(..) | Op::Negate => true,
        _ => false,
    })
}

/// Returns the method of `ks::Math` for an operator, unless C++'s own operator is exact.
fn method(op: BinaryOp, takes: Type) -> Option<&'static str> {
    use BinaryOp::*;
    Some(match (op, takes) {
        (Add, _) => "add",
        (Sub, _) => "sub",
        (Mul, _) => "mul",
        (Div, _) => "div",
        (Rem, _) => "rem",
        (Shl, _) => "shl",
        (Shr, _) => "shr",
        (BitAnd, Type::Bool) => "both",
        (BitOr, Type::Bool) => "either",
        (BitXor, Type::Bool) | (Ne, Type::Number) => "ne",
        (Eq, Type::Number) => "eq",
        (Lt, Type::Number) => "lt",
        (Le, Type::Number) => "le",
        (Gt, Type::Number) => "gt",
        (Ge, Type::Number) => "ge",
        _ => return None,
    })
}

struct Printer<'a> {
    out: String,
    constants: Vec<(char, String)>,
    want: Want<'a>,
    read_locals: Vec<usize>,
}

impl Printer<'_> {
    fn put(&mut self, text: std::fmt::Arguments) {
        // Writing to a string cannot fail.
        let _ = self.out.write_fmt(text);
    }

    fn constant(&mut self, hole: char, text: String) {
        self.out.push(hole);
        self.constants.push((hole, text));
    }

    fn term(&mut self, term: &Term, wanted: Type) -> Result<()> {
        match (&term.form, self.want) {
            (Form::Known(value), Want::Code(code)) if wanted == CODE => {
                self.out.push_str("std::int64_t{");
                self.constant(INTEGER_HOLE, code(value, term.span)?);
                self.out.push('}');
            }
            (Form::Known(Value::Float(value)), _) if !value.is_finite() => {
                let sign = if *value < 0.0 { "-" } else { "" };
                let name = if value.is_nan() { "kNan" } else { "kInfinity" };
                self.constant(FLOAT_HOLE, format!("{sign}ks::Math::{name}"));
            }
            (Form::Known(value @ (Value::Int(_) | Value::Float(_))), _) => {
                let mut text = String::new();
                text::push(&mut text, value, term.span)?;
                let hole = if let Value::Int(_) = value { INTEGER_HOLE } else { FLOAT_HOLE };
                self.constant(hole, text);
            }
            (Form::Known(value), _) => text::push(&mut self.out, value, term.span)?,
            (Form::Open(node), _) => descend(|| self.converted(term, node, wanted))?,
        }
        Ok(())
    }

    fn converted(&mut self, term: &Term, node: &Node, wanted: Type) -> Result<()> {
        if matches!(node.op, Op::If | Op::Let(_) | Op::NoArm) {
            // Each branch converts itself.
            let each = if wanted == CODE { CODE } else { node.gives.join(wanted) };
            return self.node(node, each);
        }
        let conversion = match (node.gives, wanted) {
            (Type::Foreign, Type::Bool) => "truth",
            (Type::Foreign, Type::Number) => "number",
            (Type::Foreign | Type::Number, Type::Int) => "integer",
            (Type::Foreign | Type::Number, Type::Float) => "real",
            (_, CODE) => {
                return Err(Diagnostic::error(
                    term.span,
                    format!("expected a value of the axis, found {}", term.describe()),
                    "choose one with `if` or `match`, as in `if cpp(\"p.mask == Causal\") { \
                     Causal } else { Local }`",
                ));
            }
            _ => return self.node(node, node.gives),
        };
        self.put(format_args!("ks_math.{conversion}("));
        self.node(node, node.gives)?;
        self.out.push(')');
        Ok(())
    }

    fn node(&mut self, node: &Node, gives: Type) -> Result<()> {
        let operands = &node.operands[..];
        match node.op {
            Op::Variable(ref cpp, dtype) => self.variable(cpp, dtype),
            // The C++ is always a whole argument or initializer, so only a comma could split it.
            Op::Cpp(ref code) if code.contains(',') => self.put(format_args!("({code})")),
            Op::Cpp(ref code) => self.out.push_str(code),
            Op::Local(local) => {
                self.read_locals.push(local);
                self.put(format_args!("ks_let{local}"));
            }
            Op::Let(_) => self.block(node, gives)?,
            Op::If => {
                let each = if gives == Type::Foreign { Type::Number } else { gives };
                self.list("(", &operands[..1], "", Type::Bool, " ? ")?;
                self.list("", &operands[1..], " : ", each, ")")?;
            }
            Op::NoArm => self.out.push_str(match gives {
                Type::Bool => "ks_math.no_arm<bool>()",
                Type::Float => "ks_math.no_arm<double>()",
                _ => "ks_math.no_arm()",
            }),
            Op::All => self.list("(", operands, " && ", Type::Bool, ")")?,
            Op::Any => self.list("(", operands, " || ", Type::Bool, ")")?,
            Op::Not if gives == Type::Bool => self.list("(!", operands, "", gives, ")")?,
            Op::Not => self.list("(~", operands, "", gives, ")")?,
            Op::Negate => self.call("neg", operands, Type::Number)?,
            Op::Call(name, takes) => self.call(name, operands, takes)?,
            Op::Binary(op, takes) => match method(op, takes) {
                Some(name) => self.call(name, operands, takes)?,
                None => {
                    self.list("(", &operands[..1], "", takes, " ")?;
                    self.out.push_str(op.symbol());
                    self.list(" ", &operands[1..], "", takes, ")")?;
                }
            },
        }
        Ok(())
    }

    fn variable(&mut self, cpp: &str, dtype: Dtype) {
        let is_path = cpp.chars().all(|part| part.is_alphanumeric() || "_.".contains(part));
        match dtype {
            Dtype::U64 => self.put(format_args!("ks_math.integer({cpp})")),
            Dtype::U8 | Dtype::U16 | Dtype::U32 => self.put(format_args!("std::int64_t{{{cpp}}}")),
            Dtype::F32 => self.put(format_args!("double{{{cpp}}}")),
            _ if is_path => self.out.push_str(cpp),
            _ => self.put(format_args!("({cpp})")),
        }
    }

    fn call(&mut self, name: &str, operands: &[Term], takes: Type) -> Result<()> {
        self.put(format_args!("ks_math.{name}"));
        self.list("(", operands, ", ", takes, ")")
    }

    fn list(
        &mut self,
        open: &str,
        terms: &[Term],
        gap: &str,
        each: Type,
        close: &str,
    ) -> Result<()> {
        self.out.push_str(open);
        for (index, term) in terms.iter().enumerate() {
            self.out.push_str(if index > 0 { gap } else { "" });
            self.term(term, each)?;
        }
        self.out.push_str(close);
        Ok(())
    }

    /// Prints a run of `let`s as one lambda that is called at once.
    fn block(&mut self, first: &Node, gives: Type) -> Result<()> {
        self.out.push_str("([&] { ");
        let mut declarations = Vec::new();
        let mut next = Some(first);
        let mut body = &first.operands[1];
        while let Some(Node { op: Op::Let(local), operands, .. }) = next {
            declarations.push((*local, self.out.len()));
            self.put(format_args!("const auto ks_let{local} = "));
            self.list("", &operands[..1], "", operands[0].gives(), "; ")?;
            body = &operands[1];
            next = body.node();
        }
        self.list("return ", std::slice::from_ref(body), "", gives, "; }())")?;
        for (local, position) in declarations.into_iter().rev() {
            if !self.read_locals.contains(&local) {
                self.out.insert_str(position, "[[maybe_unused]] ");
            }
        }
        Ok(())
    }
}
