//! Leaves ranges out of some bytes, and tells where the remaining bytes end up.

use std::ops::Range;

#[derive(Clone, Debug, Default)]
pub(super) struct Cuts {
    /// The ranges are sorted and do not overlap. Each comes with the total that is cut before it.
    ranges: Vec<(Range<u64>, u64)>,
}

impl FromIterator<Range<u64>> for Cuts {
    fn from_iter<I: IntoIterator<Item = Range<u64>>>(ranges: I) -> Cuts {
        let mut sorted: Vec<_> = ranges.into_iter().collect();
        sorted.sort_unstable_by_key(|range| range.start);
        let (mut ranges, mut total, mut end) = (Vec::new(), 0, 0);
        for range in sorted {
            let start = range.start.max(end);
            if start < range.end {
                end = range.end;
                ranges.push((start..end, total));
                total += end - start;
            }
        }
        Cuts { ranges }
    }
}

impl Cuts {
    pub fn contains(&self, offset: u64) -> bool {
        self.last_from(offset).is_some_and(|(range, _)| offset < range.end)
    }

    pub fn moved(&self, offset: u64) -> u64 {
        let cut =
            |(range, before): &(Range<u64>, u64)| before + (offset.min(range.end) - range.start);
        offset - self.last_from(offset).map_or(0, cut)
    }

    pub fn append_rest(&self, bytes: &[u8], out: &mut Vec<u8>) {
        let within = |offset: u64| offset.min(bytes.len() as u64) as usize;
        let mut start = 0;
        for (range, _) in &self.ranges {
            out.extend_from_slice(&bytes[start..within(range.start)]);
            start = within(range.end);
        }
        out.extend_from_slice(&bytes[start..]);
    }

    fn last_from(&self, offset: u64) -> Option<&(Range<u64>, u64)> {
        self.ranges[..self.ranges.partition_point(|(range, _)| range.start <= offset)].last()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cuts_ranges_that_overlap_or_run_past_the_end() {
        let cuts: Cuts = [8..20, 1..3, 2..4].into_iter().collect();
        let mut rest = Vec::new();
        cuts.append_rest(b"0123456789", &mut rest);
        assert_eq!(rest, b"04567");
        assert_eq!([0, 2, 4, 7].map(|offset| cuts.moved(offset)), [0, 1, 1, 4]);
        assert_eq!([0, 3, 4].map(|offset| cuts.contains(offset)), [false, true, false]);
    }
}
