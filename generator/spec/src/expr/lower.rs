//! Converts syn's tree to an `Expr`, and refuses the parts of Rust that the language lacks.

use std::ops::Range;

use syn::spanned::Spanned as _;

use super::parse::ExprText;
use super::{Arm, BinaryOp, Expr, Kind, Pattern, Result, cpp};
use crate::Piece;
use crate::diagnostic::Spanned;

/// An expression with its range in the text. Asking syn for each range takes quadratic time.
struct Node {
    kind: Kind,
    range: Range<usize>,
}

pub(super) fn statements(
    source: &ExprText,
    statements: &[syn::Stmt],
    whole: Range<usize>,
) -> Result<Expr> {
    Ok(source.finish(source.statements(statements, whole)?))
}

impl ExprText<'_> {
    fn finish(&self, node: Node) -> Expr {
        Expr { kind: node.kind, span: (self.locate)(node.range) }
    }

    fn boxed(&self, node: Node) -> Box<Expr> {
        Box::new(self.finish(node))
    }

    fn refuse<T>(&self, span: proc_macro2::Span, message: &str, remedy: &str) -> Result<T> {
        Err(self.error(span.byte_range(), message, remedy))
    }

    fn spelling(&self, ident: &syn::Ident) -> &str {
        self.text[ident.span().byte_range()].trim_start_matches("r#")
    }

    fn name(&self, ident: &syn::Ident) -> Spanned<String> {
        let span = (self.locate)(ident.span().byte_range());
        Spanned { value: self.spelling(ident).to_owned(), span }
    }

    fn path<'a>(&self, path: &'a syn::ExprPath) -> Result<&'a syn::Ident> {
        path.path.get_ident().filter(|_| path.qself.is_none()).ok_or_else(|| {
            let last = path.path.segments.last().map_or("", |last| self.spelling(&last.ident));
            self.error(path.span().byte_range(), "a name has no `::`", format!("write `{last}`"))
        })
    }

    fn block(&self, block: &syn::Block) -> Result<Node> {
        self.statements(&block.stmts, block.brace_token.span.join().byte_range())
    }

    fn statements(&self, statements: &[syn::Stmt], whole: Range<usize>) -> Result<Node> {
        match statements {
            [] => Err(self.error(whole, "this gives no value", "end it with an expression")),
            [syn::Stmt::Expr(result, _)] => self.node(result),
            [syn::Stmt::Local(local), rest @ ..] => {
                let (syn::Pat::Ident(pattern), Some(init @ syn::LocalInit { diverge: None, .. })) =
                    (&local.pat, &local.init)
                else {
                    let message = "`let` takes a name and a value, without a type";
                    return self.refuse(local.span(), message, "write `let name = value;`");
                };
                let name = self.name(self.plain(pattern)?);
                let value = self.boxed(self.node(&init.expr)?);
                let body = self.statements(rest, whole)?;
                let range = local.let_token.span.byte_range().start..body.range.end;
                Ok(Node { kind: Kind::Let { name, value, body: self.boxed(body) }, range })
            }
            [other, ..] => self.refuse(
                other.span(),
                "only `let` can come before the result",
                "write `let name = value;`, or put an `if` that starts a sum in parentheses",
            ),
        }
    }

    fn plain<'a>(&self, pattern: &'a syn::PatIdent) -> Result<&'a syn::Ident> {
        match pattern.subpat {
            None => Ok(&pattern.ident),
            Some(_) => self.refuse(pattern.span(), "there are no `@` patterns", "remove the `@`"),
        }
    }

    fn list<'a>(&self, items: impl IntoIterator<Item = &'a syn::Expr>) -> Result<Vec<Expr>> {
        items.into_iter().map(|item| Ok(self.finish(self.node(item)?))).collect()
    }

    fn node(&self, expr: &syn::Expr) -> Result<Node> {
        match expr {
            syn::Expr::Lit(literal) => self.literal(&literal.lit),
            syn::Expr::Path(path) => Ok(self.word(self.path(path)?)),
            syn::Expr::Paren(paren) => {
                let range = paren.paren_token.span.join().byte_range();
                Ok(Node { range, ..self.node(&paren.expr)? })
            }
            syn::Expr::Block(block) => {
                let range = block.block.brace_token.span.join().byte_range();
                Ok(Node { range, ..self.block(&block.block)? })
            }
            syn::Expr::Array(array) => {
                let range = array.bracket_token.span.join().byte_range();
                Ok(Node { kind: Kind::List(self.list(&array.elems)?), range })
            }
            syn::Expr::Range(range) => self.range(range),
            syn::Expr::Field(field) => self.field(field),
            syn::Expr::Unary(unary) => self.unary(unary),
            syn::Expr::Binary(binary) => self.binary(binary),
            syn::Expr::Call(call) => self.call(call),
            syn::Expr::MethodCall(call) => self.method_call(call),
            syn::Expr::If(choice) => self.if_else(choice),
            syn::Expr::Match(selection) => self.match_arms(selection),
            syn::Expr::Assign(assign) => {
                let remedy = "compare with `==`, or name a value with `let name = value;`";
                self.refuse(assign.eq_token.span, "`=` does not compare or assign", remedy)
            }
            syn::Expr::Try(attempt) => {
                let remedy = "write `if condition { a } else { b }`";
                self.refuse(attempt.question_token.span, "there is no `?:` operator", remedy)
            }
            syn::Expr::Tuple(tuple) => {
                let range = tuple.paren_token.span.join().byte_range();
                Ok(Node { kind: Kind::Tuple(self.list(&tuple.elems)?), range })
            }
            syn::Expr::Cast(cast) => self.cast(cast),
            syn::Expr::Index(_) => {
                let remedy = "name the value itself, or a record's field: `tile.m`";
                self.refuse(expr.span(), "there is no indexing", remedy)
            }
            _ => self.refuse(
                expr.span(),
                "this part of Rust is not in the expression language",
                "use numbers, names, operators, calls, `if`, `match` and `let`",
            ),
        }
    }

    fn word(&self, ident: &syn::Ident) -> Node {
        Node { kind: Kind::Name(self.spelling(ident).to_owned()), range: ident.span().byte_range() }
    }

    fn literal(&self, literal: &syn::Lit) -> Result<Node> {
        let range = literal.span().byte_range();
        let suffix = literal.suffix();
        if !suffix.is_empty() {
            let bare = self.text[range.start..range.end - suffix.len()].trim_end_matches('_');
            let remedy = format!("write `{bare}`, or `{bare} * {suffix}` for a product");
            return Err(self.error(range, format!("a literal takes no suffix `{suffix}`"), remedy));
        }
        let kind = match literal {
            syn::Lit::Int(int) => int.base10_parse().ok().map(Kind::Int),
            syn::Lit::Float(float) => {
                float.base10_parse().ok().filter(|value: &f64| value.is_finite()).map(Kind::Float)
            }
            syn::Lit::Bool(truth) => Some(Kind::Bool(truth.value)),
            syn::Lit::Str(text) => Some(Kind::Text(text.value())),
            _ => {
                return Err(self.error(range, "unsupported literal", "write a number or a string"));
            }
        };
        match kind {
            Some(kind) => Ok(Node { kind, range }),
            None => Err(self.error(range, "this number is too large", "use a smaller one")),
        }
    }

    fn range(&self, range: &syn::ExprRange) -> Result<Node> {
        let (Some(start), Some(end)) = (&range.start, &range.end) else {
            return self.refuse(range.span(), "a range needs both ends", "write `0..8` or `1..=8`");
        };
        let inclusive = matches!(range.limits, syn::RangeLimits::Closed(_));
        let (start, end) = (self.node(start)?, self.node(end)?);
        let range = start.range.start..end.range.end;
        let kind = Kind::Range { start: self.boxed(start), end: self.boxed(end), inclusive };
        Ok(Node { kind, range })
    }

    fn field(&self, field: &syn::ExprField) -> Result<Node> {
        let syn::Member::Named(member) = &field.member else {
            return self.refuse(field.span(), "a field has a name, not a number", "write `tile.m`");
        };
        let base = self.node(&field.base)?;
        let range = base.range.start..member.span().byte_range().end;
        // Rust reads C's `1.f` and `1.e5` as fields of an integer.
        if let (Kind::Int(whole), rest) = (&base.kind, self.spelling(member))
            && rest != "name"
        {
            let remedy = format!("write `{whole}.0`, or `{whole}e-5` with an exponent");
            return Err(self.error(range, "a number needs a digit after its point", remedy));
        }
        Ok(Node { kind: Kind::Field(self.boxed(base), self.name(member)), range })
    }

    fn cast(&self, cast: &syn::ExprCast) -> Result<Node> {
        // The parser has put the one word after `as` in parentheses, which have that word's span.
        let dtype = cast.ty.span().byte_range();
        let name = Kind::Name(self.text[dtype.clone()].trim_start_matches("r#").to_owned());
        let value = self.node(&cast.expr)?;
        let range = value.range.start..dtype.end;
        let kind = Kind::Cast(self.boxed(value), self.boxed(Node { kind: name, range: dtype }));
        Ok(Node { kind, range })
    }

    fn unary(&self, unary: &syn::ExprUnary) -> Result<Node> {
        let build = match unary.op {
            syn::UnOp::Neg(_) => Kind::Negate,
            syn::UnOp::Not(_) => Kind::Not,
            _ => return self.refuse(unary.op.span(), "`*` has nothing on its left", "remove it"),
        };
        let operand = self.node(&unary.expr)?;
        let range = unary.op.span().byte_range().start..operand.range.end;
        Ok(Node { kind: build(self.boxed(operand)), range })
    }

    fn binary(&self, binary: &syn::ExprBinary) -> Result<Node> {
        use syn::BinOp as Syn;
        let op = match binary.op {
            Syn::Add(_) => BinaryOp::Add,
            Syn::Sub(_) => BinaryOp::Sub,
            Syn::Mul(_) => BinaryOp::Mul,
            Syn::Div(_) => BinaryOp::Div,
            Syn::Rem(_) => BinaryOp::Rem,
            Syn::BitAnd(_) => BinaryOp::BitAnd,
            Syn::BitOr(_) => BinaryOp::BitOr,
            Syn::BitXor(_) => BinaryOp::BitXor,
            Syn::Shl(_) => BinaryOp::Shl,
            Syn::Shr(_) => BinaryOp::Shr,
            Syn::And(_) => BinaryOp::And,
            Syn::Or(_) => BinaryOp::Or,
            Syn::Eq(_) => BinaryOp::Eq,
            Syn::Ne(_) => BinaryOp::Ne,
            Syn::Lt(_) => BinaryOp::Lt,
            Syn::Le(_) => BinaryOp::Le,
            Syn::Gt(_) => BinaryOp::Gt,
            Syn::Ge(_) => BinaryOp::Ge,
            _ => return self.refuse(binary.op.span(), "a value cannot change", "remove the `=`"),
        };
        let (left, right) = (self.node(&binary.left)?, self.node(&binary.right)?);
        let range = left.range.start..right.range.end;
        Ok(Node { kind: Kind::Binary(op, self.boxed(left), self.boxed(right)), range })
    }

    fn call(&self, call: &syn::ExprCall) -> Result<Node> {
        let syn::Expr::Path(path) = &*call.func else {
            return self.refuse(call.func.span(), "this is not a function", "multiply with `*`");
        };
        let function = self.path(path)?;
        let range =
            function.span().byte_range().start..call.paren_token.span.join().byte_range().end;
        if self.spelling(function) == "cpp" {
            return Ok(Node { kind: Kind::Cpp(cpp::parse(self, call, range.clone())?), range });
        }
        if self.spelling(function) == "format" {
            let (pieces, span) = cpp::string_argument(self, "format", call, range.clone())?;
            let argument = |piece| match piece {
                Piece::Literal(text) => Expr { kind: Kind::Text(text), span },
                Piece::Printed(expr) => expr,
            };
            let arguments = pieces.into_iter().map(argument).collect();
            return Ok(Node { kind: Kind::Call(self.name(function), arguments), range });
        }
        Ok(Node { kind: Kind::Call(self.name(function), self.list(&call.args)?), range })
    }

    fn method_call(&self, call: &syn::ExprMethodCall) -> Result<Node> {
        if let Some(types) = &call.turbofish {
            return self.refuse(types.span(), "a function takes no types", "remove them");
        }
        if self.spelling(&call.method) == "format" {
            let remedy = "write `format(\"Kernel<{dtype}>\")`";
            return self.refuse(call.method.span(), "`format` is no method", remedy);
        }
        let receiver = self.node(&call.receiver)?;
        let range = receiver.range.start..call.paren_token.span.join().byte_range().end;
        let mut arguments = vec![self.finish(receiver)];
        arguments.extend(self.list(&call.args)?);
        Ok(Node { kind: Kind::Call(self.name(&call.method), arguments), range })
    }

    fn if_else(&self, choice: &syn::ExprIf) -> Result<Node> {
        let Some((_, otherwise)) = &choice.else_branch else {
            return self.refuse(
                choice.if_token.span,
                "this `if` has no `else`",
                "add `else { … }`",
            );
        };
        let condition = self.boxed(self.node(&choice.cond)?);
        let then = self.boxed(self.block(&choice.then_branch)?);
        let (end, otherwise) = match &**otherwise {
            syn::Expr::Block(last) => {
                (last.block.brace_token.span.close().byte_range().end, self.block(&last.block)?)
            }
            chained => self.node(chained).map(|node| (node.range.end, node))?,
        };
        let range = choice.if_token.span.byte_range().start..end;
        Ok(Node { kind: Kind::If(condition, then, self.boxed(otherwise)), range })
    }

    fn match_arms(&self, selection: &syn::ExprMatch) -> Result<Node> {
        let subject = self.boxed(self.node(&selection.expr)?);
        let mut arms = Vec::new();
        for arm in &selection.arms {
            let alternatives = self.patterns(&arm.pat)?;
            let span = (self.locate)(arm.pat.span().byte_range());
            arms.push(Arm { alternatives, body: self.finish(self.node(&arm.body)?), span });
        }
        let start = selection.match_token.span.byte_range().start;
        let range = start..selection.brace_token.span.join().byte_range().end;
        Ok(Node { kind: Kind::Match(subject, arms), range })
    }

    fn patterns(&self, pattern: &syn::Pat) -> Result<Vec<Pattern>> {
        let single = match pattern {
            syn::Pat::Or(or) => {
                let cases = or.cases.iter().map(|case| self.patterns(case));
                return Ok(cases.collect::<Result<Vec<_>>>()?.concat());
            }
            syn::Pat::Paren(paren) => return self.patterns(&paren.pat),
            syn::Pat::Wild(_) => Pattern::Any,
            syn::Pat::Lit(literal) => Pattern::Equal(self.finish(self.literal(&literal.lit)?)),
            syn::Pat::Ident(name) => Pattern::Equal(self.finish(self.word(self.plain(name)?))),
            syn::Pat::Range(range) => {
                let excluded = i128::from(matches!(range.limits, syn::RangeLimits::HalfOpen(_)));
                let low = range.start.as_deref().map_or(Ok(i64::MIN), |low| self.bound(low, 0))?;
                let high =
                    range.end.as_deref().map_or(Ok(i64::MAX), |high| self.bound(high, excluded))?;
                Pattern::Between(low, high)
            }
            _ => {
                let remedy = "match a value, a range, `a | b` or `_`; put an `if` inside the arm";
                return self.refuse(pattern.span(), "unsupported pattern", remedy);
            }
        };
        Ok(vec![single])
    }

    fn bound(&self, bound: &syn::Expr, less: i128) -> Result<i64> {
        let node = self.node(bound)?;
        let value = match node.kind {
            Kind::Int(value) => i64::try_from(value.saturating_sub(less)).ok(),
            _ => None,
        };
        let message = "a range pattern takes 64-bit integer literals";
        value.ok_or_else(|| self.error(node.range, message, "write `1..=8`, or compare in an `if`"))
    }
}
