//! Makes one call of a GEMM, a convolution or a chain on random values, and checks each output.

use std::fmt::Display;

use anyhow::Result;
use fastrand::Rng;
use kernsmith_harness::{Arena, Checked, Mismatch, Rig, Tensor};
use num_complex::Complex64;

use super::answer::Answer;
use super::bound::Sum;
use super::operands::Operands;
use super::stage::{Stage, position};
use crate::common::product::Product;

pub struct Call<'a> {
    case: &'a dyn Display,
    ulps: u32,
    arena: Arena,
    /// Stage 0 writes the call's output. Only a chain has more.
    stages: Vec<Stage<'a>>,
    checked: u64,
}

impl<'a> Call<'a> {
    /// Each output sums `length` products.
    pub fn new(
        product: &'a Product,
        case: &'a dyn Display,
        operands: &Operands,
        length: usize,
        ulps: u32,
        rng: &mut Rng,
    ) -> Result<Self> {
        let mut call = Call { case, ulps, arena: Arena::default(), stages: Vec::new(), checked: 0 };
        call.add_stage(product, operands, length, rng)?;
        Ok(call)
    }

    pub fn add_stage(
        &mut self,
        product: &'a Product,
        operands: &Operands,
        length: usize,
        rng: &mut Rng,
    ) -> Result<()> {
        self.stages.push(Stage::new(&mut self.arena, product, operands, length, rng)?);
        Ok(())
    }

    /// Makes the call. `arrange` gets the seven arguments of each stage, and gives the call's.
    pub fn run(
        &mut self,
        rig: &Rig,
        arrange: impl Fn(Vec<Vec<Tensor>>) -> Vec<Tensor>,
        rng: &mut Rng,
    ) -> Result<Result<(), Box<Mismatch>>> {
        let arguments = |address, device| {
            arrange(self.stages.iter().map(|stage| stage.arguments(address, device)).collect())
        };
        let refusal = self.arena.run(rig, arguments, rng)?;
        Ok(refusal.map_or(Ok(()), |refusal| Err(Mismatch::new(self.case, refusal).into())))
    }

    /// Returns the element at a row-major `position` of a stage's `a`, for side 0, or else of its `b`.
    pub fn operand(&self, stage: usize, side: usize, position: usize) -> Complex64 {
        self.stages[stage].operand(&self.arena, side, position)
    }

    /// Works like `operand`, but takes an index, to whose dimensions the tensor is broadcast.
    pub fn operand_at(&self, stage: usize, side: usize, index: &[usize]) -> Complex64 {
        let shape = &self.stages[stage].tensors[1 + side].view.shape;
        self.operand(
            stage,
            side,
            position(&shape[shape.len().saturating_sub(index.len())..], index),
        )
    }

    /// Gives the values that a stage's result may have at `index`.
    pub fn answer(&self, stage: usize, index: &[usize], sum: Sum) -> Answer {
        self.stages[stage].answer(&self.arena, [index, index], sum, self.ulps)
    }

    /// Compares the output at `index` with `sum`. The epilogue's vectors are read at `along`.
    pub fn compare(
        &mut self,
        index: &[usize],
        along: &[usize],
        sum: Sum,
    ) -> Result<(), Box<Mismatch>> {
        let answer = self.stages[0].answer(&self.arena, [index, along], sum, self.ulps);
        let out = &self.stages[0].tensors[0];
        let got = self.arena.take(out.place(position(&out.view.shape, index)), out.dtype);
        if answer.accepts(got) {
            self.checked += 1;
            return Ok(());
        }
        let mut mismatch = Mismatch::new(self.case, "wrong result".into());
        mismatch.element(index[index.len() - out.view.shape.len()..].into(), &[], got, &answer);
        Err(mismatch.into())
    }

    /// Checks that nothing but the output has changed.
    pub fn finish(mut self) -> Checked {
        self.arena.take_all(&self.stages[0].tensors[0]);
        self.arena
            .stray()
            .map_or(Ok(self.checked), |stray| Err(Mismatch::new(self.case, stray).into()))
    }
}
