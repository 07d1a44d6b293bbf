//! Describes the instances that C++ links to, for a build that trims them or writes their stubs.

use super::instances::PendingInstance;
use super::{Code, Compilation, Plan, declarations, includes};

#[derive(Clone, Debug)]
pub struct Exported {
    pub requests: Vec<String>,
    pub cpp: String,
    /// The definition is within its namespace.
    pub definition: String,
    pub namespace: Option<String>,
    pub declaration: Option<String>,
    pub is_kernel: bool,
    /// The compilation has only the instance's newest architecture.
    pub compilation: Compilation,
    /// This flag or file leaves the instance out.
    pub left_out_by: Option<&'static str>,
}

/// A stub defines the functions of an instance that was left out, so that its callers still link.
#[derive(Clone, Debug)]
pub struct Stub {
    /// This is an index into `Plan::exported`.
    pub instance: usize,
    /// Each mangled name comes with whether its declaration makes it visible outside the library.
    pub symbols: Vec<(String, bool)>,
}

pub(super) fn describe(pending: &PendingInstance) -> Option<Exported> {
    let PendingInstance { kernel, row, instantiation, .. } = pending;
    if instantiation.code == Code::Family {
        return None;
    }
    let values = row.defines.iter().map(|(_, value)| value.as_str());
    let (includes, requires) = includes::gather(
        [&*instantiation.context].into_iter(),
        values.chain([instantiation.cpp.as_str()]),
    );
    let namespace = instantiation.context.namespace.clone();
    Some(Exported {
        requests: pending.requests.clone(),
        cpp: instantiation.cpp.clone(),
        definition: declarations::in_namespace(&instantiation.definition, namespace.as_deref()),
        namespace,
        declaration: instantiation.declaration.clone(),
        is_kernel: matches!(instantiation.address, Some(super::Address::Kernel(_))),
        compilation: Compilation {
            archs: pending.archs.last().copied().into_iter().collect(),
            flags: kernel.flags.clone(),
            defines: row.defines.clone(),
            includes,
            requires,
            code: Code::UsersHostCode,
        },
        left_out_by: pending.left_out_by,
    })
}

impl Plan {
    /// `NAME.cuh` goes on declaring an instance that has a stub. A caller would otherwise
    /// instantiate it again, or run the primary template in place of a specialisation.
    pub fn add_stubs(&mut self, stubs: Vec<Stub>) {
        if let Some(header) = &mut self.extern_header {
            let needed =
                stubs.iter().flat_map(|it| &self.exported[it.instance].compilation.includes);
            for include in needed {
                if !header.includes.contains(include) {
                    header.includes.push(include.clone());
                }
            }
        }
        self.stubs = stubs;
    }
}
