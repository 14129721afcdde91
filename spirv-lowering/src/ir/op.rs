//! The operations of the IR. Each comment lists the operands.

use super::{FunctionId, Region, Slot, Ty, Variable};
use crate::{BufferSource, Param};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// A leaf with these bits, zero-extended.
    Const(u64),
    /// A leaf: where an object starts, and the base-2 logarithm of that address's alignment.
    Address(Object, u8),
    /// A leaf that comes from outside the kernel.
    Input(Input),
    /// A block's parameter.
    Param,
    /// (value): left by passes that edit in place, and removed by the next rewrite.
    Copy,
    /// (values..): exists only to be taken apart by [`Op::Lane`] as soon as it is built.
    Tuple,
    /// (tuple): one result of a call or of an instruction with several lanes.
    Lane(u32),
    /// (left, right), both of the result's type. `And`, `Or` and `Xor` also take booleans.
    Int(IntOp, Wrap),
    /// (left, right).
    Float(FloatOp, Contraction),
    /// (left, right).
    IntCompare(IntCompare),
    /// (left, right).
    FloatCompare(FloatCompare),
    /// (condition, if true, if false).
    Select,
    /// (value).
    Cast(Cast),
    /// (low, high): joins two integers into one of twice the width.
    Pack,
    /// (integer): the narrower integer that starts at this byte, which is not 0.
    Part(u8),
    /// (operands..).
    Math(Math),
    /// (pointer, index): adds the sign-extended index times this many bytes.
    Offset(i64),
    /// (pointer).
    Load(Access),
    /// (pointer, one value a lane..).
    Store(Access),
    /// (pointer, scope, semantics, value, comparator), as far as the operation has them. The scope and the semantics
    /// are OpenCL SPIR-V's, and need not be constant.
    Atomic(Atomic, Access),
    /// (execution scope, memory scope, semantics).
    Barrier,
    /// (memory scope, semantics).
    Fence,
    /// (arguments..).
    Call(FunctionId),
    /// (arguments..): a call whose results depend on nothing else, and that has no effect.
    PureCall(FunctionId),
    /// (value): keeps a value while control passes through shared bodies, after which its definition dominates nothing.
    Save(Channel),
    /// (): the value that was last saved in the channel.
    Restore(Channel),
    /// (image, ..).
    Image(ImageOp),
    /// Its result depends on which work-items run it, so it counts as an effect and never moves.
    Subgroup(SubgroupOp),
    /// (): the low and the high word of a clock.
    Clock(spirv::Scope),
    /// (the mark of the call that it was inlined at, if it was): in a program that is to be checked, marks what follows
    /// as coming from the source line with this number.
    At(u32),
    /// (condition): in such a program, what the source's next operation needs.
    Expect(Expectation),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Expectation {
    /// It is not zero.
    Divisor,
    /// It is inside its image.
    Texel,
    /// Its indices are inside the arrays that are members of structs.
    Element,
    /// Its operand is no condition, but a loaded value. That keeps the load, which is checked even if it has no use.
    Loaded,
}

impl Op {
    pub fn is_leaf(self) -> bool {
        matches!(self, Op::Const(_) | Op::Address(..) | Op::Input(_))
    }

    /// The result depends on the operands alone, and computing it is harmless wherever they are available.
    pub fn is_pure(self) -> bool {
        match self {
            Op::Param | Op::Load(_) | Op::Restore(_) => false,
            Op::Image(op) => !matches!(op, ImageOp::Read | ImageOp::Sample | ImageOp::Write),
            _ => !self.has_effect(),
        }
    }

    /// It must run even if nothing uses its result.
    pub fn has_effect(self) -> bool {
        match self {
            Op::Load(access) => access.volatile,
            Op::Store(_) | Op::Atomic(..) | Op::Barrier | Op::Fence | Op::Call(_) | Op::Image(ImageOp::Write) => true,
            Op::Subgroup(_) | Op::Clock(_) | Op::Save(_) | Op::At(_) | Op::Expect(_) => true,
            _ => false,
        }
    }

    /// How many results it has. More than one are read with [`Op::Lane`].
    pub fn lanes(self) -> u32 {
        match self {
            Op::Load(access) => access.lanes.into(),
            Op::Image(ImageOp::Read | ImageOp::Sample) | Op::Subgroup(SubgroupOp::Ballot) => 4,
            Op::Clock(_) => 2,
            _ => 1,
        }
    }

    pub fn callee(self) -> Option<FunctionId> {
        match self {
            Op::Call(id) | Op::PureCall(id) => Some(id),
            _ => None,
        }
    }

    pub fn access(self) -> Option<Access> {
        match self {
            Op::Load(access) | Op::Store(access) | Op::Atomic(_, access) => Some(access),
            _ => None,
        }
    }

    pub fn writes_memory(self) -> bool {
        self.access().is_some() && !matches!(self, Op::Load(_) | Op::Atomic(Atomic::Load, _))
    }

    /// Whether it is a volatile store that may go to local memory. Only before memory is laid out.
    pub fn is_volatile_local_store(self) -> bool {
        matches!(self, Op::Store(Access { volatile: true, space: Space::Local | Space::Generic, .. }))
    }

    /// The same memory operation with another access.
    pub fn with_access(self, access: Access) -> Op {
        match self {
            Op::Load(_) => Op::Load(access),
            Op::Store(_) => Op::Store(access),
            Op::Atomic(atomic, _) => Op::Atomic(atomic, access),
            other => other,
        }
    }
}

/// What links saves to their restores. Analyses follow values by the `id`, although several channels share a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Channel {
    pub id: u32,
    /// Its first word in the work-item's frames.
    pub word: u32,
}

impl Channel {
    pub fn words_for(ty: Ty) -> u32 {
        ty.bytes().div_ceil(4) as u32
    }
}

/// Something in memory that a pointer can be derived from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Object {
    Slot(Slot),
    Local(Variable),
    LocalArg(u32),
    /// Two words of local memory that count the work-items at a barrier.
    Arrivals,
    /// The local memory through which emulated sub-groups pass values.
    Exchange,
    /// A constant or program-scope variable in the program's data.
    Data(Variable),
    BufferArg(u32),
    /// An argument that is passed by value, where it lies in the parameter block.
    ValueArg(u32),
    Report,
    Checks,
}

impl Object {
    pub fn space(self) -> Space {
        match self {
            Object::Slot(_) => Space::Private,
            Object::Local(_) | Object::LocalArg(_) | Object::Arrivals | Object::Exchange => Space::Local,
            Object::Data(_) | Object::BufferArg(_) | Object::ValueArg(_) | Object::Report | Object::Checks => {
                Space::Global
            }
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    Private,
    Local,
    /// Constant memory too.
    Global,
    Generic,
    /// After memory is laid out: the "pointer" is a 32-bit index of an element.
    Region(Region),
}

impl Space {
    /// The high word of every pointer into private or local memory. No device has such global addresses.
    pub fn tag(self) -> Option<u64> {
        match self {
            Space::Private => Some(0x4000_0001),
            Space::Local => Some(0x4000_0002),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub space: Space,
    /// In bytes, a power of two.
    pub align: u8,
    /// All accesses to one array have the same number, and their index counts vectors.
    pub lanes: u8,
    pub volatile: bool,
    /// Nothing writes this memory while the kernel runs.
    pub invariant: bool,
    /// The narrower type that a 32-bit value has in memory, on a device that can store it but not compute with it.
    pub stored_as: Option<Ty>,
    /// The buffer of a global access. It counts only on a target that binds buffers as descriptors.
    pub buffer: Option<BufferSource>,
}

impl Access {
    pub fn new(space: Space, align: u64) -> Self {
        Access { space, align: 1, lanes: 1, volatile: false, invariant: false, stored_as: None, buffer: None }
            .aligned(align)
    }

    /// With the largest power of two that divides `align`, up to 16, past which alignment buys nothing.
    pub fn aligned(self, align: u64) -> Self {
        Access { align: 1 << align.trailing_zeros().min(4), ..self }
    }

    /// The access that lies `offset` bytes further on.
    pub fn at(self, offset: u64) -> Self {
        self.aligned(u64::from(self.align) | offset)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Input {
    /// An OpenCL work-item function in one dimension, which specialising replaces.
    Query(Query, u8),
    /// The handle of an image argument.
    Image(u32),
    /// The state of a sampler argument.
    Sampler(u32),
    /// The 32 bits at this byte of an entry of the parameter block.
    Word(Param, u32),
    /// The 64-bit address of an argument in the parameter block.
    ArgAddress(u32),
    /// A word of the push constants, by its index.
    Push(u32),
    /// A 32-bit Vulkan built-in, its component, and the largest value that it can have.
    Builtin(spirv::BuiltIn, u8, u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Query {
    WorkDim,
    GlobalId,
    GlobalSize,
    GlobalOffset,
    GlobalLinearId,
    LocalId,
    LocalSize,
    EnqueuedLocalSize,
    LocalLinearId,
    GroupId,
    GroupCount,
    SubgroupId,
    SubgroupLocalId,
    SubgroupSize,
    SubgroupMaxSize,
    SubgroupCount,
    EnqueuedSubgroupCount,
}

impl Query {
    pub fn is_about_subgroups(self) -> bool {
        use Query::*;
        matches!(
            self,
            SubgroupId | SubgroupLocalId | SubgroupSize | SubgroupMaxSize | SubgroupCount | EnqueuedSubgroupCount
        )
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IntOp {
    Add,
    Sub,
    Mul,
    UDiv,
    SDiv,
    URem,
    SRem,
    And,
    Or,
    Xor,
    Shl,
    LShr,
    AShr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Wrap {
    Wraps,
    /// Signed overflow is undefined. Only address arithmetic relies on it.
    NoSigned,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatOp {
    Add,
    Sub,
    Mul,
    Div,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Contraction {
    /// Rounded on its own, as written.
    Off,
    /// A product and a sum that both allow it may be fused.
    Allowed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IntCompare {
    Eq,
    Ne,
    ULt,
    ULe,
    SLt,
    SLe,
}

/// As in C: only `Ne` is true of a NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatCompare {
    Eq,
    Ne,
    Lt,
    Le,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cast {
    Trunc,
    ZExt,
    SExt,
    Bits,
    FloatResize,
    SToF,
    UToF,
    FToS,
    FToU,
}

/// Single Vulkan instructions, with Vulkan's precision.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Math {
    Neg,
    Abs,
    Floor,
    Ceil,
    Trunc,
    Rint,
    Sqrt,
    Rsqrt,
    Sin,
    Cos,
    Tan,
    Exp,
    Exp2,
    Log,
    Log2,
    Pow,
    /// `a * b + c`, rounded once. Only for a target that has such an instruction, or that emulates denormal doubles.
    Fma,
    /// `a * b + c`, rounded once or twice, as is fastest.
    Mad,
    FMin,
    FMax,
    SMin,
    SMax,
    UMin,
    UMax,
    FindMsb,
    FindLsb,
    PopCount,
    BitReverse,
    UMulHi,
    SMulHi,
    /// The dot products of two words of four bytes: both signed, both unsigned, and signed by unsigned.
    SDot,
    UDot,
    SUDot,
    PackHalf,
    UnpackHalf,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Atomic {
    Load,
    Store,
    Exchange,
    CompareExchange,
    Add,
    SMin,
    SMax,
    UMin,
    UMax,
    And,
    Or,
    Xor,
    /// Like the two after it, this takes and gives a float's bits.
    FloatAdd,
    FloatMin,
    FloatMax,
}

impl Atomic {
    pub fn is_float(self) -> bool {
        matches!(self, Atomic::FloatAdd | Atomic::FloatMin | Atomic::FloatMax)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SubgroupOp {
    /// (condition): four words with a bit for each work-item.
    Ballot,
    /// (word, source lane).
    Shuffle,
    /// (the opcode of an `OpGroupNonUniform` arithmetic, its group operation, value). The first two must fold to
    /// constants.
    Combine,
}

/// Texels are four 32-bit lanes, in the order of the image's memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ImageOp {
    /// (image, axis).
    Extent,
    /// (image): its `cl_channel_order`.
    Order,
    /// (image): its `cl_channel_type`.
    ChannelType,
    /// (image): 1 if it is a 2D image that is bound as a texel buffer, which has no sampler.
    InBuffer,
    /// (image): how many mip levels it has.
    Levels,
    /// (image, x, y, z, level).
    Read,
    /// (image, sampler state, x, y, z), with float coordinates.
    Sample,
    /// (image, x, y, z, level, four lanes).
    Write,
}
