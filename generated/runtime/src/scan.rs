//! Describes the options of a scan.

use crate::{Absent, Allocated};

/// Describes how to scan: `Scan::along(-1).exclusive().total(&mut totals)`.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Scan<T = Absent, W = Allocated> {
    axis: i32,
    flags: i32,
    total: T,
    workspace: W,
}

impl Scan {
    /// Starts from an inclusive, forward scan. A negative axis counts from the last.
    pub fn along(axis: i32) -> Scan {
        Scan { axis, flags: 0, total: Absent, workspace: Allocated }
    }
}

impl<T, W> Scan<T, W> {
    /// Leaves each element out of its own result, so that a line starts from the identity.
    pub fn exclusive(self) -> Self {
        Scan { flags: self.flags | 1, ..self }
    }

    /// Goes from the last element of a line to the first.
    pub fn reverse(self) -> Self {
        Scan { flags: self.flags | 2, ..self }
    }

    /// Asks for the same bits on every run.
    pub fn deterministic(self) -> Self {
        Scan { flags: self.flags | 4, ..self }
    }

    /// Also writes each line's result. Its shape is the input's, with the axis left out or 1.
    pub fn total<U>(self, total: U) -> Scan<U, W> {
        Scan { axis: self.axis, flags: self.flags, total, workspace: self.workspace }
    }

    /// Uses this [`Workspace`](crate::Workspace), and so allocates nothing.
    pub fn workspace<V>(self, workspace: V) -> Scan<T, V> {
        Scan { axis: self.axis, flags: self.flags, total: self.total, workspace }
    }

    #[doc(hidden)]
    pub fn into_parts(self) -> (T, i32, i32, W) {
        (self.total, self.axis, self.flags, self.workspace)
    }
}
