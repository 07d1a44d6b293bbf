//! The parts of a family's bindings that no signature can express. A new family should need none.

#[derive(Clone, Debug, Default)]
pub struct Handwritten {
    /// The Python module includes each of these files once, after its own runtime.
    pub python_modules: Vec<&'static str>,
    pub python_function: Option<PythonFunction>,
    pub rust_options: Vec<RustOptions>,
    pub rust_function: Option<RustFunction>,
}

/// A Python function that replaces the generated one.
#[derive(Clone, Copy, Debug)]
pub struct PythonFunction {
    /// This subclass of `_Function`, from `python_modules`, makes the calls.
    pub class: &'static str,
    /// In this definition `$name` is the function's name, `$doc` its documentation, and `$entry` the
    /// object of `class`.
    pub text: &'static str,
}

/// One Rust argument, usually a builder, that stands for several arguments of the C function.
#[derive(Clone, Debug)]
pub struct RustOptions {
    pub name: &'static str,
    /// `S` is the stream's type here.
    pub rust_type: &'static str,
    /// The names of the arguments that it stands for. They may include `workspace`.
    pub replaces: &'static [&'static str],
    /// This expression gives the values of `replaces`, as a tuple if there are several.
    pub unpack: &'static str,
}

/// A Rust function that replaces the generated one.
#[derive(Clone, Debug)]
pub struct RustFunction {
    /// All that comes between the name and the body. `$bound` is the trait of the declared dtypes.
    pub signature: &'static str,
    /// The body may name the C functions `_entry`, `_size`, `_outputs` and `_last_error`.
    pub body: &'static str,
}
