//! A user's program, for a host build of `shapes.yaml`.

#[allow(dead_code)]
mod host;

use host::{Host, Log, emulated_launches};
use kernsmith_runtime::{Error, Status, View, ViewMut};

mod shapes {
    include!(env!("BINDINGS"));
}

fn views_give_the_extents(log: &Log) -> Result<(), Error> {
    let (x, mut y) = (Host(vec![9i64, 0, 1, 2, 3, 4, 5]), Host(vec![0; 6]));
    let later_rows = View::strided(&x, &[2, 3], &[3, 1], 1)?;
    shapes::transpose(log, ViewMut::new(&mut y, &[3, 2])?, later_rows)?;
    assert_eq!(y.0, [0, 3, 1, 4, 2, 5]);

    let (mut before, mut total, x) = (Host(vec![0.0; 2]), Host(vec![1.0; 2]), Host(vec![2.0; 4]));
    let written = (ViewMut::new(&mut before, &[2])?, ViewMut::new(&mut total, &[2])?);
    shapes::accumulate(log, written.0, written.1, View::new(&x, &[2, 2])?, 0.5)?;
    assert_eq!((before.0, total.0), (vec![1.0; 2], vec![3.0; 2]));
    assert_eq!(shapes::sum_pairs_workspace::<i8, i64>(log, 2, 3)?, 8);
    Ok(())
}

fn other_views_are_refused(log: &Log) -> Result<(), Error> {
    let (x, mut y, launches) = (Host(vec![0i64; 256]), Host(vec![0; 6]), emulated_launches());
    let cases: [(&[usize], &[isize], &str); 4] = [
        (&[3, 2], &[2, 1], "`y` has shape [3, 2], but [cols, rows] is [2, 3]"),
        (&[2, 3], &[1, 2], "`x` is not contiguous"),
        (&[6], &[1], "must have rank 2"),
        (&[2, 128], &[128, 1], "`cols` is i8"),
    ];
    for (shape, strides, cause) in cases {
        let x = View::strided(&x, shape, strides, 0)?;
        let error = shapes::transpose(log, ViewMut::new(&mut y, &[3, 2])?, x).unwrap_err();
        assert!(error.status() == Status::InvalidShape && error.to_string().contains(cause), "{error}");
    }
    assert_eq!(emulated_launches(), launches);
    Ok(())
}

fn main() -> Result<(), Error> {
    views_give_the_extents(&Log::default())?;
    other_views_are_refused(&Log::default())
}
