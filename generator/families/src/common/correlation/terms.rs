//! Lists the elements that a convolution multiplies for each output, for the host reference.

use super::{Direction, Geometry};

pub struct Terms<'a> {
    direction: Direction,
    geometry: &'a Geometry,
    /// These are the shapes of the input, the filter and the output.
    pub shapes: [Vec<i64>; 3],
}

impl<'a> Terms<'a> {
    pub fn new(direction: Direction, input: &[i64], geometry: &'a Geometry) -> Self {
        Terms {
            direction,
            geometry,
            shapes: [input.into(), geometry.filter.clone(), geometry.output(input)],
        }
    }

    /// Counts the spatial positions of the input, the filter and the output.
    fn positions(&self) -> [i64; 3] {
        self.shapes.each_ref().map(|shape| shape[1..shape.len() - 1].iter().product())
    }

    /// Returns the largest number of products in one sum.
    pub fn most(&self) -> usize {
        let ([_, taps, outputs], filter) = (self.positions(), &self.geometry.filter);
        (match self.direction {
            Direction::Forward => taps * filter[filter.len() - 1],
            Direction::Dgrad => taps * filter[0] / self.geometry.groups,
            Direction::Wgrad => outputs * self.shapes[0][0],
        }) as usize
    }

    /// Returns each triple of spatial positions in the input, the filter and the output that one
    /// product joins. The tensor being computed is held at the spatial coordinates of `index`.
    fn meetings(&self, index: &[usize]) -> Vec<[i64; 3]> {
        let mut meetings = vec![[0; 3]];
        for axis in 0..self.geometry.rank() {
            let Geometry { stride, padding, dilation, flip, .. } = self.geometry;
            let extents @ [inputs, taps, outputs] =
                self.shapes.each_ref().map(|shape| shape[axis + 1]);
            let reach = |tap: i64| {
                (if *flip { taps - 1 - tap } else { tap }) * dilation[axis] - padding[axis]
            };
            let meeting = |tap, output: i64| [output * stride[axis] + reach(tap), tap, output];
            let own = index[axis + 1] as i64;
            let mut along: Vec<[i64; 3]> = match self.direction {
                Direction::Forward => (0..taps).map(|tap| meeting(tap, own)).collect(),
                Direction::Wgrad => (0..outputs).map(|output| meeting(own, output)).collect(),
                Direction::Dgrad => {
                    let nearest =
                        (0..taps).map(|tap| meeting(tap, (own - reach(tap)) / stride[axis]));
                    nearest.filter(|[input, ..]| *input == own).collect()
                }
            };
            along.retain(|[input, _, output]| {
                (0..inputs).contains(input) && (0..outputs).contains(output)
            });
            let extend = |outer: [i64; 3]| {
                along
                    .iter()
                    .map(move |inner| [0, 1, 2].map(|it| outer[it] * extents[it] + inner[it]))
            };
            meetings = meetings.into_iter().flat_map(extend).collect();
        }
        meetings
    }

    /// Returns the row-major positions in the two operands of each product that goes into `index`.
    pub fn of(&self, index: &[usize]) -> impl Iterator<Item = [usize; 2]> {
        let [inputs, taps, outputs] = self.positions();
        let [channels, per_group, filters] =
            self.shapes.each_ref().map(|shape| shape[shape.len() - 1]);
        let (first, last) = (index[0] as i64, index[index.len() - 1] as i64);
        let (direction, filters_per_group) = (self.direction, filters / self.geometry.groups);
        let count = [per_group, filters_per_group, self.shapes[0][0]][direction as usize];
        // Each choice is an image, a filter, and a channel within its group.
        let choices: Vec<[i64; 3]> = (0..count)
            .map(|at| match direction {
                Direction::Forward => [first, last, at],
                Direction::Dgrad => {
                    [first, last / per_group * filters_per_group + at, last % per_group]
                }
                Direction::Wgrad => [at, first, last],
            })
            .collect();
        let starts: Vec<[i64; 3]> = choices
            .into_iter()
            .map(|[image, filter, channel]| {
                [
                    image * inputs * channels + filter / filters_per_group * per_group + channel,
                    filter * taps * per_group + channel,
                    image * outputs * filters + filter,
                ]
            })
            .collect();
        let meetings = self.meetings(index);
        (0..meetings.len()).flat_map(move |it| (0..count as usize).map(move |at| (it, at))).map(
            move |(it, at)| {
                let positions = [0, 1, 2].map(|role| {
                    starts[at][role] + meetings[it][role] * [channels, per_group, filters][role]
                });
                let [_, a, b] = direction.arguments(positions);
                [a as usize, b as usize]
            },
        )
    }
}
