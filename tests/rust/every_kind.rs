//! Calls to `every-kind.yaml` that run both on a GPU and against a host build.

use kernsmith_runtime::{B1, E4m3, E5m2, Error, I4, Status};

use super::{address, download, kinds, stream, upload};

type Outcome = Result<(), Error>;

#[repr(C)]
pub struct Letter {
    to: u64,
    value: i64,
    count: i64,
}

#[track_caller]
pub fn assert_refused<T: std::fmt::Debug>(result: Result<T, Error>, status: Status, cause: &str) {
    let error = result.unwrap_err();
    assert_eq!(error.status(), status, "{error}");
    assert!(error.to_string().contains(cause), "no `{cause}` in: {error}");
}

pub fn check_all() -> Outcome {
    scalars_by_value()?;
    params()?;
    scalars_by_pointer()?;
    lengths()?;
    workspaces()?;
    structs()?;
    addresses()?;
    awkward_names()
}

fn scalars_by_value() -> Outcome {
    let stream = &stream();
    let (mut integers, mut reals) = (upload(stream, &[0; 9]), upload(stream, &[0.0; 2]));
    let (a, b, c, d, e, f) = (u8::MAX, i8::MIN, u16::MAX, i16::MIN, u32::MAX, i32::MIN);
    let (g, h) = (u64::MAX - 1, i64::MIN);
    kinds::by_value(stream, &mut integers, &mut reals, true, a, b, c, d, e, f, g, h, 0.5, 0.1)?;
    let want = [1, a.into(), b.into(), c.into(), d.into(), e.into(), f.into(), -2, h];
    assert_eq!(download(stream, &integers), want);
    assert_eq!(download(stream, &reals), [0.5, 0.1]);
    Ok(())
}

fn params() -> Outcome {
    use kinds::Mode::{Plain, VeryFast};
    let stream = &stream();
    let mut out = upload(stream, &[0; 4]);
    kinds::record::<B1>(stream, VeryFast, 5_000_000_000, true, &mut out)?;
    assert_eq!(download(stream, &out), [2, 1, 5_000_000_000, 1]);
    kinds::record::<E5m2>(stream, Plain, -1, false, &mut out)?;
    assert_eq!(download(stream, &out), [1, 8, -1, 0]);
    let excluded = kinds::record::<I4>(stream, VeryFast, -1, false, &mut out);
    assert_refused(excluded, Status::NotBuilt, "packed=i4");
    let unknown = kinds::record::<I4>(stream, Plain, 7, false, &mut out);
    assert_refused(unknown, Status::NotBuilt, "tile=7");
    Ok(())
}

fn scalars_by_pointer() -> Outcome {
    let stream = &stream();
    let mut narrow = upload(stream, &[E4m3(0); 3]);
    kinds::fill(stream, &mut narrow, E4m3(0x7e), 2)?;
    assert_eq!(download(stream, &narrow), [E4m3(0x7e), E4m3(0x7e), E4m3(0)]);
    let mut flags = upload(stream, &[false; 2]);
    kinds::fill::<bool>(stream, &mut flags, true, 1)?;
    assert_eq!(download(stream, &flags), [true, false]);

    let (mut total, x) = (upload(stream, &[0i64]), upload(stream, &[1i8, 2]));
    kinds::sum(stream, &mut total, &x, 1 << 60, 2)?;
    assert_eq!(download(stream, &total), [(1 << 60) + 3]);
    let mismatched = kinds::sum(stream, &mut upload(stream, &[0f64]), &x, 0.0, 2);
    assert_refused(mismatched, Status::InvalidDtype, "`total`");
    Ok(())
}

fn lengths() -> Outcome {
    let stream = &stream();
    let mut out = upload(stream, &[1i8, 2]);
    for n in [3, i64::MAX] {
        assert_refused(kinds::fill(stream, &mut out, 0, n), Status::InvalidShape, "`out`");
    }
    assert!(kinds::fill(stream, &mut out, 0, -1).is_err());
    assert_eq!(download(stream, &out), [1, 2]);
    kinds::fill(stream, &mut upload(stream, &[]), 0f32, 0)
}

fn workspaces() -> Outcome {
    let stream = &stream();
    let mut x = upload(stream, &[1i64, 2, 3]);
    assert_eq!(kinds::reverse_workspace::<i64>(stream, 3)?, 24);
    for bytes in [0, 23] {
        let short = kinds::reverse(stream, &mut x, 3, &mut upload(stream, &vec![0; bytes]));
        assert_refused(short, Status::InvalidArgument, "workspace");
    }
    kinds::reverse(stream, &mut x, 0, &mut upload(stream, &[]))?;
    kinds::reverse(stream, &mut x, 3, &mut upload(stream, &[0; 24]))?;
    assert_eq!(download(stream, &x), [3, 2, 1]);
    Ok(())
}

fn structs() -> Outcome {
    let stream = &stream();
    let (mut out, mut workspace) = (upload(stream, &[0i64; 3]), upload(stream, &[0; 16]));
    let letter = Letter { to: address(stream, &mut out), value: 9, count: 2 };
    // SAFETY: `out` has room for the values and outlives the work; the other calls are refused.
    unsafe {
        assert_eq!(kinds::send_workspace(stream, &letter)?, 16);
        kinds::send(stream, &letter, &mut workspace)?;
        let more = Letter { count: 3, ..letter };
        let short = kinds::send(stream, &more, &mut workspace);
        assert_refused(short, Status::InvalidArgument, "workspace");
        let small = kinds::send(stream, &[0u64; 2], &mut workspace);
        assert_refused(small, Status::InvalidArgument, "`letter`");
        let large = kinds::send_workspace(stream, [0u64; 4].as_slice());
        assert_refused(large, Status::InvalidArgument, "`letter`");
    }
    assert_eq!(download(stream, &out), [9, 9, 0]);
    Ok(())
}

fn addresses() -> Outcome {
    let stream = &stream();
    let address = kinds::poke::<i8>(stream, 3)?;
    assert!(!address.is_null());
    assert_ne!(address, kinds::poke::<i64>(stream, 3)?);
    assert_ne!(address, kinds::poke::<i8>(stream, 4)?);
    assert_refused(kinds::poke_function::<i8>(stream, 5), Status::NotBuilt, "value=5");
    Ok(())
}

fn awkward_names() -> Outcome {
    let stream = &stream();
    let mut out = upload(stream, &[0i64]);
    kinds::type_(stream, kinds::S_::Plain, &mut out, 1000, 100, 10, 1)?;
    assert_eq!(download(stream, &out), [766]);
    Ok(())
}
