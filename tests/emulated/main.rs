//! The generated sources, run on the host against a fake CUDA runtime; and `verify` and `bench`.

mod answers;
mod bounds;
mod chains;
mod commands;
mod convs;
mod devices;
mod errors;
mod gemms;
mod layers;
mod mixed;
mod own_templates;
mod reductions;
mod reference;
mod scans;
mod suite;
mod support;
mod usage;
mod workloads;
