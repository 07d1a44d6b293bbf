//! An interval is a set of floats: those between two ends, and perhaps NaN.

use std::fmt;

/// -0 counts as below +0. With no numbers in the set, `low` is above `high`.
#[derive(Clone, Copy, Debug)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
    pub nan: bool,
}

impl Interval {
    pub const EMPTY: Interval =
        Interval { low: f64::INFINITY, high: f64::NEG_INFINITY, nan: false };
    pub const ANYTHING: Interval =
        Interval { low: f64::NEG_INFINITY, high: f64::INFINITY, nan: true };

    pub fn point(value: f64) -> Interval {
        if value.is_nan() {
            Interval { nan: true, ..Interval::EMPTY }
        } else {
            Interval { low: value, high: value, nan: false }
        }
    }

    pub fn between(a: f64, b: f64) -> Interval {
        Interval::point(a).hull(Interval::point(b))
    }

    pub fn hull(self, other: Interval) -> Interval {
        Interval {
            low: if self.low.total_cmp(&other.low).is_le() { self.low } else { other.low },
            high: if self.high.total_cmp(&other.high).is_ge() { self.high } else { other.high },
            nan: self.nan || other.nan,
        }
    }

    pub fn has_numbers(self) -> bool {
        self.low <= self.high
    }

    /// Returns whether the interval holds numbers that compare unequal.
    pub fn is_wide(self) -> bool {
        self.low < self.high
    }

    pub fn contains(self, value: f64) -> bool {
        if value.is_nan() {
            return self.nan;
        }
        self.low.total_cmp(&value).is_le() && value.total_cmp(&self.high).is_le()
    }

    /// Works like `contains`, but treats -0 and +0 as equal.
    pub fn has_equal(self, value: f64) -> bool {
        if value.is_nan() { self.nan } else { self.low <= value && value <= self.high }
    }

    /// Returns the smallest interval that holds the results of `function` over the set. Between the
    /// ends it is evaluated only at 0 and ±1, where the callers' functions turn, jump or leave
    /// their domain.
    pub fn flat_map(self, mut function: impl FnMut(f64) -> Interval) -> Interval {
        let mut result = if self.nan { function(f64::NAN) } else { Interval::EMPTY };
        if self.has_numbers() {
            result = result.hull(function(self.low));
            if self.low.to_bits() != self.high.to_bits() {
                let inner = [-1.0, -0.0, 0.0, 1.0].into_iter().filter(|&at| self.contains(at));
                result = inner.chain([self.high]).map(function).fold(result, Interval::hull);
            }
        }
        result
    }

    pub fn map(self, function: impl Fn(f64) -> f64) -> Interval {
        self.flat_map(|value| Interval::point(function(value)))
    }

    pub fn pairs(self, other: Interval, function: impl Fn(f64, f64) -> Interval) -> Interval {
        self.flat_map(|a| other.flat_map(|b| function(a, b)))
    }
}

impl fmt::Display for Interval {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.has_numbers() {
            return formatter.write_str("NaN");
        }
        write!(formatter, "{:?}", self.low)?;
        if self.low.to_bits() != self.high.to_bits() {
            write!(formatter, " to {:?}", self.high)?;
        }
        formatter.write_str(if self.nan { " or NaN" } else { "" })
    }
}
