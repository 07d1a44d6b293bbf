//! Describes how each param and argument goes from a Python signature to the runtime.

use kernsmith_plan::{Accepts, Arg, ArgKind, Element, Entry, Output, Param, ParamKind, names};
use kernsmith_spec::dtype::Dtype;

use super::code;

pub struct Argument {
    /// The function has these parameters for the argument, each with its annotation and any
    /// default.
    pub parameters: Vec<String>,
    pub is_keyword_only: bool,
    /// This expression makes the runtime's `_Parameter`.
    pub converter: String,
    /// A buffer's documentation shows this, such as `x: mut dtype[rows * cols]`.
    pub declared: Option<String>,
}

impl Argument {
    fn positional(name: &str, annotation: &str, converter: String) -> Argument {
        let parameters = vec![format!("{name}: {annotation}")];
        Argument { parameters, is_keyword_only: false, converter, declared: None }
    }

    /// The function has no parameter for the argument.
    pub fn implied(converter: String) -> Argument {
        Argument { parameters: Vec::new(), is_keyword_only: false, converter, declared: None }
    }

    fn keyword(name: &str, annotation: &str, converter: String) -> Argument {
        Argument::positional(name, annotation, converter).defaulting_to_none()
    }

    pub fn defaulting_to_none(self) -> Argument {
        let parameters = vec![format!("{} | None = None", self.parameters[0])];
        Argument { parameters, is_keyword_only: true, ..self }
    }

    /// Makes one argument out of several keywords, each with a name, an annotation and a default.
    fn composite(converter: String, keywords: &[[&str; 3]]) -> Argument {
        let parameter = |[name, kind, default]: &[&str; 3]| format!("{name}: {kind} = {default}");
        Argument {
            parameters: keywords.iter().map(parameter).collect(),
            is_keyword_only: true,
            converter,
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
pub fn param(entry: &Entry, Param { name, kind, words }: &Param, inferred: bool) -> Argument {
    match kind {
        ParamKind::Int => by_value(name, Dtype::I64, false),
        ParamKind::Bool => by_value(name, Dtype::Bool, false),
        ParamKind::Name(_) => {
            let line = |word: &String| format!("            {word:?}: {},\n", names::code(word));
            let known: String = words.iter().map(line).collect();
            let converter = |rest: &str| format!("_Choice({name:?}, {{\n{known}        }}{rest})");
            let Some(default) = entry.signature.param_defaults.iter().find(|it| it.param == name)
            else {
                return Argument::positional(name, "_py.str", converter(""));
            };
            let special = |(dtype, word): &(Dtype, &str)| format!(", {}: {word:?}", code(*dtype));
            let special: String = default.by_dtype.iter().map(special).collect();
            let defaults = format!(", defaults={{0: {:?}{special}}}", default.word);
            Argument::keyword(name, "_py.str", converter(&defaults))
        }
        ParamKind::Dtype { declared, .. } => {
            let packed = truth(declared.iter().any(|dtype| dtype.bits() < 8));
            let converter = format!(
                "_DtypeChoice({name:?}, inferred={}, may_be_packed={packed})",
                truth(inferred)
            );
            let argument = Argument::positional(name, "_Dtype", converter);
            if inferred { argument.defaulting_to_none() } else { argument }
        }
    }
}

/// `name` is the argument's name in this function.
pub fn argument(entry: &Entry, arg: &Arg, name: &str) -> Argument {
    let tensor = |class: &str| format!("{class}({name:?})");
    let with = |class: &str, options: &str| format!("{class}({name:?}{options})");
    match &arg.kind {
        ArgKind::Value(dtype) => {
            let mut argument = by_value(name, *dtype, !entry.signature.takes_tensors());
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
            Argument::positional(name, "_Operand", with("_Scalar", &dtype_option(element)))
        }
        ArgKind::Struct { mutable, .. } => {
            let options = format!(", is_mutable={}", truth(*mutable));
            Argument::positional(name, "_Bytes", with("_Struct", &options))
        }
        ArgKind::Buffer { element, mutable, length, shape } => {
            let access = if arg.is_output() {
                "out"
            } else if *mutable {
                "mut"
            } else {
                "read"
            };
            let mut options = format!(", {access:?}{}", dtype_option(element));
            options.extend(shape.iter().map(|shape| format!(", rank={}", shape.rank)));
            let is_this =
                |index: usize| entry.signature.args[index - entry.params.len()].name == arg.name;
            let gives_extents = entry.signature.given_extents.iter().any(|it| is_this(it.buffer));
            options.extend(gives_extents.then_some(", gives_extents=True"));
            let converter = with("_Buffer", &options);
            let argument = match () {
                _ if arg.is_output() => Argument::keyword(name, "_Tensor", converter),
                _ if gives_extents => Argument::positional(name, "_Tensor", converter),
                _ => Argument::positional(name, "_Tensor | None", converter),
            };
            let prefix = if *mutable { format!("{access} ") } else { String::new() };
            let declared = format!("{name}: {prefix}{}[{length}]", shown(entry, element));
            Argument { declared: Some(declared), ..argument }
        }
        ArgKind::Input { accepts, is_optional } => {
            let (annotation, accepts) = match accepts {
                Accepts::Tensor | Accepts::TensorOfOtherDtype => ("_Tensor", "tensor"),
                Accepts::TensorOrPacked => ("_Tensor", "packed"),
                Accepts::HostScalar => ("_Operand", "scalar"),
                Accepts::TensorOrHostScalar => ("_Operand", "either"),
            };
            let mut options = format!(", {accepts:?}");
            options.extend(is_optional.then_some(", optional=True"));
            options.extend((name != arg.name).then(|| format!(", c_name={:?}", arg.name)));
            let make = if *is_optional { Argument::keyword } else { Argument::positional };
            make(name, annotation, with("_Input", &options))
        }
        ArgKind::Output(Output::Optional) => {
            Argument::keyword(name, "_Tensor | _py.bool", with("_Output", ", optional=True"))
        }
        ArgKind::Output(Output::Flag) => Argument::keyword(
            name,
            "_Tensor | _py.bool",
            with("_Output", ", optional=True, fill=0"),
        ),
        ArgKind::Output(Output::MaybePacked) => {
            Argument::keyword(name, "_Tensor", with("_Output", ", takes_packed=True"))
        }
        ArgKind::Output(_) => Argument::keyword(name, "_Tensor", tensor("_Output")),
        ArgKind::Axes => Argument {
            is_keyword_only: false,
            ..Argument::keyword(name, "_py.int | _typing.Sequence[_py.int]", tensor("_Axes"))
        },
        ArgKind::Flags(flags) => {
            let keywords: Vec<_> = flags.iter().map(|flag| [*flag, "_py.bool", "False"]).collect();
            let names: String = flags.iter().map(|flag| format!(", {flag:?}")).collect();
            Argument::composite(with("_Flags", &names), &keywords)
        }
        ArgKind::Fields(fields) => {
            Argument::composite(tensor(fields.python_class), fields.keywords)
        }
    }
}

pub fn truth(value: bool) -> &'static str {
    if value { "True" } else { "False" }
}

/// A trace may leave an integer open if it `may_be_size`.
fn by_value(name: &str, dtype: Dtype, may_be_size: bool) -> Argument {
    let annotation = match dtype {
        Dtype::Bool => "_py.bool",
        _ if dtype.is_float() => "_py.float",
        _ => "_py.int",
    };
    let option = if may_be_size && dtype.is_integer() { ", is_size=True" } else { "" };
    Argument::positional(name, annotation, format!("_Value({name:?}, {}{option})", code(dtype)))
}

fn dtype_option(element: &Element) -> String {
    match element {
        Element::Fixed(dtype) => format!(", dtype={}", code(*dtype)),
        Element::Param(index) => format!(", source={index}"),
        Element::Varying { .. } => String::new(),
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
