//! Reads the axes `tile`, `stages` and `cluster`.

use std::collections::BTreeSet;

use kernsmith_plan::rows::Row;
use kernsmith_spec::arch::Arch;
use kernsmith_spec::diagnostic::{Diagnostic, Spanned, example};
use kernsmith_spec::expr::Value;
use kernsmith_spec::wording;

use super::axes::Result;
use super::tiles::{GATHERING_TILE, Sizes, Target, Tile};

pub fn shape(value: &Spanned<Value>) -> Result<[i64; 2]> {
    if let Value::Record(fields) = &value.value
        && fields.len() == 2
        && let [Some(Value::Int(m)), Some(Value::Int(n))] =
            ["m", "n"].map(|name| fields.iter().find(|(own, _)| own == name).map(|(_, it)| it))
    {
        return Ok([*m, *n]);
    }
    let remedy = wording!(
        "write {}; its depth is always 128 bytes of K",
        example("tile: [{m: 128, n: 256}]")
    );
    Err(Diagnostic::error(value.span, format!("`{}` is not a tile", value.value), remedy))
}

pub fn count(axis: &str, value: &Spanned<Value>) -> Result<i64> {
    match value.value {
        Value::Int(count @ 1..) => Ok(count),
        _ => {
            let message = format!("`{axis}` cannot be `{}`", value.value);
            Err(Diagnostic::error(value.span, message, "give a whole number, such as 2"))
        }
    }
}

/// Says whether the row writes any of these axes itself.
pub fn is_shaped(row: &Row) -> bool {
    ["tile", "stages", "cluster"].iter().any(|axis| row.get(axis).is_some())
}

/// Says which tiles a row without a `tile` gets.
#[derive(Clone, Copy)]
pub struct Wanted<'a> {
    pub problems: &'a [Sizes],
    /// The row gets the tiles that suit the problems.
    pub has_usual: bool,
    /// The row also gets every other tile that it could have, for `tune` to time.
    pub has_tuning_candidates: bool,
    /// Most calls will have a short K, which makes a further tile worth its code.
    pub has_short_sums: bool,
}

/// Gives each tile, and whether it is built only for `tune`. `archs` must not be empty.
pub fn tiles(
    row: &Row,
    target: &Target,
    archs: &[Arch],
    wanted: Wanted,
) -> Result<Vec<(Tile, bool)>> {
    if target.gathers {
        return Ok(vec![(GATHERING_TILE, !wanted.has_usual)]);
    }
    let shapes = match row.get("tile") {
        Some(written) => vec![legal_shape(written, target, archs[0])?],
        None if wanted.has_usual => {
            let stages = row.get("stages").map_or(Ok(0), |it| count("stages", it))?;
            let shapes = target.shapes_for(wanted.problems, wanted.has_short_sums).into_iter();
            let shapes = shapes.map(|shape| target.with_room_for(stages, shape, archs));
            shapes.collect::<BTreeSet<_>>().into_iter().collect()
        }
        None => Vec::new(),
    };
    let adjust = |shape @ [m, n]: [i64; 2]| {
        let within = |axis, usual, least, most: i64| {
            let Some(written) = row.get(axis) else { return Ok(usual) };
            let value = count(axis, written)?;
            if (least..=most).contains(&value) {
                return Ok(value);
            }
            let allowed =
                if least == most { most.to_string() } else { format!("{least} to {most}") };
            let archs: Vec<String> = archs.iter().map(Arch::to_string).collect();
            let message = format!(
                "on {}, this row's {m}×{n} tile takes `{axis}` {allowed}, not {value}",
                archs.join(" and ")
            );
            let remedy = format!(
                "leave `{axis}` out, or choose by architecture: `if arch == 90 {{ … }} else {{ … }}`"
            );
            Err(Diagnostic::error(written.span, message, remedy))
        };
        let usual = target.usual_tile(shape, archs);
        Ok(Tile {
            stages: within("stages", usual.stages, 2, target.most_stages(shape, archs))?,
            cluster: within("cluster", usual.cluster, 1, target.most_cluster())?,
            ..usual
        })
    };
    let usual = shapes.into_iter().map(adjust).collect::<Result<Vec<Tile>>>()?;
    let mut for_tuning = Vec::new();
    if wanted.has_tuning_candidates && row.get("tile").is_none() {
        // The row's `stages` or `cluster` may not suit every shape.
        for tile in target.shapes().into_iter().filter_map(|shape| adjust(shape).ok()) {
            let clusters = match row.get("cluster") {
                Some(_) => tile.cluster..=tile.cluster,
                None => 1..=target.most_cluster(),
            };
            for_tuning.extend(clusters.map(|cluster| Tile { cluster, ..tile }));
            let stages = target.full_stages([tile.m, tile.n], archs);
            if row.get("stages").is_none() && stages != tile.stages {
                for_tuning.push(Tile { stages, ..tile });
            }
        }
    }
    for_tuning.retain(|tile| !usual.contains(tile));
    let usual = usual.into_iter().map(|tile| (tile, false));
    Ok(usual.chain(for_tuning.into_iter().map(|tile| (tile, true))).collect())
}

fn legal_shape(written: &Spanned<Value>, target: &Target, arch: Arch) -> Result<[i64; 2]> {
    let (shape @ [m, n], legal) = (shape(written)?, target.shapes());
    if legal.contains(&shape) {
        return Ok(shape);
    }
    let legal: Vec<String> = legal.iter().map(|[m, n]| format!("{m}×{n}")).collect();
    let message = format!("on {arch}, this row cannot have a {m}×{n} tile");
    Err(Diagnostic::error(written.span, message, format!("use one of: {}", legal.join(", "))))
}
