//! `kernsmith cache`

use crate::Failure;

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> Result<(), Failure> {
    unimplemented!()
}
