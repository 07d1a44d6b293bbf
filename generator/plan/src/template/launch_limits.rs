//! Refuses a launch whose constant sizes no GPU, or one of the row's architectures, would accept.

use kernsmith_spec::diagnostic::Diagnostic;
use kernsmith_spec::expr::{Expr, Scope, Value, runtime};

use super::per_row::PerRow;
use super::{Result, Subject};
use crate::rows::Row;

const MAX_THREADS: i64 = 1024;
const MAX_BLOCK: [i64; 3] = [MAX_THREADS, MAX_THREADS, 64];
const MAX_GRID: [i64; 3] = [i32::MAX as i64, 65_535, 65_535];
const MAX_CLUSTER: i64 = 16;
const FIRST_WITH_CLUSTERS: u16 = 90;
const DIMENSIONS: [char; 3] = ['x', 'y', 'z'];

pub(super) fn check(subject: &Subject) -> Result<()> {
    let Some(launch) = &subject.template.launch else { return Ok(()) };
    let mut known = PerRow::new(subject.rows, launch.exprs(), &[]);
    for row in &subject.rows.kept {
        let (bytes, clustered) = known.get(row, || {
            let constants = Constants { subject, scope: &subject.rows.vocabulary.of(row) };
            constants.check_threads(&launch.block)?;
            constants.check_extents("block", &launch.block, 1, MAX_BLOCK)?;
            constants.check_extents("grid", &launch.grid, 0, MAX_GRID)?;
            let clustered = constants.check_cluster(&launch.cluster)?;
            let bytes =
                launch.shared.as_ref().map_or(Ok(None), |shared| constants.value(shared))?;
            Ok((bytes, clustered))
        })?;
        if let Some(arch) = row.archs.iter().find(|arch| clustered && arch.sm < FIRST_WITH_CLUSTERS)
        {
            return Err(Diagnostic::error(
                launch.cluster[0].span,
                format!("{arch} has no clusters"),
                format!("leave such rows out with `where`, as in `arch >= {FIRST_WITH_CLUSTERS}`"),
            ));
        }
        if let Some((shared, bytes)) = launch.shared.as_ref().zip(bytes) {
            check_shared(shared, bytes, row)?;
        }
    }
    Ok(())
}

fn check_shared(expr: &Expr, bytes: i64, row: &Row) -> Result<()> {
    if bytes < 0 {
        let message = format!("a block cannot have {bytes} bytes of shared memory");
        return Err(Diagnostic::error(expr.span, message, "use 0 or more"));
    }
    let mut limits = row.archs.iter().filter_map(|arch| Some((arch, arch.shared_bytes()?)));
    let Some((arch, limit)) = limits.find(|(_, limit)| bytes > i64::from(*limit)) else {
        return Ok(());
    };
    Err(Diagnostic::error(
        expr.span,
        format!("{arch} gives a block {limit} bytes of shared memory, and this needs {bytes}"),
        format!("use less, or leave such rows out with `where`, as in `arch != {}`", arch.sm),
    ))
}

struct Constants<'a> {
    subject: &'a Subject<'a, 'a>,
    scope: &'a dyn Scope,
}

impl Constants<'_> {
    /// Returns the expression's value, or `None` if it depends on the call.
    fn value(&self, expr: &Expr) -> Result<Option<i64>> {
        let residual = runtime::specialize(expr, self.scope, &self.subject.later_variables)?;
        Ok(if let Some(&Value::Int(value)) = residual.known() { Some(value) } else { None })
    }

    fn check_threads(&self, block: &[Expr]) -> Result<()> {
        let mut threads: i64 = 1;
        for expr in block {
            threads = threads.saturating_mul(self.value(expr)?.unwrap_or(1));
            if !(1..=MAX_THREADS).contains(&threads) {
                let message = format!("a block cannot have {threads} threads");
                let remedy = format!("use 1 to {MAX_THREADS}");
                return Err(Diagnostic::error(expr.span, message, remedy));
            }
        }
        Ok(())
    }

    /// Returns whether every call has clusters of several blocks.
    fn check_cluster(&self, cluster: &[Expr]) -> Result<bool> {
        self.check_extents("cluster", cluster, 1, [MAX_CLUSTER; 3])?;
        let mut blocks = 1;
        for expr in cluster {
            blocks *= self.value(expr)?.unwrap_or(1);
            if blocks > MAX_CLUSTER {
                let message = format!("a cluster cannot have {blocks} blocks");
                return Err(Diagnostic::error(
                    expr.span,
                    message,
                    format!("use 1 to {MAX_CLUSTER}"),
                ));
            }
        }
        Ok(blocks > 1)
    }

    fn check_extents(&self, what: &str, exprs: &[Expr], min: i64, max: [i64; 3]) -> Result<()> {
        for ((expr, max), dimension) in exprs.iter().zip(max).zip(DIMENSIONS) {
            if let Some(extent) = self.value(expr)?.filter(|it| !(min..=max).contains(it)) {
                let message = format!("a {what}'s {dimension} cannot be {extent}");
                return Err(Diagnostic::error(expr.span, message, format!("use {min} to {max}")));
            }
        }
        Ok(())
    }
}
