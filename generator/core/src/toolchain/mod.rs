//! Finds or installs nvcc.
