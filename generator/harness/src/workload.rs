//! Describes the arguments of a call that is timed, before they have a place in memory.

use kernsmith_spec::dtype::Dtype;

use crate::Tensor;

#[derive(Default)]
pub struct Workload {
    pub arguments: Vec<Argument>,
    /// The call does this many multiplications and additions. Only a kernel that is bound by those
    /// counts them.
    pub operations: Option<f64>,
    /// The call works along this axis, if it has one.
    pub axis: Option<usize>,
    /// The call works over these axes, if it takes a list of them.
    pub axes: Option<Vec<usize>>,
    /// A filter of this shape slides over the input, if there is one.
    pub filter: Option<Vec<i64>>,
}

pub enum Argument {
    Tensor(Dense),
    Fixed(Tensor),
}

pub struct Dense {
    pub dtype: Dtype,
    pub shape: Vec<i64>,
    /// Without strides the tensor is row-major.
    pub strides: Option<Vec<i64>>,
    /// Half of the tensor's elements are zero.
    pub is_sparse: bool,
    /// A call reads or writes this many of the tensor's bytes, whatever its size.
    pub used_bytes: Option<usize>,
    /// The elements are indices below this.
    pub index_limit: Option<i64>,
}

impl Dense {
    pub fn new(dtype: Dtype, shape: &[i64]) -> Dense {
        Dense {
            dtype,
            shape: shape.into(),
            strides: None,
            is_sparse: false,
            used_bytes: None,
            index_limit: None,
        }
    }

    pub fn bytes(&self) -> usize {
        let elements = match &self.strides {
            Some(strides) => {
                self.shape.iter().zip(strides).map(|(a, b)| a.saturating_mul(*b)).max()
            }
            None => self.shape.iter().copied().reduce(i64::saturating_mul),
        };
        (elements.unwrap_or(1) as usize).saturating_mul(self.dtype.bits().into()).div_ceil(8)
    }

    /// Returns the bytes that one call reads or writes.
    pub fn traffic(&self) -> usize {
        self.used_bytes.unwrap_or(self.bytes())
    }
}

impl Workload {
    /// Gives each tensor in turn one of the addresses.
    pub fn placed(&self, mut addresses: impl Iterator<Item = u64>, device: i32) -> Vec<Tensor> {
        let tensor = |argument: &Argument| match argument {
            Argument::Fixed(tensor) => tensor.clone(),
            Argument::Tensor(Dense { dtype, shape, strides, .. }) => Tensor::View {
                address: addresses.next().unwrap_or_default(),
                device,
                dtype: *dtype,
                shape: shape.clone(),
                strides: strides.clone(),
            },
        };
        self.arguments.iter().map(tensor).collect()
    }
}
