//! Describes one Rust function, in the form that the template renders.

use super::RUNTIME;
use super::arguments::Argument;

pub const VOID: &str = "*mut ::core::ffi::c_void";

pub struct Function {
    pub doc: Vec<String>,
    pub is_unsafe: bool,
    pub name: String,
    /// This is all that comes between the name and the body.
    pub signature: String,
    pub imports: Vec<Import>,
    pub body: String,
}

/// Describes a C function of the library, which gives a status.
pub struct Import {
    pub name: &'static str,
    pub symbol: String,
    pub parameters: Vec<String>,
}

impl Import {
    /// The C function takes `arguments`, and then the parameters in `last`.
    pub fn new(name: &'static str, symbol: &str, arguments: &[Argument], last: &[&str]) -> Import {
        let declared = arguments.iter().map(|it| format!("{}: {}", it.name, it.c_type));
        let parameters = declared.chain(last.iter().map(|it| it.replace("VOID", VOID))).collect();
        Import { name, symbol: symbol.into(), parameters }
    }
}

impl Function {
    pub fn prepare(library: &str) -> Function {
        Function {
            doc: vec![
                "Loads every kernel on the stream's device, so that no later call has to.".into(),
            ],
            is_unsafe: false,
            name: "prepare".into(),
            signature: signature(&[], &[any_stream()], "()"),
            imports: vec![Import::new("_entry", &format!("{library}_prepare"), &[], &[])],
            body: "stream.bind()?;\n\
                   // SAFETY: neither function takes arguments, and both belong to one library.\n\
                   unsafe { _abi::check(_entry(), _last_error) }"
                .into(),
        }
    }
}

pub fn any_stream() -> String {
    format!("stream: &impl {RUNTIME}::Stream")
}

/// The function gives a `Result` of `success`.
pub fn signature(generics: &[String], parameters: &[String], success: &str) -> String {
    let generics =
        if generics.is_empty() { String::new() } else { format!("<{}>", generics.join(", ")) };
    let parameters: String = parameters.iter().map(|it| format!("    {it},\n")).collect();
    format!("{generics}(\n{parameters}) -> ::core::result::Result<{success}, {RUNTIME}::Error>")
}

/// Returns the values that a call passes for `arguments`, each followed by a comma.
pub fn passed(arguments: &[Argument]) -> String {
    arguments.iter().map(|argument| format!("{}, ", argument.passed)).collect()
}
