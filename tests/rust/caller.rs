//! A user's program, for a host build of `awkward.yaml`.

mod host;

use host::{Host, Log, emulated_last_stream};
use kernsmith_runtime::{Error, InPlace, Status, View, ViewMut};

mod lib {
    include!(env!("BINDINGS"));
}

use lib::Op;

fn guards_are_held_across_the_launch() -> Result<(), Error> {
    let (log, mut out) = (Log::default(), Host(vec![0i64]));
    lib::binary(&log, Op::Add, &mut out, &Host(vec![2i64]), (1i64 << 53) + 1, None)?;
    assert_eq!(out.0, [(1 << 53) + 3]);
    assert_eq!(emulated_last_stream(), 0x5150);
    let steps = [("bind", 0), ("write", 0), ("read", 0), ("release", 1), ("release", 1)];
    assert_eq!(log.0.take(), steps);

    let refused = lib::binary(&log, Op::Add, &mut out, &Host::<i64>(vec![]), 1, None);
    assert_eq!(refused, Err(Error::new(Status::InvalidDevice, "not mine")));
    assert_eq!(log.0.take(), [("bind", 1), ("write", 1), ("release", 1)]);
    Ok(())
}

fn views_reach_the_right_elements(log: &Log) -> Result<(), Error> {
    let a = Host(vec![0i64, 1, 2, 3, 4, 5]);
    let turned = View::strided(&a, &[3, 2], &[-1, 3], 2)?;
    let repeated = View::strided(&a, &[3, 2], &[0, 1], 0)?;
    let mut out = Host(vec![0i64; 8]);
    let mut middle = ViewMut::strided(&mut out, &[3, 2], &[2, 1], 1)?;
    lib::binary(log, Op::Add, &mut middle, turned, repeated, Some(100.into()))?;
    lib::binary(log, Op::Add, middle, InPlace, InPlace, None)?;
    assert_eq!(out.0, [0, 4, 210, 2, 208, 0, 206, 0]);

    let mut flags = Host(vec![false; 6]);
    lib::binary(log, Op::Lt, ViewMut::new(&mut flags, &[3, 2])?, 2, turned, None)?;
    assert_eq!(flags.0, [false, true, false, true, false, true]);
    Ok(())
}

fn doubled<T: lib::BinaryDtype>(log: &Log, mut a: Host<T>) -> Result<Vec<T>, Error> {
    lib::binary(log, Op::Add, &mut a, InPlace, InPlace, None)?;
    Ok(a.0)
}

fn main() -> Result<(), Error> {
    guards_are_held_across_the_launch()?;
    let log = Log::default();
    lib::prepare(&log)?;
    views_reach_the_right_elements(&log)?;

    assert_eq!(doubled(&log, Host(vec![1.5]))?, [3.0]);

    let mut a = Host(vec![5i64, 7]);
    lib::len(&log, &mut a, InPlace, 2)?;
    lib::Ok(&log, &mut a, 1, InPlace)?;
    assert_eq!(a.0, [-2, -4]);

    let (mut quotients, mut rests) = (Host(vec![0.0f64; 2]), Host(vec![0i8; 2]));
    lib::divmod(&log, &mut quotients, &mut rests, &Host(vec![8i64, 9]), &Host(vec![3i8, 4]))?;
    assert_eq!((quotients.0, rests.0), (vec![2.0, 2.0], vec![2, 1]));
    Ok(())
}
