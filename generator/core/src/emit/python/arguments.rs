//! Describes how each param and argument goes from a Python signature to the runtime.

use kernsmith_plan::{Accepts, Arg, ArgKind, Element, Entry, Output, Param, ParamKind, names};
use kernsmith_spec::dtype::Dtype;

use super::{code, tuple};

pub struct Argument {
    /// The function has these parameters for the argument, each with its annotation and any
    /// default.
    pub parameters: Vec<String>,
    pub is_keyword_only: bool,
    /// The function passes this expression to the runtime.
    pub given: String,
    /// This object of the runtime converts the value.
    pub converter: String,
    /// A buffer's documentation shows this, such as `mut dtype[rows * cols]`.
    pub declared: Option<String>,
}

impl Argument {
    fn positional(name: &str, annotation: &str, converter: String) -> Argument {
        let (parameters, given) = (vec![format!("{name}: {annotation}")], name.into());
        Argument { parameters, is_keyword_only: false, given, converter, declared: None }
    }

    fn keyword(name: &str, annotation: &str, converter: String) -> Argument {
        Argument::positional(name, annotation, converter).defaulting_to_none()
    }

    pub fn defaulting_to_none(self) -> Argument {
        let parameters = vec![format!("{} | None = None", self.parameters[0])];
        Argument { parameters, is_keyword_only: true, ..self }
    }

    /// Makes one argument out of several keywords, each with a name, an annotation and a default.
    /// The runtime gets their values as a tuple.
    fn composite(name: &str, class: &str, keywords: &[[&str; 3]]) -> Argument {
        let parameter = |[name, kind, default]: &[&str; 3]| format!("{name}: {kind} = {default}");
        Argument {
            parameters: keywords.iter().map(parameter).collect(),
            is_keyword_only: true,
            given: tuple(keywords.iter().map(|[name, ..]| name.to_string())),
            converter: format!("{class}({name:?})"),
            declared: None,
        }
    }
}

/// Gives the positional parameters, and those that are only keywords.
pub fn parameters<'a>(all: impl Iterator<Item = &'a Argument>) -> (Vec<String>, Vec<String>) {
    let (mut positional, mut keywords) = (Vec::new(), Vec::new());
    for argument in all {
        let list = if argument.is_keyword_only { &mut keywords } else { &mut positional };
        list.extend(argument.parameters.iter().cloned());
    }
    (positional, keywords)
}

/// A dtype is `inferred` if a buffer shows it.
pub fn param(Param { name, kind, words }: &Param, inferred: bool) -> Argument {
    match kind {
        ParamKind::Int => by_value(name, Dtype::I64),
        ParamKind::Bool => by_value(name, Dtype::Bool),
        ParamKind::Name(_) => {
            let entry = |word: &String| format!("            {word:?}: {},\n", names::code(word));
            let known: String = words.iter().map(entry).collect();
            Argument::positional(
                name,
                "_py.str",
                format!("_Choice({name:?}, {{\n{known}        }})"),
            )
        }
        ParamKind::Dtype { .. } => {
            let inferred = truth(inferred);
            let converter = format!("_DtypeChoice({name:?}, _SPELLINGS, inferred={inferred})");
            Argument::positional(name, "_Dtype", converter)
        }
    }
}

/// `name` is the argument's name in this function.
pub fn argument(entry: &Entry, arg: &Arg, name: &str) -> Argument {
    let tensor = |class: &str| format!("{class}({name:?})");
    let optional = |class: &str| format!("{class}({name:?}, optional=True)");
    match &arg.kind {
        ArgKind::Value(dtype) => {
            let mut argument = by_value(name, *dtype);
            if let Some(default) = arg.default {
                // A bare `True` among the positional arguments would say nothing to a reader.
                argument.is_keyword_only = *dtype == Dtype::Bool;
                argument.parameters[0] += &match dtype {
                    Dtype::Bool => format!(" = {}", truth(default != 0)),
                    _ => format!(" = {default}"),
                };
            }
            argument
        }
        ArgKind::Scalar(element) => {
            Argument::positional(name, "_Operand", by_pointer("_Scalar", name, element))
        }
        ArgKind::Struct { mutable: true, .. } => {
            Argument::positional(name, "_Bytes", tensor("_MutableStruct"))
        }
        ArgKind::Struct { .. } => Argument::positional(name, "_Bytes", tensor("_Struct")),
        ArgKind::Buffer { element, mutable, length } => {
            let (prefix, class) =
                if *mutable { ("mut ", "_MutableBuffer") } else { ("", "_Buffer") };
            Argument {
                declared: Some(format!("{prefix}{}[{length}]", shown(entry, element))),
                ..Argument::positional(name, "_Tensor | None", by_pointer(class, name, element))
            }
        }
        ArgKind::Input { accepts, is_optional } => {
            let (annotation, class) = match accepts {
                Accepts::Tensor => ("_Tensor", "_Input"),
                Accepts::TensorOrPacked => ("_Tensor", "_PackedInput"),
                Accepts::HostScalar | Accepts::TensorOrHostScalar => ("_Operand", "_InputOrScalar"),
            };
            match is_optional {
                true => Argument::keyword(name, annotation, optional(class)),
                false => Argument::positional(name, annotation, tensor(class)),
            }
        }
        ArgKind::Output(Output::Optional) => {
            Argument::keyword(name, "_Tensor | _py.bool", optional("_Output"))
        }
        ArgKind::Output(Output::MaybePacked) => {
            Argument::keyword(name, "_Tensor", tensor("_PackedOutput"))
        }
        ArgKind::Output(_) => Argument::keyword(name, "_Tensor", tensor("_Output")),
        ArgKind::Axes => Argument {
            is_keyword_only: false,
            ..Argument::keyword(name, "_py.int | _typing.Sequence[_py.int]", tensor("_Axes"))
        },
        ArgKind::Flags(flags) => {
            let keywords: Vec<_> = flags.iter().map(|flag| [*flag, "_py.bool", "False"]).collect();
            Argument::composite(name, "_Flags", &keywords)
        }
        ArgKind::Fields(fields) => Argument::composite(name, fields.python_class, fields.keywords),
    }
}

pub fn truth(value: bool) -> &'static str {
    if value { "True" } else { "False" }
}

fn by_value(name: &str, dtype: Dtype) -> Argument {
    let annotation = match dtype {
        Dtype::Bool => "_py.bool",
        _ if dtype.is_float() => "_py.float",
        _ => "_py.int",
    };
    Argument::positional(name, annotation, format!("_Value({name:?}, {})", code(dtype)))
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
