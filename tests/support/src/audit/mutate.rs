//! Seeded mutations, for the tests that run without a fuzzer.

use std::panic;

use fastrand::Rng;

use super::exercise::exercise;

/// Sizes and offsets at which arithmetic goes wrong.
const EDGES: [u64; 9] = [0, 1, 63, 64, 0xffff, 1 << 31, 0xffff_ffff, 1 << 63, u64::MAX];

/// `file` must be sound. Some of its mutants must be read, and some refused.
pub fn survive(name: &str, file: &[u8], rounds: u64) {
    exercise(file).unwrap_or_else(|error| panic!("{name}: {error}"));
    let mut refused = 0;
    for seed in 0..rounds {
        let mutant = mutant(file, &mut Rng::with_seed(seed));
        let outcome = panic::catch_unwind(|| exercise(&mutant).is_err());
        refused += u64::from(outcome.unwrap_or_else(|_| panic!("{name}, with seed {seed}")));
    }
    assert!(0 < refused && refused < rounds, "{name}: {refused} of {rounds} were refused");
}

fn mutant(file: &[u8], random: &mut Rng) -> Vec<u8> {
    let mut bytes = file.to_vec();
    for _ in 0..random.u32(1..=3) {
        // Headers and tables lie at the two ends.
        let near = random.usize(..bytes.len().min(1024));
        let at = [near, bytes.len() - 1 - near, random.usize(..bytes.len())][random.usize(..3)];
        let width = 1 << random.u32(..4);
        let field = at / width * width..bytes.len().min(at / width * width + width);
        match random.u32(..10) {
            0 => bytes.truncate(at + 1),
            1 => bytes.insert(at, random.u8(..)),
            2..5 => bytes[at] ^= 1 << random.u32(..8),
            5..7 => {
                let from = random.usize(..=bytes.len() - field.len());
                bytes.copy_within(from..from + field.len(), field.start);
            }
            _ => {
                let value = EDGES[random.usize(..EDGES.len())].to_le_bytes();
                bytes[field.clone()].copy_from_slice(&value[..field.len()]);
            }
        }
    }
    bytes
}
