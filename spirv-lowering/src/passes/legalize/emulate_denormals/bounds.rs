//! How near to zero, and how far from it, a double can be. An operation that this keeps away from the denormals gives
//! the same result whether or not they are flushed.

use cranelift_entity::SecondaryMap;

use crate::ir::*;

/// The exponents of the smallest denormal, of the smallest normal number, and of the first power of two that overflows.
const LOWEST: i32 = -1074;
const LOWEST_NORMAL: i32 = -1022;
const OVERFLOW: i32 = 1024;
const DIGITS: i32 = 53;

/// Exponents of two that bound a double, unless it is zero, infinite or NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bounds {
    /// The magnitude is at least this.
    pub floor: i32,
    /// The magnitude is at most this.
    pub ceiling: i32,
    /// The value is a multiple of this. So is a sum of such values, however much of it cancels.
    quantum: i32,
    is_constant: bool,
}

/// What is true of every double.
impl Default for Bounds {
    fn default() -> Self {
        Bounds::new(LOWEST, OVERFLOW, LOWEST)
    }
}

impl Bounds {
    const ZERO: Bounds = Bounds { floor: OVERFLOW, ceiling: LOWEST, quantum: OVERFLOW, is_constant: true };

    fn new(floor: i32, ceiling: i32, quantum: i32) -> Self {
        let [floor, ceiling, quantum] =
            [floor.max(quantum), ceiling, quantum.max(floor - (DIGITS - 1))].map(|it| it.clamp(LOWEST, OVERFLOW));
        Bounds { floor, ceiling, quantum, is_constant: false }
    }

    fn of_constant(bits: u64) -> Self {
        let (field, fraction) = ((bits >> 52) as i32 & 0x7ff, bits & ((1 << 52) - 1));
        let digits = if field == 0 { fraction } else { fraction | 1 << 52 };
        if digits == 0 || field == 0x7ff {
            return Bounds::ZERO;
        }
        let unit = LOWEST + (field - 1).max(0);
        let floor = unit + digits.ilog2() as i32;
        Bounds { floor, ceiling: floor + 1, quantum: unit + digits.trailing_zeros() as i32, is_constant: true }
    }

    pub fn above(floor: i32) -> Self {
        Bounds::new(floor, OVERFLOW, LOWEST)
    }

    /// What still holds after any number of such values have been added up.
    pub fn after_sums(self) -> Self {
        Bounds::new(LOWEST, OVERFLOW, self.quantum)
    }

    pub fn is_as_coarse_as(self, other: Bounds) -> bool {
        self.quantum >= other.quantum
    }

    pub fn may_be_denormal(self) -> bool {
        self.floor < LOWEST_NORMAL
    }

    pub fn within(self, floor: i32, ceiling: i32) -> Self {
        if self.is_constant {
            self
        } else {
            Bounds::new(self.floor.max(floor), self.ceiling.min(ceiling), self.quantum)
        }
    }

    fn either(self, other: Bounds) -> Self {
        Bounds::new(self.floor.min(other.floor), self.ceiling.max(other.ceiling), self.quantum.min(other.quantum))
    }

    /// The exact product, which may lie outside a double's range.
    fn times(self, other: Bounds) -> Self {
        Bounds {
            floor: self.floor + other.floor,
            ceiling: self.ceiling + other.ceiling,
            quantum: self.quantum + other.quantum,
            is_constant: false,
        }
    }

    /// The floor of a value that cannot be zero.
    fn certain_floor(self) -> Option<i32> {
        (self.is_constant && self != Bounds::ZERO).then_some(self.floor)
    }

    /// The exact sum of two terms that have at most `digits` bits each. Terms that cancel are of one size, so their
    /// sum is no smaller than their last bit.
    fn plus(self, other: Bounds, digits: i32) -> Self {
        let quantum = self.quantum.min(other.quantum);
        let floor = match self.certain_floor().max(other.certain_floor()) {
            Some(floor) => floor - digits - 1,
            None => self.floor.min(other.floor).min(self.floor.max(other.floor) - digits - 1),
        };
        Bounds { floor: floor.max(quantum), ceiling: self.ceiling.max(other.ceiling) + 1, quantum, is_constant: false }
    }

    /// Whether adding anything up to 2^`ceiling` leaves it as it is.
    fn absorbs(self, ceiling: i32) -> bool {
        self.certain_floor().is_some_and(|floor| !self.may_be_denormal() && ceiling < floor - DIGITS - 2)
    }
}

/// The instructions that make a double from doubles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Add,
    Sub,
    Mul,
    Fma,
    Div,
    Sqrt,
    Neg,
    Abs,
}

impl Operation {
    /// The library rounds doubles to integers with the adder, and has no use for Vulkan's other functions of them.
    pub fn of(func: &Function, value: Value) -> Option<Self> {
        let operation = match func.op(value) {
            Op::Float(FloatOp::Add, _) => Operation::Add,
            Op::Float(FloatOp::Sub, _) => Operation::Sub,
            Op::Float(FloatOp::Mul, _) => Operation::Mul,
            Op::Float(FloatOp::Div, _) => Operation::Div,
            Op::Math(Math::Fma) => Operation::Fma,
            Op::Math(Math::Sqrt) => Operation::Sqrt,
            Op::Math(Math::Neg) => Operation::Neg,
            Op::Math(Math::Abs) => Operation::Abs,
            _ => return None,
        };
        (func.ty(value) == Ty::F64).then_some(operation)
    }

    fn before_rounding(self, operands: &[Bounds]) -> Bounds {
        let a = operands[0];
        let inexact = |floor, ceiling| Bounds { floor, ceiling, quantum: LOWEST, is_constant: false };
        match self {
            Operation::Add | Operation::Sub => a.plus(operands[1], DIGITS),
            Operation::Mul => a.times(operands[1]),
            Operation::Fma => a.times(operands[1]).plus(operands[2], 2 * DIGITS),
            Operation::Div => inexact(a.floor - operands[1].ceiling, a.ceiling - operands[1].floor),
            Operation::Sqrt => inexact(a.floor >> 1, (a.ceiling >> 1) + 1),
            Operation::Neg | Operation::Abs => a,
        }
    }

    pub fn result(self, operands: &[Bounds]) -> Bounds {
        let exact = self.before_rounding(operands);
        Bounds::new(exact.floor, exact.ceiling, exact.quantum)
    }

    pub fn is_safe_at(self, func: &Function, all: &SecondaryMap<Value, Bounds>, value: Value) -> bool {
        self.is_safe(&func.args(value).iter().map(|&arg| all[arg]).collect::<Vec<_>>())
    }

    /// Whether hardware that flushes denormals gives the right result.
    fn is_safe(self, operands: &[Bounds]) -> bool {
        let flush_is_harmless = |index: usize| match (self, index) {
            _ if !operands[index].may_be_denormal() => true,
            (Operation::Add | Operation::Sub, _) => operands[1 - index].absorbs(LOWEST_NORMAL),
            // Only a constant is sure not to be infinite, which a flushed operand would turn into NaN.
            (Operation::Fma, 0 | 1) => {
                let other = operands[1 - index];
                other.certain_floor().is_some() && operands[2].absorbs(LOWEST_NORMAL + other.ceiling)
            }
            _ => false,
        };
        let only_moves_sign = matches!(self, Operation::Neg | Operation::Abs);
        only_moves_sign
            || (0..operands.len()).all(flush_is_harmless) && !self.before_rounding(operands).may_be_denormal()
    }

    /// Narrows the operands' bounds until the operation is safe: as few of them as possible, and no further than to
    /// `floor` unless a constant operand forces it. Only a divisor's ceiling is lowered.
    pub fn safe_operands(self, operands: &[Bounds], floor: i32) -> Option<Vec<Bounds>> {
        let mut narrowed = operands.to_vec();
        let mut lowest_first: Vec<usize> = (0..operands.len()).collect();
        lowest_first.sort_by_key(|&index| operands[index].floor);
        for floor in (floor..OVERFLOW).step_by(8) {
            for &index in &lowest_first {
                if self.is_safe(&narrowed) {
                    return Some(narrowed);
                }
                let is_divisor = self == Operation::Div && index == 1;
                narrowed[index] = narrowed[index].within(floor, if is_divisor { (-floor).max(0) } else { OVERFLOW });
            }
        }
        None
    }
}

/// The bounds of every double of a function.
pub fn of_all(func: &Function) -> SecondaryMap<Value, Bounds> {
    let cfg = Cfg::new(func);
    let mut all: SecondaryMap<Value, Bounds> = SecondaryMap::new();
    for (value, inst) in &func.values {
        if let (Op::Const(bits), Ty::F64) = (inst.op, inst.ty) {
            all[value] = Bounds::of_constant(bits);
        }
    }
    for &block in &cfg.order {
        let data = &func.blocks[block];
        for (index, &param) in data.params.iter().enumerate().filter(|_| !cfg.is_header(block)) {
            let passed = |&(from, edge): &(Block, usize)| all[func.blocks[from].terminator.edges()[edge].args[index]];
            all[param] = cfg.preds[block].iter().map(passed).fold(Bounds::ZERO, Bounds::either);
        }
        for &value in data.insts.iter().filter(|&&value| func.ty(value) == Ty::F64) {
            let operands: Vec<Bounds> = func.args(value).iter().map(|&arg| all[arg]).collect();
            all[value] = match (Operation::of(func, value), func.op(value)) {
                (Some(operation), _) => operation.result(&operands),
                (_, Op::Select) => {
                    let floor = floor_unless(func, func.args(value)[0], func.args(value)[2]).unwrap_or(LOWEST);
                    operands[1].either(operands[2].within(floor, OVERFLOW))
                }
                (_, Op::Cast(Cast::Bits)) => of_bits(func, func.args(value)[0]),
                (_, Op::Math(Math::FMin | Math::FMax)) => operands[0].either(operands[1]),
                (_, Op::Cast(Cast::SToF | Cast::UToF)) => Bounds::new(0, 64, 0),
                // From a float or a half.
                (_, Op::Cast(Cast::FloatResize)) => Bounds::new(-149, 128, -149),
                _ => Bounds::default(),
            };
        }
    }
    all
}

/// The floor of `value` where `condition` is false, if that is `|value| < constant`.
fn floor_unless(func: &Function, condition: Value, value: Value) -> Option<i32> {
    let (Op::FloatCompare(FloatCompare::Lt), &[magnitude, limit]) = (func.op(condition), func.args(condition)) else {
        return None;
    };
    let is_magnitude = func.op(magnitude) == Op::Math(Math::Abs) && func.args(magnitude) == [value];
    let limit = func.constant(limit).filter(|&bits| is_magnitude && f64::from_bits(bits) > 0.0)?;
    Bounds::of_constant(limit).certain_floor()
}

/// The bounds of a double that is made from an integer's bits.
fn of_bits(func: &Function, bits: Value) -> Bounds {
    let exponent = |bits: u64| (bits >> 52 & 0x7ff) as i32 - 1023;
    let surely_set = surely_set(func, bits, 3);
    let floor = if exponent(surely_set) < LOWEST_NORMAL { LOWEST } else { exponent(surely_set) };
    let known = func.values[bits].known;
    Bounds::new(floor, if known.is_non_negative(Ty::I64) { exponent(known.max) + 1 } else { OVERFLOW }, LOWEST)
}

fn surely_set(func: &Function, value: Value, depth: u32) -> u64 {
    match (func.op(value), func.args(value)) {
        (Op::Const(bits), _) => bits,
        (Op::Int(IntOp::Or, _), &[a, b]) if depth > 0 => {
            surely_set(func, a, depth - 1) | surely_set(func, b, depth - 1)
        }
        _ => 0,
    }
}
