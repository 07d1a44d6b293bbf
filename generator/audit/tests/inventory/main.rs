//! From files to an inventory, on files that are made up here.

mod archives;
mod device_code;
mod faults;
mod folders;
mod mutation;
mod synthetic;
mod tarballs;
mod unread;
mod wheels;
mod windows;

use kernsmith_binary::error::Error;
use kernsmith_binary::inventory::of_bytes;
use kernsmith_binary::model::{Inventory, Part};
use test_support::audit::{exercise, mutate};

#[track_caller]
fn read(bytes: &[u8]) -> Inventory {
    let inventory = of_bytes("file", bytes).unwrap();
    exercise::check_inventory(&inventory);
    inventory
}

#[track_caller]
fn refuse(bytes: &[u8], offset: usize, cause: &str) -> Error {
    let error = of_bytes("file", bytes).unwrap_err();
    assert!(error.offset == Some(offset as u64) && error.message.contains(cause), "{error}");
    error
}

fn bytes_of(parts: &[Part], name: &str) -> usize {
    parts.iter().find(|part| part.name == name).map_or(0, |part| part.bytes as usize)
}

/// Such as `sm_90a cubin`.
fn modules(inventory: &Inventory) -> Vec<String> {
    inventory.modules.iter().map(|it| format!("{} {}", it.arch, it.kind.name())).collect()
}

fn binaries(inventory: &Inventory) -> Vec<&str> {
    inventory.binaries.iter().map(|binary| binary.name.as_str()).collect()
}

fn find(bytes: &[u8], part: &[u8]) -> usize {
    memchr::memmem::find(bytes, part).unwrap()
}
