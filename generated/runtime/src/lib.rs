//! The types that generated bindings share.
