//! The `kernsmith` binary's parts, visible to its tests. Not a public interface.
#![doc(hidden)]
