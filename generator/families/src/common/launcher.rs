//! Writes the C++ through which an entry point hands a call to its family's launcher.

use std::sync::Arc;

use kernsmith_plan::lowering::{Instantiation, Interface, LoweredRow, Lowering, ONE_INSTANCE};
use kernsmith_plan::rows::Row;
use kernsmith_plan::{
    Arg, Computation, Dispatch, Key, KeyKind, KeyValue, Param, Problem, Signature, Steps,
};
use kernsmith_spec::Kernel;
use kernsmith_spec::diagnostic::Diagnostics;

/// Spells the fields of a `Call`, in the order of `args`. A tensor carries its name, for messages.
pub fn call_fields(args: &[Arg]) -> String {
    let field = |Arg { name, .. }: &Arg| format!("{{\"{name}\", {name}}}");
    let fields = args.iter().map(|arg| if arg.is_tensor() { field(arg) } else { arg.name.clone() });
    fields.collect::<Vec<_>>().join(", ")
}

/// Declares a param whose values are these names, and lets the library's messages spell them.
pub fn named_param(
    lowering: &mut Lowering,
    kernel: &Kernel,
    param: &str,
    names: &[&'static str],
    diagnostics: &mut Diagnostics,
) -> Param {
    for name in names {
        diagnostics.take(lowering.label(name, kernel.name.span));
    }
    lowering.param(param, names.iter().copied())
}

/// Lowers a row that has the same instance on all its architectures.
pub fn lowered_row<'r>(
    row: &'r Row,
    keys: Vec<KeyValue>,
    instantiation: Instantiation,
    detail: String,
    computation: impl Computation,
) -> LoweredRow<'r> {
    LoweredRow {
        computation: Some(Arc::new(computation)),
        ..LoweredRow::new(row, row.archs.clone(), keys, instantiation, detail)
    }
}

/// Describes a launcher that has one instance for each request. Its header declares `Call`,
/// `Detail`, `check_call`, `outputs`, `workspace` and `launch`, as `scan/launch.h` does.
pub struct Launcher {
    pub header: &'static str,
    /// This header defines what `header` declares.
    pub definitions: &'static str,
    pub namespace: &'static str,
    /// Each pair is the name of a dtype that chooses a route, and the tensor that has that dtype.
    pub dtype_keys: &'static [(&'static str, &'static str)],
    /// These statements become `Dispatch::sizes`.
    pub sizes: &'static [&'static str],
}

impl Launcher {
    pub fn interface(
        &self,
        doc: Vec<String>,
        params: Vec<Param>,
        signature: Signature,
        problems: Vec<Problem>,
    ) -> Interface {
        Interface {
            doc,
            dispatch: self.dispatch(&params, &signature.args),
            params,
            signature,
            helpers: vec![self.definitions],
            companions: Vec::new(),
            tunable: Err(ONE_INSTANCE),
            problems,
        }
    }

    fn dispatch(&self, params: &[Param], args: &[Arg]) -> Dispatch {
        let namespace = self.namespace;
        let named = params.iter().map(|it| (&*it.name, KeyKind::Name, it.name.clone()));
        let dtypes = self.dtype_keys.iter();
        let dtypes =
            dtypes.map(|(name, tensor)| (*name, KeyKind::Dtype, format!("{tensor}->dtype")));
        let (keys, values): (Vec<Key>, Vec<String>) = named
            .chain(dtypes)
            .map(|(name, kind, value)| (Key { name: name.into(), kind }, value))
            .unzip();
        let steps = Steps::Delegated {
            tables: None,
            call: format!("const {namespace}::Call call = {{{}}};", call_fields(args)),
            setup: vec![
                format!("KS_TRY({namespace}::check_call(call));"),
                format!("const std::int64_t keys[] = {{{}}};", values.join(", ")),
            ],
            launch: format!(
                "{namespace}::launch(call, choice, detail, {{workspace, workspace_bytes}}, stream)"
            ),
            workspace: format!("{namespace}::workspace(call, choice, detail, workspace_bytes)"),
            outputs: format!("{namespace}::outputs(call, ks_query)"),
            force: None,
        };
        Dispatch {
            header: self.header,
            keys,
            speed_keys: 0,
            detail_type: format!("{namespace}::Detail"),
            sizes: self.sizes.iter().map(|statement| statement.to_string()).collect(),
            steps,
            compilation: None,
            stages: None,
        }
    }
}
