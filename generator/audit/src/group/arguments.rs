//! Adds up what each template argument costs. Symbols do not name parameters, so a type counts
//! wherever it appears, and a value by its template and position.

use std::collections::BTreeSet;

use rayon::prelude::*;

use super::{Functions, Rows, add};
use crate::names::syntax::Term;
use crate::names::{self, Names};

pub fn rows(functions: &Functions, names: &Names) -> Rows {
    let each = functions.named.par_iter().fold(Rows::new, |mut rows, (&id, &tally)| {
        let mut found = BTreeSet::new();
        names.term(id).inspect(|term| collect(term, &mut found));
        found.iter().for_each(|name| add(&mut rows, name, tally));
        rows
    });
    each.reduce(Rows::new, |mut rows, more| {
        more.iter().for_each(|(name, &tally)| add(&mut rows, name, tally));
        rows
    })
}

fn collect(term: &Term, found: &mut BTreeSet<String>) {
    for segment in term.segments() {
        for (index, argument) in segment.arguments.iter().flatten().enumerate() {
            let name = names::argument(argument);
            found.insert(match argument {
                Term::Value { .. } => format!("{} #{}={name}", segment.name, index + 1),
                Term::Path { .. } => name,
            });
            collect(argument, found);
        }
    }
    // A dispatch macro's element type shows only in its lambda's parameters.
    let lambda = term.segments().last().and_then(|last| last.lambda_parameters.as_ref());
    for parameter in lambda.into_iter().flatten() {
        found.insert(names::argument(parameter));
        collect(parameter, found);
    }
}
