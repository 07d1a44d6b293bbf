//! Chooses the GEMM or convolution kernels that run a chain's products one after another.

use std::sync::Arc;

use kernsmith_plan::Problem;
use kernsmith_plan::lowering::LoweredRow;
use kernsmith_plan::rows::Row;
use kernsmith_spec::arch::Arch;
use kernsmith_spec::diagnostic::Spanned;
use kernsmith_spec::expr::Value;

use super::Chain;
use super::problems::Sizes;
use crate::common::correlation::axes::DIRECT;
use crate::common::correlation::kernels::{self, Needs};
use crate::common::product::axes::Result;
use crate::common::product::tile_axes::Wanted;
use crate::common::product::{Product, matrices};

pub const NAME: &str = "separate";

/// Gives the routes that `product` would have in a kernel of its own. `stage` has that kernel's row.
fn routes<'r>(
    stage: &'r Row,
    product: Product,
    is_second: bool,
    problems: &[&Sizes],
) -> Result<Vec<LoweredRow<'r>>> {
    let (mut gemms, mut convolutions) = (Vec::new(), Vec::new());
    for sizes in problems {
        match sizes {
            &&Sizes::Matrices { batch, m, k, middle, n } => {
                gemms.push(if is_second { [batch, m, n, middle] } else { [batch, m, middle, k] })
            }
            Sizes::Images { input, geometry, n } => {
                let (shape, geometry) = if is_second {
                    Sizes::pointwise(input, geometry, *n)
                } else {
                    (input.clone(), geometry.clone())
                };
                convolutions.push(Problem {
                    shape,
                    details: Some(Arc::new(geometry)),
                    ..Problem::default()
                });
            }
        }
    }
    if stage.get("rank").is_none() {
        let wanted = Wanted {
            problems: &gemms,
            has_usual: true,
            has_tuning_candidates: false,
            has_short_sums: true,
        };
        return matrices::lower_row(stage, product, wanted);
    }
    let needs =
        Needs { problems: &convolutions, has_gradients: false, has_tuning_candidates: false };
    let mut routes = kernels::lower_row(stage, product, needs)?;
    // The direct kernel is for groups and few channels under many taps, which the second lacks.
    routes
        .retain(|route| !is_second || route.keys.last().is_some_and(|tile| &*tile.name != DIRECT));
    Ok(routes)
}

pub fn stages<'r>(
    row: &'r Row,
    archs: &[Arch],
    chain: &Chain,
    problems: &[&Sizes],
) -> Result<Vec<LoweredRow<'r>>> {
    let rank = Spanned { value: Value::Int(chain.rank as i64), span: row.span };
    let values = (chain.rank > 0).then(|| ("rank".into(), rank)).into_iter().collect();
    let stage = Row { values, archs: archs.into(), ..row.clone() };
    let products = [(chain.first.clone(), false), (chain.second.clone(), true)];
    let mut all = Vec::new();
    for (product, is_second) in products.into_iter().chain(chain.third().map(|it| (it, false))) {
        for route in routes(&stage, product, is_second, problems)? {
            let LoweredRow { archs, keys, instantiation, detail, .. } = route;
            all.push(LoweredRow::new(row, archs, keys, instantiation, detail));
        }
    }
    Ok(all)
}
