//! Writes the C++ through which an entry point hands a call to its family's launcher.

use kernsmith_plan::{Arg, Dispatch, Key, KeyKind, Param, Steps};

/// Spells the fields of a `Call`, in the order of `args`. A tensor carries its name, for messages.
pub fn call_fields(args: &[Arg]) -> String {
    let field = |Arg { name, .. }: &Arg| format!("{{\"{name}\", {name}}}");
    let fields = args.iter().map(|arg| if arg.is_tensor() { field(arg) } else { arg.name.clone() });
    fields.collect::<Vec<_>>().join(", ")
}

/// Describes a launcher that has one instance for each request. Its header declares `Call`,
/// `Detail`, `check_call`, `outputs`, `workspace` and `launch`, as `scan/launch.h` does.
pub struct Launcher {
    pub header: &'static str,
    pub namespace: &'static str,
    /// Each pair is the name of a dtype that chooses a route, and the tensor that has that dtype.
    pub dtype_keys: &'static [(&'static str, &'static str)],
    /// These statements become `Dispatch::sizes`.
    pub sizes: &'static [&'static str],
}

impl Launcher {
    pub fn dispatch(&self, params: &[Param], args: &[Arg]) -> Dispatch {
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
