//! Gives a symbol a name that is the same in every unit, and on the host and the device.

use cpp_demangle::{DemangleOptions, Symbol};

/// Demangles `symbol`, and drops the scope that nvcc adds to make a name private to its file.
pub fn demangled_name(symbol: &str) -> String {
    demangle(symbol, &DemangleOptions::new())
}

/// Names a kernel by its scope and its template arguments. The host's compiler and the device's may
/// spell the parameters differently, and a lambda, so a kernel that has one goes by `template_of`.
pub fn kernel_name(symbol: &str) -> String {
    // Under `-rdc`, nvcc puts a static kernel's file before its mangled name.
    let in_file =
        symbol.strip_prefix("__nv_static_").and_then(|rest| Some(&rest[rest.find("__Z")? + 1..]));
    let name =
        demangle(in_file.unwrap_or(symbol), &DemangleOptions::new().no_params().no_return_type());
    if name.contains("{lambda") || name.contains("__nv_dl_") || name.contains("__nv_hdl_") {
        return template_of(&name).to_owned();
    }
    name
}

pub fn template_of(name: &str) -> &str {
    name.split('<').next().unwrap_or_default()
}

fn demangle(symbol: &str, options: &DemangleOptions) -> String {
    let parsed = Symbol::new(symbol).ok().filter(|_| symbol.starts_with("_Z"));
    let demangled = parsed.and_then(|it| it.demangle_with_options(options).ok());
    let mut name = demangled.unwrap_or(symbol.to_owned());
    while let Some(start) = name.find("_INTERNAL_")
        && let Some(length) = name[start..].find("::")
    {
        name.replace_range(start..start + length + "::".len(), "");
    }
    name
}
