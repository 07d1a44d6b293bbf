//! How a pooling's window moves, and the `problems` that say so.

use std::sync::Arc;

use kernsmith_plan::Problem;
use kernsmith_spec::diagnostic::{Diagnostic, example, suggest};
use kernsmith_spec::expr::Value;
use kernsmith_spec::{self as spec, wording};

use crate::common::correlation::geometry::integers;

const KEYS: [&str; 7] =
    ["input", "window", "stride", "padding", "padding_after", "dilation", "ceil_mode"];

/// This describes one spatial axis.
#[derive(Clone, Copy, Debug)]
pub struct Motion {
    pub extent: i64,
    pub window: i64,
    pub stride: i64,
    pub padding: [i64; 2],
    pub dilation: i64,
}

#[derive(Clone, Debug)]
pub struct Geometry {
    pub motions: Vec<Motion>,
    pub ceil_mode: bool,
}

impl Geometry {
    pub fn of(problem: &Problem) -> &Geometry {
        problem.details().expect("a pooling's problem has a geometry")
    }

    /// Counts the windows along one axis, as PyTorch does.
    pub fn count_windows(
        &self,
        &Motion { extent, window, stride, padding: [before, after], dilation }: &Motion,
    ) -> i64 {
        let room = extent + before + after - (window - 1) * dilation - 1;
        let count = (room + i64::from(self.ceil_mode) * (stride - 1)).div_euclid(stride) + 1;
        count - i64::from(self.ceil_mode && (count - 1) * stride >= extent + before)
    }
}

pub fn problem(written: &spec::Problem) -> Result<Problem, Diagnostic> {
    let refuse = |span, message: String| {
        let sample = example("{input: [8, 112, 112, 64], window: 3, stride: 2, padding: 1}");
        Diagnostic::error(span, message, wording!("write {}, with the channels last", sample))
    };
    if let Some((key, _)) = written.sizes.iter().find(|(key, _)| !KEYS.contains(&&*key.value)) {
        let message = format!("a pool problem has no size `{}`", key.value);
        return Err(Diagnostic::error(key.span, message, suggest(&key.value, KEYS)));
    }
    let get = |key: &str| written.sizes.iter().find(|(own, _)| own.value == key).map(|(_, it)| it);
    let input = get("input").map_or(Ok(Vec::new()), |it| integers("input", it, 1))?;
    if !(3..=5).contains(&input.len())
        || input.iter().map(|&it| it as f64).product::<f64>() > 2_f64.powi(48)
    {
        return Err(refuse(
            written.span,
            "`input` needs a batch, 1 to 3 spatial axes and the channels, with up to 2^48 elements"
                .into(),
        ));
    }
    let extents = &input[1..input.len() - 1];
    let each = |key: &str, least: i64, absent: &[i64]| {
        let Some(given) = get(key) else { return Ok(absent.to_vec()) };
        match integers(key, given, least)? {
            values if values.len() == 1 || values.len() == extents.len() => {
                Ok(values.repeat(extents.len() / values.len()))
            }
            values => Err(refuse(
                given.span,
                format!("`{key}` has {} values for {} spatial axes", values.len(), extents.len()),
            )),
        }
    };
    let window = each("window", 1, extents)?;
    let (stride, dilation) = (each("stride", 1, &window)?, each("dilation", 1, &[1; 3])?);
    let before = each("padding", 0, &[0; 3])?;
    let after = each("padding_after", 0, &before)?;
    let motion = |at: usize| Motion {
        extent: extents[at],
        window: window[at],
        stride: stride[at],
        padding: [before[at], after[at]],
        dilation: dilation[at],
    };
    let ceil_mode = match get("ceil_mode").map(|it| (&it.value, it.span)) {
        None => false,
        Some((Value::Bool(is_set), _)) => *is_set,
        Some((other, span)) => {
            return Err(Diagnostic::error(
                span,
                format!("`ceil_mode` cannot be `{other}`"),
                "give true or false",
            ));
        }
    };
    let geometry = Geometry { motions: (0..extents.len()).map(motion).collect(), ceil_mode };
    if geometry.motions.iter().any(|it| it.padding.iter().any(|side| *side >= it.window)) {
        return Err(refuse(written.span, "`padding` must be less than `window`".into()));
    }
    if let Some(axis) = geometry.motions.iter().position(|it| geometry.count_windows(it) < 1) {
        let Motion { extent, window, padding: [before, after], dilation, .. } =
            geometry.motions[axis];
        let (reach, padded) = ((window - 1) * dilation + 1, extent + before + after);
        let message =
            format!("along axis {}, `window` spans {reach}, but `input` only {padded}", axis + 1);
        return Err(Diagnostic::error(
            written.span,
            message,
            "add `padding`, or use a smaller `window`",
        ));
    }
    Ok(Problem {
        shape: input,
        details: Some(Arc::new(geometry)),
        written: written.clone(),
        ..Problem::default()
    })
}
