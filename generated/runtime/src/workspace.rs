//! Decides where a family's kernel gets its scratch memory.

use std::ffi::c_void;
use std::ptr;

use crate::{Allocator, BufferMut, Error, Stream};

/// A workspace is [`Allocated`], `&mut` a buffer of bytes, or [`Measure`]. It cannot be implemented
/// outside this crate.
#[diagnostic::on_unimplemented(
    note = "a stream that is no `Allocator` needs `.workspace(&mut bytes)`"
)]
pub trait Workspace<S: Stream>: Provide<S> {}

/// With this default, the stream allocates a workspace for the call, if it needs one.
#[derive(Clone, Copy, Debug)]
pub struct Allocated;

/// Pass this in place of a workspace to check the call without running it. The number of bytes that
/// it needs is stored here.
#[derive(Debug)]
pub struct Measure<'a>(pub &'a mut usize);

/// Says which of a kernel's two C functions to call, with its last arguments.
pub enum Step<'a> {
    /// The call stores the size of the workspace here.
    Size(&'a mut usize),
    /// The call launches with this workspace, size and stream.
    Launch(*mut c_void, usize, *mut c_void),
}

pub type Call<'a> = &'a dyn Fn(Step<'_>) -> Result<(), Error>;

pub trait Provide<S> {
    fn run(&mut self, stream: &S, call: Call<'_>) -> Result<(), Error>;
}

impl<S: Allocator> Workspace<S> for Allocated {}

impl<S: Allocator> Provide<S> for Allocated {
    fn run(&mut self, stream: &S, call: Call<'_>) -> Result<(), Error> {
        let mut bytes = 0;
        call(Step::Size(&mut bytes))?;
        if bytes == 0 {
            return call(Step::Launch(ptr::null_mut(), 0, stream.handle()));
        }
        let mut buffer = stream.allocate::<u8>(bytes)?;
        // `Allocator` is a safe trait, so allocating may have changed the current context.
        stream.bind()?;
        (&mut buffer).run(stream, call)
    }
}

impl<B: BufferMut<Element = u8>> Workspace<B::Stream> for &mut B {}

impl<B: BufferMut<Element = u8>> Provide<B::Stream> for &mut B {
    fn run(&mut self, stream: &B::Stream, call: Call<'_>) -> Result<(), Error> {
        let bytes = self.len();
        let (address, _guard) = self.acquire_mut(stream)?;
        call(Step::Launch(address as *mut c_void, bytes, stream.handle()))
    }
}

impl<S: Stream> Workspace<S> for Measure<'_> {}

impl<S: Stream> Provide<S> for Measure<'_> {
    fn run(&mut self, _: &S, call: Call<'_>) -> Result<(), Error> {
        call(Step::Size(self.0))
    }
}

/// Gives `call` the steps that this kind of workspace needs.
pub fn with_workspace<S: Stream>(
    stream: &S,
    mut workspace: impl Workspace<S>,
    call: Call<'_>,
) -> Result<(), Error> {
    workspace.run(stream, call)
}
