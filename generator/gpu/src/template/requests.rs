//! Lists the routes of users' templates that `verify` and `bench` run, and those that they cannot.

use kernsmith_harness::{NamedRoute, Refusal, named_routes};
use kernsmith_plan::{Entry, Plan, Problem};

use super::{Call, Function, NOT_BUILT};

/// A route, or an instance of raw text, as a report names it.
#[derive(Clone, Debug, serde::Deserialize, serde::Serialize)]
pub struct Target {
    pub name: String,
    pub cpp: String,
}

/// The routes that compute the same thing, and differ only in speed.
pub struct Request<'a> {
    pub name: String,
    pub entry: &'a Entry,
    /// Each route comes with its index among the entry's.
    pub routes: Vec<(usize, Target)>,
}

#[derive(Default)]
pub struct Templates<'a> {
    pub requests: Vec<Request<'a>>,
    /// Each of these cannot be run, for the reason that comes with it.
    pub left_out: Vec<(Target, String)>,
}

impl<'a> Templates<'a> {
    /// Without the compute capability of a GPU, no route is left out for its architecture.
    pub fn of(plan: &'a Plan, sm: Option<u16>) -> Self {
        let mut templates = Templates::default();
        for entry in plan.kernel_entries().filter(|entry| !entry.signature.takes_tensors()) {
            let no_problems = entry.problems.is_empty().then_some("it has no `problems`");
            let obstacle = entry.signature.why_no_problem_fits().or(no_problems);
            let named = named_routes(entry, sm.unwrap_or_default()).into_iter().enumerate();
            for (index, NamedRoute { name, route, unreachable }) in named {
                let target = Target { name, cpp: plan.instances[route.instance].cpp.clone() };
                match obstacle.map(String::from).or(unreachable.filter(|_| sm.is_some())) {
                    Some(reason) => templates.left_out.push((target, reason)),
                    None => templates.add(entry, index, target),
                }
            }
        }
        for instance in plan.instances.iter().filter(|instance| instance.address.is_none()) {
            for name in &instance.requests {
                let target = Target { name: name.clone(), cpp: instance.cpp.clone() };
                templates.left_out.push((target, "a `text` has no entry point".into()));
            }
        }
        templates
    }

    fn add(&mut self, entry: &'a Entry, index: usize, target: Target) {
        let (name, _) = entry.dispatch.names(&entry.kernel, &entry.routes[index].keys);
        match self.requests.last_mut().filter(|last| last.name == name) {
            Some(last) => last.routes.push((index, target)),
            None => self.requests.push(Request { name, entry, routes: vec![(index, target)] }),
        }
    }

    pub fn routes(&self) -> impl Iterator<Item = &Target> {
        self.requests.iter().flat_map(|request| &request.routes).map(|(_, target)| target)
    }
}

impl<'a> Request<'a> {
    pub fn problems(&self) -> impl Iterator<Item = &'a Problem> {
        self.entry.problems.iter().filter(|problem| problem.is_for(&self.name))
    }

    /// Prepares a route's call, or returns `None` if the route need not be right on the problem.
    /// That is so if `select` gives another request, or if rules with a `when` choose another route.
    pub fn call(
        &self,
        function: &Function<'a>,
        route: usize,
        problem: &'a Problem,
    ) -> Result<Option<Call<'a>>, Refusal> {
        let forced = function.of_route(route, problem);
        let is_chosen = !self.entry.dispatch.is_guarded()
            || match function.as_dispatched(&self.entry.routes[route], problem) {
                Ok(dispatched) => dispatched.route == route,
                // A refusal does not say which route was taken.
                Err(refusal) => forced.as_ref().is_err_and(|own| *own == refusal),
            };
        match forced {
            Err(Refusal { status: NOT_BUILT, .. }) => Ok(None),
            forced if is_chosen => forced.map(Some),
            _ => Ok(None),
        }
    }

    /// Explains a route that `call` gave no call for, on any problem.
    pub fn why_never_called(&self) -> &'static str {
        match self.entry.dispatch.is_guarded() {
            true => "`select` and `prefer` send none of the `problems` to it",
            false => "`select` sends none of the `problems` to it",
        }
    }
}
