//! A convolution's filter and how it moves, and the `problems` that give them.

use std::sync::Arc;

use kernsmith_plan::Problem;
use kernsmith_spec as spec;
use kernsmith_spec::diagnostic::{Diagnostic, Span, Spanned, Wording, example, suggest};
use kernsmith_spec::expr::Value;
use kernsmith_spec::wording;

use crate::common::product::axes::Result;

const KEYS: [&str; 7] =
    ["input", "filter", "stride", "padding", "padding_after", "dilation", "groups"];

/// A group whose channels times its filters are at most this would leave a tile almost empty, so it
/// takes the direct kernel. The bound was tuned on Hopper, and launchers get it in their `Detail`.
pub(super) const LARGEST_DIRECT_GROUP: i64 = 16;

/// Each list but `filter` has a value for each spatial axis.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Geometry {
    /// The filter's shape is the filters, the spatial axes, and the channels of one group.
    pub filter: Vec<i64>,
    pub stride: Vec<i64>,
    pub padding: Vec<i64>,
    pub padding_after: Vec<i64>,
    pub dilation: Vec<i64>,
    pub groups: i64,
    pub flip: bool,
}

impl Geometry {
    pub fn rank(&self) -> usize {
        self.stride.len()
    }

    /// Gives the input positions that the filter spans along a spatial axis.
    pub fn reach(&self, axis: usize) -> i64 {
        (self.filter[axis + 1] - 1) * self.dilation[axis] + 1
    }

    fn padded(&self, input: &[i64], axis: usize) -> i64 {
        input[axis + 1] + self.padding[axis] + self.padding_after[axis]
    }

    /// Gives the output's shape.
    pub fn output(&self, input: &[i64]) -> Vec<i64> {
        let extent = |axis| (self.padded(input, axis) - self.reach(axis)) / self.stride[axis] + 1;
        [input[0]].into_iter().chain((0..self.rank()).map(extent)).chain([self.filter[0]]).collect()
    }

    /// Counts the multiplications of one call, which are the same in every direction.
    pub fn products(&self, input: &[i64]) -> f64 {
        self.output(input).iter().chain(&self.filter[1..]).map(|&extent| extent as f64).product()
    }

    /// Gives the sizes that decide which tile is fastest. conv/select.h computes the same sizes
    /// of a call, to find the nearest tuned problem.
    fn coordinates(&self, input: &[i64]) -> Vec<i64> {
        let positions = |shape: &[i64]| shape[1..=self.rank()].iter().product::<i64>();
        let (Geometry { filter, groups, .. }, outputs) = (self, positions(&self.output(input)));
        let (filters, channels) = (filter[0] / groups, filter[self.rank() + 1]);
        vec![
            *groups,
            input[0] * outputs,
            filters,
            channels,
            positions(filter),
            positions(input) / outputs,
        ]
    }

    /// Says whether the tiled kernels would have whole slices and tiles, so that no patch kernel can
    /// win. It must agree with `fills_tiles` in conv/select.h.
    pub(super) fn fills_tiles(&self) -> bool {
        let sizes = [self.filter[0] / self.groups, self.filter[self.rank() + 1]];
        sizes.iter().all(|size| *size > 64 && size % 8 == 0)
    }

    pub(super) fn suits_direct(&self) -> bool {
        let (filters, channels) = (self.filter[0] / self.groups, self.filter[self.rank() + 1]);
        self.groups > 1 && filters * channels <= LARGEST_DIRECT_GROUP
    }
}

pub(crate) fn integers(key: &str, written: &Spanned<Value>, least: i64) -> Result<Vec<i64>> {
    let values = match &written.value {
        Value::List(values) => &values[..],
        single => std::slice::from_ref(single),
    };
    let read = |value: &Value| match value {
        Value::Int(value) if (least..1 << 31).contains(value) => Ok(*value),
        other => {
            let is_pair = key == "padding" && matches!(other, Value::List(_));
            let remedy = match is_pair {
                true => "give the other side in `padding_after`".to_owned(),
                false => format!("give whole numbers from {least}, below 2^31"),
            };
            Err(Diagnostic::error(written.span, format!("`{key}` cannot have `{other}`"), remedy))
        }
    };
    values.iter().map(read).collect()
}

pub(crate) fn problem(written: &spec::Problem) -> Result<Problem> {
    if let Some((key, _)) = written.sizes.iter().find(|(key, _)| !KEYS.contains(&&*key.value)) {
        let message = format!("a conv problem has no size `{}`", key.value);
        let remedy = match &*key.value {
            axis @ ("direction" | "rank" | "dtype") => format!("`{axis}` is an axis of the matrix"),
            other => suggest(other, KEYS),
        };
        return Err(Diagnostic::error(key.span, message, remedy));
    }
    let get = |key: &str| written.sizes.iter().find(|(own, _)| own.value == key).map(|(_, it)| it);
    let span = |key: &str| get(key).map_or(written.span, |value| value.span);
    let shape = |key: &str| {
        let missing = || {
            Diagnostic::error(written.span, format!("this problem has no `{key}`"), how_to_write())
        };
        integers(key, get(key).ok_or_else(missing)?, 1)
    };
    let (input, filter) = (shape("input")?, shape("filter")?);
    if !(3..=5).contains(&input.len()) {
        let message = "`input` needs a batch, 1 to 3 spatial axes, and the channels";
        return Err(Diagnostic::error(span("input"), message, how_to_write()));
    }
    if filter.len() != input.len() {
        let message =
            format!("`filter` has {} axes, but `input` has {}", filter.len(), input.len());
        return Err(Diagnostic::error(span("filter"), message, how_to_write()));
    }
    let each = |key: &str, least: i64, count: usize| match get(key)
        .map_or(Ok(vec![least]), |value| integers(key, value, least))?
    {
        values if values.len() == 1 => Ok(values.repeat(count)),
        values if values.len() == count => Ok(values),
        values => {
            let remedy = if count > 1 {
                format!("give one, or {count} for the spatial axes")
            } else {
                "give one".into()
            };
            Err(Diagnostic::error(
                span(key),
                format!("`{key}` has {} values", values.len()),
                remedy,
            ))
        }
    };
    let rank = input.len() - 2;
    let geometry = Geometry {
        filter,
        stride: each("stride", 1, rank)?,
        padding: each("padding", 0, rank)?,
        padding_after: each(get("padding_after").map_or("padding", |_| "padding_after"), 0, rank)?,
        dilation: each("dilation", 1, rank)?,
        groups: each("groups", 1, 1)?[0],
        flip: false,
    };
    check(&input, &geometry, span)?;
    let (coordinates, details) = (geometry.coordinates(&input), Some(Arc::new(geometry) as _));
    Ok(Problem { shape: input, axis: 0, details, coordinates, written: written.clone() })
}

fn check(input: &[i64], geometry: &Geometry, span: impl Fn(&str) -> Span) -> Result<()> {
    let (Geometry { filter, groups, .. }, last) = (geometry, input.len() - 1);
    let refuse =
        |key, message: String, remedy: &str| Err(Diagnostic::error(span(key), message, remedy));
    if input[last] % groups != 0 || filter[0] % groups != 0 {
        let message = format!(
            "`groups` is {groups}, which must divide the {} channels and the {} filters",
            input[last], filter[0]
        );
        return refuse("groups", message, "choose a number that divides both");
    }
    if filter[last] != input[last] / groups {
        let message = format!(
            "`filter` has {} channels, but `input` has {} in each group",
            filter[last],
            input[last] / groups
        );
        let fitting = input[last] / filter[last];
        let fits = input[last] % filter[last] == 0 && filter[0] % fitting == 0;
        let advice = match fits {
            true => wording!("write {}, if ", example(&format!("groups: {fitting}"))),
            false => Wording::default(),
        };
        let remedy = wording!("{}the channels are the last axis of both", advice);
        return Err(Diagnostic::error(span("filter"), message, remedy));
    }
    if let Some(axis) =
        (0..geometry.rank()).find(|&axis| geometry.reach(axis) > geometry.padded(input, axis))
    {
        let (reach, padded) = (geometry.reach(axis), geometry.padded(input, axis));
        let message =
            format!("along axis {}, `filter` spans {reach}, but `input` only {padded}", axis + 1);
        return refuse("filter", message, "add `padding`, or use less `dilation`");
    }
    let elements: f64 = input.iter().map(|&extent| extent as f64).product();
    if geometry.products(input).max(elements) > 2_f64.powi(56) {
        return refuse("input", "this problem is too large".into(), "keep it to 2^56 products");
    }
    Ok(())
}

fn how_to_write() -> Wording {
    wording!(
        "write {}, with the channels last",
        example("{input: [8, 56, 56, 64], filter: [128, 3, 3, 64], padding: 1}")
    )
}
