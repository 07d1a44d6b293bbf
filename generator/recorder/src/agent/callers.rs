//! Names the host functions that led to a launch. By them, a build with `--usage` tells which of
//! several instances launched a kernel that they all have.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use super::functions::Functions;
use super::mappings::{self, Mapping};

/// Every launch passes through these libraries, so their functions tell nothing.
const NVIDIAS: [&[u8]; 3] = [b"libcuda.so", b"libcudart.so", b"libcupti.so"];

pub struct Callers {
    mappings: Vec<Mapping>,
    tables: BTreeMap<PathBuf, Option<Functions>>,
    /// The key is a file, and an offset in it.
    names: BTreeMap<(PathBuf, u64), String>,
}

#[derive(Default)]
pub struct Named {
    /// These functions are in the file that made the launch, and the innermost comes first. One
    /// without a symbol has an empty name.
    pub in_launching_file: Vec<String>,
    pub further_out: Vec<String>,
}

impl Callers {
    pub const fn new() -> Callers {
        Callers { mappings: Vec::new(), tables: BTreeMap::new(), names: BTreeMap::new() }
    }

    /// A library that was loaded since may lie where another one did.
    pub fn set_mappings(&mut self, mappings: Vec<Mapping>) {
        self.mappings = mappings;
    }

    /// The first of `return_addresses` is in the agent itself.
    pub fn name(&mut self, return_addresses: &[usize]) -> Named {
        // A call that never returns may be its function's last instruction.
        let calls = || return_addresses.iter().filter_map(|address| address.checked_sub(1));
        if calls().any(|call| self.place_of(call).is_none()) {
            self.mappings = mappings::current();
        }
        let mut places: Vec<_> = calls().filter_map(|call| self.place_of(call)).collect();
        let agent = places.first().map(|(path, _)| path.clone());
        places.retain(|(path, _)| {
            let name = path.file_name().unwrap_or_default().as_bytes();
            Some(path) != agent.as_ref() && !NVIDIAS.iter().any(|it| name.starts_with(it))
        });
        let (launching, mut named) = (places.first().map(|it| it.0.clone()), Named::default());
        for place in places {
            let is_near = named.further_out.is_empty() && Some(&place.0) == launching.as_ref();
            let list = if is_near { &mut named.in_launching_file } else { &mut named.further_out };
            let name = self.names.entry(place).or_insert_with_key(|(path, offset)| {
                let table = self.tables.entry(path.clone()).or_insert_with(|| Functions::of(path));
                table.as_ref().map(|table| table.names_at(*offset)).unwrap_or_default()
            });
            list.push(name.clone());
        }
        named.in_launching_file.dedup();
        named
    }

    fn place_of(&self, address: usize) -> Option<(PathBuf, u64)> {
        let index = self.mappings.partition_point(|it| it.addresses.end <= address);
        let mapping = self.mappings.get(index).filter(|it| it.addresses.contains(&address))?;
        Some((mapping.path.clone(), mapping.offset + (address - mapping.addresses.start) as u64))
    }
}
