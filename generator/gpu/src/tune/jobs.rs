//! Lists what there is to time: each request's candidates, on each of its problems.

use anyhow::{Result, ensure};
use kernsmith_plan::{Entry, Problem, Route};

use super::candidates::{Candidates, route_name};
use super::journal::Findings;

pub struct Request<'a> {
    /// The name is the request's label, such as `rms_norm/dtype=f16`.
    pub name: String,
    pub entry: &'a Entry,
    /// A request has at least one candidate.
    pub candidates: Vec<Candidate<'a>>,
    /// Each problem comes with its text, which is its key in the journal.
    pub problems: Vec<(String, &'a Problem)>,
}

pub struct Candidate<'a> {
    /// The name is a whole label, such as `rms_norm/dtype=f16/block=128`, and `choice` is its end.
    pub name: String,
    pub choice: String,
    pub route: &'a Route,
    /// This is the index of `route` in `Entry::routes`.
    pub index: usize,
}

impl Request<'_> {
    /// Returns the architecture that the request is tuned for.
    pub fn sm(&self) -> u16 {
        self.candidates[0].route.archs[0].sm
    }
}

pub fn requests(candidates: &Candidates) -> Vec<Request<'_>> {
    let mut requests: Vec<Request> = Vec::new();
    for entry in candidates.plan.kernel_entries() {
        for (index, route) in entry.routes.iter().enumerate() {
            let (name, choice) = entry.dispatch.names(&entry.kernel, &route.keys);
            let candidate = Candidate { name: route_name(entry, route), choice, route, index };
            match requests.last_mut().filter(|last| last.name == name) {
                Some(last) => last.candidates.push(candidate),
                None => {
                    let problems = problems(entry, route, &name);
                    requests.push(Request { name, entry, candidates: vec![candidate], problems });
                }
            }
        }
    }
    for request in &mut requests {
        request.candidates.sort_by_cached_key(|candidate| natural_order(&candidate.choice));
    }
    requests
}

/// Makes a sort key that puts `block=64` before `block=128`.
fn natural_order(name: &str) -> Vec<(usize, Vec<u8>)> {
    let runs =
        name.as_bytes().chunk_by(|one, other| one.is_ascii_digit() == other.is_ascii_digit());
    runs.map(|run| (if run[0].is_ascii_digit() { run.len() } else { 0 }, run.to_vec())).collect()
}

fn problems<'a>(entry: &'a Entry, route: &Route, request: &str) -> Vec<(String, &'a Problem)> {
    let suits = |problem: &&Problem| {
        let fits = route.computation.as_ref().is_none_or(|it| it.suits(problem));
        fits && problem.is_for(request) && !problem.shape.contains(&0)
    };
    let mut problems: Vec<(String, &Problem)> = Vec::new();
    for problem in entry.problems.iter().filter(suits) {
        let text = problem.written.to_string();
        if problems.iter().all(|(known, _)| *known != text) {
            problems.push((text, problem));
        }
    }
    problems
}

pub fn check_runnable(requests: &[Request], device: &str, sm: u16) -> Result<()> {
    for request in requests {
        let runs =
            |candidate: &Candidate| candidate.route.archs.iter().any(|arch| arch.runs_on(sm));
        ensure!(
            request.candidates.iter().all(runs),
            "`{}` is built for sm_{}, which {device} (sm_{sm}) cannot run; pass `--arch sm_{sm}`",
            request.name,
            request.sm()
        );
    }
    Ok(())
}

pub fn pending<'r, 'a>(
    requests: &'r [Request<'a>],
    findings: &Findings,
) -> impl Iterator<Item = (&'r Request<'a>, &'r (String, &'a Problem))> {
    let all =
        requests.iter().flat_map(|request| request.problems.iter().map(move |it| (request, it)));
    all.filter(|(request, (text, _))| findings.times(&request.name, text).is_none())
}
