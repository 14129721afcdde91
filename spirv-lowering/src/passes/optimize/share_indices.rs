//! Finds an index from an earlier one by a single addition, where the two differ only by the kernel's arguments.
//!
//! ```text
//! i = (z * n + y) * n + x                i = (z * n + y) * n + x
//! j = ((z + 1) * n + y) * n + x    =>    j = i + n * n
//! ```
//!
//! The difference is the same for all work-items, so drivers compute it once. That pays on GPUs whose 32-bit product
//! takes several instructions. Sums and products that wrap obey the usual laws of algebra, so the bits are the same.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::error::Result;
use crate::ir::*;

/// A larger expression is not looked into.
const MOST_TERMS: usize = 12;
const MOST_FACTORS: usize = 3;
const MOST_DEPTH: u32 = 8;

/// The values that a term multiplies, in order.
type Factors = SmallVec<[Value; MOST_FACTORS]>;

/// A sum of terms, each with its coefficient, which is never zero.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Polynomial(BTreeMap<Factors, u32>);

pub fn run(func: Function) -> Result<Function> {
    let cfg = Cfg::new(&func);
    let dominators = Dominators::new(&cfg);
    let mut b = Builder::edit(func);
    // For each part that differs between work-items: an index that has it, that index's block, and the rest of it.
    let mut earlier: FxHashMap<Polynomial, (Value, Block, Polynomial)> = FxHashMap::default();
    for &block in &dominators.preorder {
        for value in b.reopen(block) {
            if let (Op::Offset(_), &[_, index]) = (b.op(value), b.args(value))
                && b.ty(index) == Ty::I32
            {
                let (varying, shared) = Polynomial::of(&b, index, MOST_DEPTH).split(&b);
                match earlier.get(&varying) {
                    Some((first, home, rest)) if dominators.dominates(*home, block) => {
                        let difference = shared.plus(rest, u32::MAX).emit(&mut b);
                        b.func.values[value].args[1] = b.binary(IntOp::Add, *first, difference);
                    }
                    _ if varying.0.keys().any(|factors| factors.len() > 1) => {
                        earlier.insert(varying, (index, block, shared));
                    }
                    _ => {}
                }
            }
            b.keep(value);
        }
    }
    simplify(&b.finish()?)
}

impl Polynomial {
    fn of(func: &Function, value: Value, depth: u32) -> Self {
        let operand = |index: usize| Self::of(func, func.args(value)[index], depth - 1);
        let expanded = match func.op(value) {
            Op::Const(bits) => Some(Self::default().with_term(Factors::new(), bits as u32)),
            Op::Int(IntOp::Add, _) if depth > 0 => Some(operand(0).plus(&operand(1), 1)),
            Op::Int(IntOp::Sub, _) if depth > 0 => Some(operand(0).plus(&operand(1), u32::MAX)),
            Op::Int(IntOp::Mul, _) if depth > 0 => Some(operand(0).times(&operand(1))),
            _ => None,
        };
        let is_small = |sum: &Self| sum.0.len() <= MOST_TERMS && sum.0.keys().all(|term| term.len() <= MOST_FACTORS);
        expanded.filter(is_small).unwrap_or_else(|| Self::default().with_term(Factors::from_slice(&[value]), 1))
    }

    fn with_term(mut self, factors: Factors, coefficient: u32) -> Self {
        let sum = self.0.remove(&factors).unwrap_or(0).wrapping_add(coefficient);
        self.0.extend((sum != 0).then_some((factors, sum)));
        self
    }

    /// `self + other * scale`
    fn plus(self, other: &Self, scale: u32) -> Self {
        other.0.iter().fold(self, |sum, (factors, each)| sum.with_term(factors.clone(), each.wrapping_mul(scale)))
    }

    fn times(&self, other: &Self) -> Self {
        let pairs = self.0.iter().flat_map(|left| other.0.iter().map(move |right| (left, right)));
        pairs.fold(Self::default(), |sum, (left, right)| {
            let mut factors: Factors = left.0.iter().chain(right.0).copied().collect();
            factors.sort_unstable();
            sum.with_term(factors, left.1.wrapping_mul(*right.1))
        })
    }

    /// The terms that may differ between work-items, and those made of parameters alone.
    fn split(self, func: &Function) -> (Self, Self) {
        let is_parameter = |&factor: &Value| matches!(func.op(factor), Op::Input(Input::Word(..)));
        let (shared, varying) = self.0.into_iter().partition(|(factors, _)| factors.iter().all(is_parameter));
        (Self(varying), Self(shared))
    }

    fn emit(&self, b: &mut Builder) -> Value {
        let mut sum = b.word(0);
        for (factors, &coefficient) in &self.0 {
            let is_negative = (coefficient as i32) < 0;
            let one = b.word(1);
            let product = factors.iter().fold(one, |product, &factor| b.binary(IntOp::Mul, product, factor));
            let term = b.binary_imm(IntOp::Mul, product, (coefficient as i32).unsigned_abs().into());
            sum = b.binary(if is_negative { IntOp::Sub } else { IntOp::Add }, sum, term);
        }
        sum
    }
}
