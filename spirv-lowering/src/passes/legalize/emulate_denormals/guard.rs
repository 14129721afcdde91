//! Builds the test that says whether the hardware's arithmetic can be trusted.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::bitwise;
use super::bounds::{Bounds, Operation};
use crate::ir::*;

/// Inputs of at least 2 to this power stay on the fast path. A product of three such numbers is still normal.
const USUAL_FLOOR: i32 = -300;

/// The tests made so far along straight-line code. They look only at what earlier ones have not bounded, so mostly at
/// its inputs.
pub struct Guard<'a> {
    /// A test has failed.
    pub is_suspect: Value,
    proven: &'a SecondaryMap<Value, Bounds>,
    /// Bounds that hold unless a test has failed.
    assumed: FxHashMap<Value, Bounds>,
}

impl<'a> Guard<'a> {
    pub fn new(is_suspect: Value, proven: &'a SecondaryMap<Value, Bounds>) -> Self {
        Guard { is_suspect, proven, assumed: FxHashMap::default() }
    }

    pub fn bounds(&self, value: Value) -> Bounds {
        *self.assumed.get(&value).unwrap_or(&self.proven[value])
    }

    pub fn assume(&mut self, value: Value, bounds: Bounds) {
        self.assumed.insert(value, bounds);
    }

    /// Tests that `value` lies between these two powers of two, or is zero.
    pub fn require(&mut self, b: &mut Builder, value: Value, floor: i32, ceiling: i32) {
        let known = self.bounds(value);
        if floor > known.floor {
            let is_tiny = bitwise::is_tiny(b, value, floor);
            self.is_suspect = b.binary(IntOp::Or, self.is_suspect, is_tiny);
        }
        if ceiling < known.ceiling {
            let is_huge = bitwise::is_huge(b, value, ceiling);
            self.is_suspect = b.binary(IntOp::Or, self.is_suspect, is_huge);
        }
        self.assume(value, known.within(floor, ceiling));
    }

    /// Tests what makes the hardware right for `operation`, and returns the bounds of its result.
    pub fn cover(&mut self, b: &mut Builder, operation: Operation, operands: &[Value]) -> Bounds {
        let known: Vec<Bounds> = operands.iter().map(|&operand| self.bounds(operand)).collect();
        let Some(needed) = operation.safe_operands(&known, USUAL_FLOOR) else {
            // An operand is a denormal constant.
            self.is_suspect = b.bool(true);
            return Bounds::default();
        };
        for (&operand, bounds) in operands.iter().zip(&needed) {
            self.require(b, operand, bounds.floor, bounds.ceiling);
        }
        operation.result(&needed)
    }
}
