//! Seeded damage to a file of each format.

use crate::mutate;
use crate::synthetic::*;

#[test]
fn damaged_files_are_read_whole_or_refused() {
    let others = [
        ("PTX", PTX.to_vec()),
        ("tar", tar(&[("a.o", &object(90))])),
        ("BSD archive", bsd_archive(&[("a.o", &object(90))])),
    ];
    for (name, file) in delimited_files().into_iter().chain(others) {
        mutate::survive(name, &file, 500);
    }
}
