//! Compiles and links generated sources.
