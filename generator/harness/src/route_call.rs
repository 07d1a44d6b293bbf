//! Turns a plan's routes into calls to make on one GPU.

use anyhow::{Context, Result};
use kernsmith_plan::{Computation, Entry, Plan, Problem, Route};
use kernsmith_spec::arch::Arch;

use crate::{EntryPoint, Library};

pub struct RouteCall<'a> {
    /// The name lists the route's keys, such as `binary/op=mul/dtype=f32`.
    pub name: String,
    pub entry: &'a Entry,
    pub route: &'a Route,
    pub computation: &'a dyn Computation,
    /// If no call on this GPU takes the route, this says why.
    pub unreachable: Option<String>,
}

impl RouteCall<'_> {
    /// Returns those of the kernel's problems that this route can run.
    pub fn problems(&self) -> Vec<Problem> {
        let (request, _) = self.entry.dispatch.names(&self.entry.kernel, &self.route.keys);
        let is_own =
            |problem: &&Problem| problem.is_for(&request) && self.computation.suits(problem);
        self.entry.problems.iter().filter(is_own).cloned().collect()
    }

    /// Returns the entry point, and makes it take this route on the calling thread until that
    /// thread asks for another.
    pub fn entry_point(&self, library: &Library) -> Result<EntryPoint> {
        let keys = || self.entry.dispatch.keys.iter().zip(&self.route.keys);
        let codes = self.entry.params.iter().map(|param| {
            let key = keys().find(|(key, _)| key.name == param.name);
            key.map(|(_, value)| value.code as i32)
                .with_context(|| format!("no key sets {}", param.name))
        });
        let codes: Vec<i32> = codes.collect::<Result<_>>()?;
        // A launcher would otherwise choose among the tiles by the problem.
        let force = self.entry.other_symbols.force.as_ref();
        if let Some((force, tile)) = force.zip(self.route.keys.last()) {
            // SAFETY: that function takes only the code of a tile.
            unsafe { library.set(force, tile.code as i32) }?;
        }
        library.entry_point(&self.entry.kernel, &codes, self.entry.signature.args.len())
    }
}

/// Lists the routes of the built-in families.
pub fn route_calls(plan: &Plan, sm: u16) -> Vec<RouteCall<'_>> {
    let mut route_calls = Vec::new();
    for entry in &plan.entries {
        for NamedRoute { name, route, unreachable } in named_routes(entry, sm) {
            let Some(computation) = route.computation.as_deref() else { continue };
            route_calls.push(RouteCall { name, entry, route, computation, unreachable });
        }
    }
    route_calls
}

/// The fields are as in `RouteCall`.
pub struct NamedRoute<'a> {
    pub name: String,
    pub route: &'a Route,
    pub unreachable: Option<String>,
}

/// Names each of a kernel's routes, in order.
pub fn named_routes(entry: &Entry, sm: u16) -> Vec<NamedRoute<'_>> {
    let (mut named, mut answered) = (Vec::new(), None);
    for route in &entry.routes {
        let archs = &route.archs;
        let built = archs.iter().map(Arch::to_string).collect::<Vec<_>>().join(", ");
        let unreachable = if !archs.iter().any(|arch| arch.runs_on(sm)) {
            Some(format!("built for {built}, not for sm_{sm}"))
        } else if answered.replace(&route.keys) == Some(&route.keys) {
            Some(format!("built for {built}, but sm_{sm} takes a newer instance"))
        } else {
            None
        };
        let mut name = entry.kernel.clone();
        for (key, value) in entry.dispatch.keys.iter().zip(&route.keys) {
            name += &format!("/{}={}", key.name, value.name);
        }
        named.push(NamedRoute { name, route, unreachable });
    }
    named
}
