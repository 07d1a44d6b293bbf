//! Defines what generated functions accept as inputs and outputs.

use crate::abi::Argument;
use crate::layout::Layout;
use crate::{Buffer, BufferMut, Element, Error, Stream, View, ViewMut};

/// A kernel can read this: `&buffer` (one dimension), a [`View`], a scalar or [`InPlace`]. It
/// cannot be implemented outside this crate.
pub trait Input<S: Stream>: Read<S> {
    /// The input has elements of this type, in a call whose output has elements of type `O`. For a
    /// scalar it is a type that every kernel accepts.
    type Element<O: Element>: Element;
}

/// A kernel can write this: `&mut buffer` (one dimension) or a [`ViewMut`]. It cannot be
/// implemented outside this crate.
pub trait Output<S: Stream>: Write<S> {
    /// The output has elements of this type.
    type Element: Element;
}

/// Marks an [`Input`] in device memory: `&buffer` or a [`View`].
pub trait Source<S: Stream>: Read<S> {
    /// The input has elements of this type.
    type Element: Element;
}

/// An optional input is an [`Input`], an `Option` of one, or [`Absent`].
pub trait OptionalInput<S: Stream>: Read<S> {}

impl<S: Stream, I: Read<S>> OptionalInput<S> for I {}

/// An optional output is an [`Output`] or [`Absent`].
pub trait OptionalOutput<S: Stream>: Write<S> {}

/// Stands for an optional argument that is left out.
#[derive(Clone, Copy, Debug)]
pub struct Absent;

/// Pass this as an input to read the output's own buffer, which Rust would not lend twice.
#[derive(Clone, Copy, Debug)]
pub struct InPlace;

pub trait Read<S> {
    /// Acquires the input. `None` means that the input is the output itself.
    fn read<'a>(&'a self, stream: &'a S) -> Result<Option<Argument<impl Sized>>, Error>;

    /// Only a view has more than one.
    fn dimensions(&self) -> usize {
        1
    }
}

pub trait Write<S> {
    fn write<'a>(&'a mut self, stream: &'a S) -> Result<Argument<impl Sized>, Error>;
}

fn whole(buffer: &impl Buffer) -> Result<Layout, Error> {
    Layout::contiguous(buffer.len(), &[buffer.len()])
}

impl<S: Stream> Input<S> for InPlace {
    type Element<O: Element> = O;
}

impl<S: Stream> Read<S> for InPlace {
    fn read<'a>(&'a self, _: &'a S) -> Result<Option<Argument<impl Sized>>, Error> {
        Ok(None::<Argument<()>>)
    }
}

impl<B: Buffer> Input<B::Stream> for &B {
    type Element<O: Element> = B::Element;
}

impl<B: Buffer> Read<B::Stream> for &B {
    fn read<'a>(&'a self, stream: &'a B::Stream) -> Result<Option<Argument<impl Sized>>, Error> {
        Ok(Some(Argument::buffer::<B>(stream, whole(*self)?, self.acquire(stream)?)))
    }
}

impl<B: Buffer> Input<B::Stream> for View<'_, B> {
    type Element<O: Element> = B::Element;
}

impl<B: Buffer> Read<B::Stream> for View<'_, B> {
    fn read<'a>(&'a self, stream: &'a B::Stream) -> Result<Option<Argument<impl Sized>>, Error> {
        Ok(Some(Argument::buffer::<B>(stream, self.layout, self.buffer.acquire(stream)?)))
    }

    fn dimensions(&self) -> usize {
        self.layout.rank
    }
}

impl<B: Buffer> Input<B::Stream> for &View<'_, B> {
    type Element<O: Element> = B::Element;
}

impl<B: Buffer> Read<B::Stream> for &View<'_, B> {
    fn read<'a>(&'a self, stream: &'a B::Stream) -> Result<Option<Argument<impl Sized>>, Error> {
        View::read(*self, stream)
    }

    fn dimensions(&self) -> usize {
        self.layout.rank
    }
}

impl<B: BufferMut> Output<B::Stream> for &mut B {
    type Element = B::Element;
}

impl<B: BufferMut> Write<B::Stream> for &mut B {
    fn write<'a>(&'a mut self, stream: &'a B::Stream) -> Result<Argument<impl Sized>, Error> {
        Ok(Argument::buffer::<B>(stream, whole(*self)?, self.acquire_mut(stream)?))
    }
}

impl<B: BufferMut> Output<B::Stream> for ViewMut<'_, B> {
    type Element = B::Element;
}

impl<B: BufferMut> Write<B::Stream> for ViewMut<'_, B> {
    fn write<'a>(&'a mut self, stream: &'a B::Stream) -> Result<Argument<impl Sized>, Error> {
        Ok(Argument::buffer::<B>(stream, self.layout, self.buffer.acquire_mut(stream)?))
    }
}

impl<B: BufferMut> Output<B::Stream> for &mut ViewMut<'_, B> {
    type Element = B::Element;
}

impl<B: BufferMut> Write<B::Stream> for &mut ViewMut<'_, B> {
    fn write<'a>(&'a mut self, stream: &'a B::Stream) -> Result<Argument<impl Sized>, Error> {
        ViewMut::write(*self, stream)
    }
}

impl<B: BufferMut> OptionalOutput<B::Stream> for &mut B {}
impl<B: BufferMut> OptionalOutput<B::Stream> for ViewMut<'_, B> {}
impl<B: BufferMut> OptionalOutput<B::Stream> for &mut ViewMut<'_, B> {}
impl<S: Stream> OptionalOutput<S> for Absent {}

impl<S> Read<S> for Absent {
    fn read<'a>(&'a self, _: &'a S) -> Result<Option<Argument<impl Sized>>, Error> {
        Ok(Some(Argument::scalar(None)))
    }
}

impl<S, R: Read<S>> Read<S> for Option<R> {
    fn read<'a>(&'a self, stream: &'a S) -> Result<Option<Argument<impl Sized>>, Error> {
        self.as_ref().map_or(Ok(Some(Argument::absent())), |input| input.read(stream))
    }

    fn dimensions(&self) -> usize {
        self.as_ref().map_or(1, Read::dimensions)
    }
}

impl<S: Stream> Write<S> for Absent {
    fn write<'a>(&'a mut self, _: &'a S) -> Result<Argument<impl Sized>, Error> {
        Ok(Argument::scalar(None))
    }
}

impl<B: Buffer> Source<B::Stream> for &B {
    type Element = B::Element;
}

impl<B: Buffer> Source<B::Stream> for View<'_, B> {
    type Element = B::Element;
}

impl<B: Buffer> Source<B::Stream> for &View<'_, B> {
    type Element = B::Element;
}
