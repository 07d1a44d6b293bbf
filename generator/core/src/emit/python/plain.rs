//! The Python function of a user's template.

use kernsmith_plan::{Element, Entry, Param, ParamKind, PlainArg, PlainKind, Plan, Signature};
use kernsmith_spec::dtype::Dtype;

use super::{code, tuple};

pub struct Function<'a> {
    pub params: Vec<Argument<'a>>,
    pub args: Vec<Argument<'a>>,
}

pub struct Argument<'a> {
    pub name: &'a str,
    pub annotation: &'static str,
    /// The object of the runtime that describes it.
    pub converter: String,
    /// A dtype that a buffer shows.
    pub inferred: bool,
    /// `mut dtype[rows * cols]`, for a buffer.
    pub declared: Option<String>,
}

impl<'a> Function<'a> {
    pub fn new(plan: &Plan, entry: &'a Entry) -> Self {
        let args: &[PlainArg] = match &entry.signature {
            Signature::Plain(plain) => &plain.args,
            _ => &[],
        };
        let inferred = |index: usize| {
            args.iter().any(|arg| {
                matches!(&arg.kind, PlainKind::Buffer { element, .. } if *element == Element::Param(index))
            })
        };
        let params = entry.params.iter().enumerate();
        Function {
            params: params.map(|(index, each)| param(plan, each, inferred(index))).collect(),
            args: args.iter().map(|arg| argument(entry, arg)).collect(),
        }
    }

    pub fn all(&self) -> impl Iterator<Item = &Argument<'a>> {
        self.params.iter().chain(&self.args)
    }

    pub fn has_buffers(&self) -> bool {
        self.args.iter().any(|arg| arg.declared.is_some())
    }

    /// A tuple of every param and argument.
    pub fn given(&self, with_buffers: bool) -> String {
        let is_given = |each: &Argument| with_buffers || each.declared.is_none();
        tuple(self.all().map(|each| if is_given(each) { each.name } else { "None" }.into()))
    }
}

fn param<'a>(plan: &Plan, param: &'a Param, inferred: bool) -> Argument<'a> {
    let name = &param.name;
    let (annotation, converter) = match &param.kind {
        ParamKind::Int => by_value(name, Dtype::I64),
        ParamKind::Bool => by_value(name, Dtype::Bool),
        ParamKind::Name(index) => {
            ("_py.str", format!("_Choice({name:?}, _CHOICES_{})", plan.enums[*index].name))
        }
        ParamKind::Dtype { .. } => {
            let inferred = if inferred { "True" } else { "False" };
            ("_Dtype", format!("_DtypeChoice({name:?}, _SPELLINGS, inferred={inferred})"))
        }
    };
    Argument { name, annotation, converter, inferred, declared: None }
}

fn argument<'a>(entry: &Entry, arg: &'a PlainArg) -> Argument<'a> {
    let name = &arg.name;
    let mut declared = None;
    let (annotation, converter) = match &arg.kind {
        PlainKind::Value(dtype) => by_value(name, *dtype),
        PlainKind::Scalar(element) => ("_Operand", by_pointer("_Scalar", name, element)),
        PlainKind::Struct { .. } => ("_Bytes", format!("_Struct({name:?})")),
        PlainKind::Buffer { element, mutable, length } => {
            let (prefix, class) =
                if *mutable { ("mut ", "_MutableBuffer") } else { ("", "_Buffer") };
            declared = Some(format!("{prefix}{}[{length}]", shown(entry, element)));
            ("_Tensor | None", by_pointer(class, name, element))
        }
    };
    Argument { name, annotation, converter, inferred: false, declared }
}

fn by_value(name: &str, dtype: Dtype) -> (&'static str, String) {
    let annotation = match dtype {
        Dtype::Bool => "_py.bool",
        _ if dtype.is_float() => "_py.float",
        _ => "_py.int",
    };
    (annotation, format!("_Value({name:?}, {})", code(dtype)))
}

fn by_pointer(class: &str, name: &str, element: &Element) -> String {
    match element {
        Element::Fixed(dtype) => format!("{class}({name:?}, dtype={})", code(*dtype)),
        Element::Param(index) => format!("{class}({name:?}, param={index})"),
        Element::Varying { .. } => format!("{class}({name:?})"),
    }
}

fn shown(entry: &Entry, element: &Element) -> String {
    match element {
        Element::Fixed(dtype) => dtype.name().into(),
        Element::Param(index) => entry.params[*index].name.clone(),
        Element::Varying { declared, .. } => {
            let names: Vec<&str> = declared.iter().map(|dtype| dtype.name()).collect();
            format!("({})", names.join(" or "))
        }
    }
}
