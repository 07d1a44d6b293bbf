//! Renders the Rust functions of a kernel that takes plain buffers and scalars, as users' templates
//! do.

use kernsmith_plan::{ArgKind, Entry, Plan};

use super::RUNTIME;
use super::arguments::{self, Argument};
use super::bounds::Bound;
use super::function::{Function, Import, VOID, any_stream, passed, signature};

const STRUCT_SAFETY: [&str; 2] = [
    "A struct must have the layout of its C++ type; only its size is checked. Memory that it points",
    "to must stay valid, and free of other use, until the stream has finished the work.",
];

struct Kernel<'a> {
    entry: &'a Entry,
    generics: Vec<String>,
}

pub fn functions(plan: &Plan, entry: &Entry, bounds: &[Bound<'_>]) -> Vec<Function> {
    let generics = bounds.iter().map(|it| format!("{}: self::{}", it.generic, it.name)).collect();
    let (kernel, function) = (Kernel { entry, generics }, &entry.function);
    let arguments = arguments::of(plan, entry, &[]);
    if let Some(symbol) = &entry.other_symbols.driver_function {
        let note =
            "Gives the address of the instance for the stream's device, and launches nothing.";
        let address_doc = [&entry.doc[..], &[String::new(), note.into()]].concat();
        let driver_doc = format!(
            "The `CUfunction` of [`{function}()`] in the stream's context, for `cuLaunchKernel`."
        );
        let driver_name = format!("{}_function", entry.kernel);
        let address_type = "*const ::core::ffi::c_void";
        return vec![
            kernel.finder(function.clone(), address_doc, &entry.symbol, &arguments, address_type),
            kernel.finder(driver_name, vec![driver_doc], symbol, &arguments, VOID),
        ];
    }
    let launcher =
        kernel.launcher(&arguments::with_given_extents(entry, arguments::of(plan, entry, &[])));
    [launcher]
        .into_iter()
        .chain(entry.signature.has_workspace.then(|| kernel.sizer(arguments)))
        .collect()
}

impl Kernel<'_> {
    fn signature(&self, arguments: &[Argument], last: Option<String>, success: &str) -> String {
        let declared = arguments.iter().filter_map(Argument::parameter);
        let parameters: Vec<String> =
            [any_stream()].into_iter().chain(declared).chain(last).collect();
        signature(&self.generics, &parameters, success)
    }

    fn finder(
        &self,
        name: String,
        doc: Vec<String>,
        symbol: &str,
        params: &[Argument],
        pointer: &str,
    ) -> Function {
        Function {
            doc,
            is_unsafe: false,
            name,
            signature: self.signature(params, None, pointer),
            imports: vec![Import::new(
                "_entry",
                symbol,
                params,
                &[&format!("_found: &mut {pointer}")],
            )],
            body: format!(
                "stream.bind()?;\n\
                 let mut _found: {pointer} = ::core::ptr::null_mut();\n\
                 // SAFETY: the library checks the params, and writes only `_found`.\n\
                 unsafe {{ _abi::check(_entry({}&mut _found), _last_error) }}.map(|()| _found)",
                passed(params)
            ),
        }
    }

    fn launcher(&self, arguments: &[Argument]) -> Function {
        let Entry { kernel, function, signature, .. } = self.entry;
        let length = |it: &Argument| Some(format!("- `{}`: `{}`", it.name, it.declared.as_ref()?));
        let mut lengths: Vec<String> = arguments.iter().filter_map(length).collect();
        let (mut workspace, mut parameter) = (NO_WORKSPACE, None);
        if signature.has_workspace {
            lengths.push(format!("- `workspace`: what [`{kernel}_workspace()`] gives"));
            parameter = Some(format!("workspace: &mut impl {RUNTIME}::BufferMut<Element = u8>"));
            workspace = "let workspace = _abi::write(\"workspace\", stream, workspace)?;\n\
                         let (_workspace, mut _bytes) = (workspace.pointer(), workspace.count());";
        }
        let mut doc = self.entry.doc.clone();
        if !lengths.is_empty() {
            let heading = "A shorter buffer, or a view of another shape, is an error, and nothing is launched:";
            doc.extend(["", heading, ""].map(String::from).into_iter().chain(lengths));
        }
        doc.extend(self.safety(&[
            "For these arguments the C++ must be free of undefined behaviour, stay within each buffer, and",
            "write only to those that are `&mut`.",
        ]));
        let signature = self.signature(arguments, parameter, "()");
        self.checked_call(function.clone(), doc, signature, arguments, workspace, true)
    }

    fn sizer(&self, mut arguments: Vec<Argument>) -> Function {
        let Entry { kernel, function, .. } = self.entry;
        arguments.iter_mut().filter(|it| it.declared.is_some()).for_each(Argument::leave_out);
        let mut doc = vec![format!(
            "The bytes of `workspace` that [`{function}()`] needs for these arguments, on the stream's device."
        )];
        doc.extend(self.safety(&[&format!(
            "It may run the kernel's host code, so the arguments must be ones that [`{function}()`] allows."
        )]));
        let signature = self.signature(&arguments, None, "usize");
        self.checked_call(
            format!("{kernel}_workspace"),
            doc,
            signature,
            &arguments,
            NO_WORKSPACE,
            false,
        )
    }

    fn safety(&self, duties: &[&str]) -> Vec<String> {
        let signature = &self.entry.signature;
        let has_structs = signature.args.iter().any(|it| matches!(it.kind, ArgKind::Struct { .. }));
        let lines =
            [&["", "# Safety", ""][..], duties, if has_structs { &STRUCT_SAFETY } else { &[] }];
        lines.concat().into_iter().filter(|_| !signature.is_safe).map(String::from).collect()
    }

    /// Calls the function that `Symbols::checked` describes.
    fn checked_call(
        &self,
        name: String,
        doc: Vec<String>,
        signature: String,
        arguments: &[Argument],
        workspace: &str,
        launches: bool,
    ) -> Function {
        let is_unsafe = !self.entry.signature.is_safe;
        let symbol = self.entry.other_symbols.checked.as_deref().unwrap_or_default();
        let last = [
            "_claims: *mut _abi::Claim",
            "workspace: VOID",
            "_workspace_bytes: &mut usize",
            "stream: VOID",
            "_launch: bool",
        ];
        let holders: String = arguments.iter().map(Argument::acquisition).collect();
        let claims: Vec<&str> = arguments.iter().filter_map(|it| it.claim.as_deref()).collect();
        let (count, claims, passed) = (claims.len(), claims.join(", "), passed(arguments));
        let voucher = if is_unsafe { "caller" } else { "kernel's author" };
        let result = if launches { "" } else { ".map(|()| _bytes)" };
        let body = format!(
            "stream.bind()?;\n{holders}{workspace}\n\
             let mut _claims: [_abi::Claim; {count}] = [{claims}];\n\
             // SAFETY: each claim is true of its pointer until this function returns, and the library checks\n\
             // the claims. The {voucher} vouches for the C++.\n\
             unsafe {{\n    \
             let _status = _entry({passed}_claims.as_mut_ptr(), _workspace, &mut _bytes, stream.handle(), {launches});\n    \
             _abi::check(_status, _last_error){result}\n}}"
        );
        let imports = vec![Import::new("_entry", symbol, arguments, &last)];
        Function { doc, is_unsafe, name, signature, imports, body }
    }
}

const NO_WORKSPACE: &str = "let (_workspace, mut _bytes) = (::core::ptr::null_mut(), 0);";
