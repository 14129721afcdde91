//! Boxes of bytes in linear memory.

/// The size of a box: bytes in a row, rows in a slice, and slices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extent(pub [u64; 3]);

/// Where a box lies in linear memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Layout {
    pub offset: u64,
    pub row_pitch: u64,
    pub slice_pitch: u64,
}

impl Extent {
    pub fn line(bytes: u64) -> Self {
        Self([bytes, 1, 1])
    }

    pub fn bytes(self) -> u64 {
        self.0.iter().product()
    }

    /// Cuts the box into boxes of at most `limit` bytes, each with its origin.
    pub(crate) fn pieces(self, limit: u64) -> impl Iterator<Item = ([u64; 3], Extent)> {
        let [width, rows, slices] = self.0;
        let step = [width.min(limit), (limit / width).clamp(1, rows), (limit / (width * rows)).clamp(1, slices)];
        let along = move |axis: usize| (0..self.0[axis]).step_by(step[axis] as usize);
        let origins = along(2).flat_map(move |z| along(1).flat_map(move |y| along(0).map(move |x| [x, y, z])));
        origins.map(move |origin| (origin, Self([0, 1, 2].map(|axis| step[axis].min(self.0[axis] - origin[axis])))))
    }

    /// The contiguous runs that a copy is made of: source offset, target offset and length.
    pub(crate) fn runs(self, from: Layout, to: Layout) -> impl Iterator<Item = (u64, u64, u64)> {
        let [mut length, mut rows, mut slices] = self.0;
        if rows == 1 || (from.row_pitch == length && to.row_pitch == length) {
            (length, rows) = (length * rows, 1);
            if from.slice_pitch == length && to.slice_pitch == length {
                (length, slices) = (length * slices, 1);
            }
        }
        let run = move |y, z| (from.moved([0, y, z]).offset, to.moved([0, y, z]).offset, length);
        (0..slices).flat_map(move |z| (0..rows).map(move |y| run(y, z)))
    }
}

impl Layout {
    /// The layout with no gaps.
    pub fn packed(offset: u64, extent: Extent) -> Self {
        Self { offset, row_pitch: extent.0[0], slice_pitch: extent.0[0] * extent.0[1] }
    }

    /// The layout of a box that starts so many bytes, rows and slices further on.
    pub fn moved(self, [x, y, z]: [u64; 3]) -> Self {
        Self { offset: self.offset + x + y * self.row_pitch + z * self.slice_pitch, ..self }
    }

    /// Whether a box here and one of the same size at `other` share a byte.
    pub fn overlaps(self, other: Self, extent: Extent) -> bool {
        let (ours, theirs) = (self.span(extent), other.span(extent));
        if ours.end <= theirs.start || theirs.end <= ours.start {
            return false;
        }
        // Both lists of runs ascend, so one pass finds any two that meet.
        let mut others = extent.runs(self, other).map(|(_, start, _)| start).peekable();
        extent.runs(self, other).any(|(start, _, length)| {
            while others.next_if(|&other| other + length <= start).is_some() {}
            others.peek().is_some_and(|&other| other < start + length)
        })
    }

    /// From the box's first byte to past its last.
    pub fn span(self, Extent([width, rows, slices]): Extent) -> std::ops::Range<u64> {
        self.offset..self.moved([width, rows - 1, slices - 1]).offset
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_and_runs_move_each_byte_once() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..500 {
            let extent = Extent([random.u64(1..9), random.u64(1..5), random.u64(1..4)]);
            let [from, to] = [(); 2].map(|()| {
                let row_pitch = extent.0[0] + random.u64(..2);
                Layout { offset: random.u64(..5), row_pitch, slice_pitch: row_pitch * (extent.0[1] + random.u64(..2)) }
            });
            let limit = random.u64(1..80);
            let mut moved = Vec::new();
            for (origin, piece) in extent.pieces(limit) {
                assert!(piece.bytes() <= limit);
                for (a, b, length) in piece.runs(from.moved(origin), to.moved(origin)) {
                    moved.extend((0..length).map(|byte| (a + byte, b + byte)));
                }
            }
            let [width, rows, _] = extent.0;
            let each = (0..extent.bytes()).map(|i| [i % width, i / width % rows, i / width / rows]);
            assert_eq!(moved, each.map(|at| (from.moved(at).offset, to.moved(at).offset)).collect::<Vec<_>>());
        }
    }
}
