//! An LLVM module, with only the parts that the translation uses.
//!
//! Values are numbered as in bitcode. The module's variables, functions and constants come first. Inside a function
//! they are followed by its parameters, its own constants, and the results of its instructions.

use std::fmt;
use std::rc::Rc;

use smallvec::SmallVec;
use spirv::StorageClass;

use crate::types::Type;

pub type ValueId = u32;
/// The position of a basic block in its function.
pub type BlockId = u32;

#[derive(Default)]
pub struct Module<'a> {
    pub values: Vec<Constant>,
    pub variables: Vec<Variable>,
    pub functions: Vec<Function<'a>>,
    /// A hash of the bitcode, with which names are kept apart from those of other modules.
    pub fingerprint: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Linkage {
    /// Other modules can use it, and none may define it again.
    External,
    /// Several modules may define it, as with C++'s templates.
    Shared,
    Internal,
}

pub struct Variable {
    pub name: String,
    pub ty: Type,
    pub class: StorageClass,
    pub is_constant: bool,
    /// `None` for a variable that another module defines.
    pub initializer: Option<ValueId>,
    pub linkage: Linkage,
    pub align: Option<u32>,
}

pub struct Function<'a> {
    pub name: String,
    pub result: Type,
    pub parameters: Rc<[Type]>,
    pub attributes: Rc<Attributes>,
    pub linkage: Linkage,
    pub is_kernel: bool,
    pub kernel_info: KernelInfo,
    pub body: Option<Body<'a>>,
}

/// The attributes of a function or of a call.
#[derive(Default)]
pub struct Attributes {
    /// Clang sets this on functions that it knows to be pure.
    pub will_return: bool,
    /// Sorted by the parameter's position.
    pub parameters: Vec<(u32, ParameterAttributes)>,
}

impl Attributes {
    pub fn parameter(&self, position: usize) -> ParameterAttributes {
        let found = self.parameters.binary_search_by_key(&position, |&(position, _)| position as usize);
        found.map(|index| self.parameters[index].1).unwrap_or_default()
    }
}

#[derive(Clone, Copy, Default)]
pub struct ParameterAttributes {
    /// The pointer stands for a copy of an object of this type.
    pub by_value: Option<Type>,
    pub align: Option<u32>,
}

/// What Clang's metadata says about a kernel. Each list has an entry for each argument.
#[derive(Default)]
pub struct KernelInfo {
    pub names: Vec<String>,
    pub type_names: Vec<String>,
    /// The type names with typedefs resolved.
    pub base_type_names: Vec<String>,
    pub type_qualifiers: Vec<String>,
    pub access_qualifiers: Vec<String>,
    pub required_size: Vec<u32>,
    pub size_hint: Vec<u32>,
    pub sub_group_size: Vec<u32>,
    /// The type, and whether it is a signed integer.
    pub type_hint: Option<(Type, bool)>,
}

pub struct Constant {
    pub ty: Type,
    pub kind: ConstantKind,
}

pub enum ConstantKind {
    /// The address of the variable with this index.
    Variable(usize),
    Function(usize),
    Alias(ValueId),
    /// All zeros, or undefined.
    Zero,
    /// The bits of a number, or of each lane of a vector.
    Number(u128),
    /// The bits of each element of an array or a vector.
    Numbers(Vec<u64>),
    Aggregate(Vec<ValueId>),
    Expression(Box<Operation>),
    Assembly(Box<Assembly>),
    Unsupported(&'static str),
}

pub struct Assembly {
    pub text: String,
    pub constraints: String,
}

#[derive(Default)]
pub struct Body<'a> {
    pub constants: Vec<Constant>,
    pub instructions: Vec<Instruction<'a>>,
    /// Each block's part of `instructions`. The last of them ends the block.
    pub blocks: Vec<std::ops::Range<usize>>,
}

pub struct Instruction<'a> {
    pub operation: Operation,
    pub result: Option<ValueId>,
    pub location: Option<Location<'a>>,
}

#[derive(Clone, Copy)]
pub struct Location<'a> {
    pub file: &'a [u8],
    pub line: u32,
    pub column: u32,
}

impl fmt::Display for Location<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}:{}:{}", String::from_utf8_lossy(self.file), self.line, self.column)
    }
}

pub type Operands = SmallVec<[ValueId; 4]>;

/// What an instruction or a constant expression does. LLVM's language reference describes each.
pub enum Operation {
    Binary {
        operator: Operator,
        left: ValueId,
        right: ValueId,
        no_signed_wrap: bool,
    },
    Negate(ValueId),
    Freeze(ValueId),
    Cast {
        cast: Cast,
        value: ValueId,
        to: Type,
    },
    Compare {
        predicate: Predicate,
        left: ValueId,
        right: ValueId,
    },
    Select {
        condition: ValueId,
        if_true: ValueId,
        if_false: ValueId,
    },
    ExtractElement {
        vector: ValueId,
        index: ValueId,
    },
    InsertElement {
        vector: ValueId,
        element: ValueId,
        index: ValueId,
    },
    Shuffle {
        first: ValueId,
        second: ValueId,
        mask: ValueId,
    },
    ExtractValue {
        aggregate: ValueId,
        path: Operands,
    },
    InsertValue {
        aggregate: ValueId,
        value: ValueId,
        path: Operands,
    },
    /// `getelementptr`.
    Address {
        pointee: Type,
        base: ValueId,
        indices: Operands,
        in_bounds: bool,
    },
    Alloca {
        ty: Type,
        count: ValueId,
        align: Option<u32>,
    },
    Load {
        ty: Type,
        pointer: ValueId,
        access: Access,
    },
    Store {
        pointer: ValueId,
        value: ValueId,
        access: Access,
    },
    /// `atomicrmw`.
    Update {
        update: Update,
        pointer: ValueId,
        value: ValueId,
        order: Order,
    },
    CompareExchange {
        pointer: ValueId,
        expected: ValueId,
        desired: ValueId,
        success: Order,
        failure: Order,
    },
    Fence(Order),
    Call {
        callee: ValueId,
        arguments: Operands,
        result: Type,
        attributes: Rc<Attributes>,
    },
    Phi {
        ty: Type,
        incoming: Vec<(ValueId, BlockId)>,
    },
    Return(Option<ValueId>),
    /// With a condition there are two targets, and the first is taken if it holds.
    Branch {
        condition: Option<ValueId>,
        targets: SmallVec<[BlockId; 2]>,
        unroll: Option<Unroll>,
    },
    Switch {
        selector: ValueId,
        default: BlockId,
        cases: Vec<(ValueId, BlockId)>,
    },
    Unreachable,
    Unsupported(&'static str),
}

impl Operation {
    /// The blocks that can run after this instruction, if it ends one.
    pub fn successors(&self) -> SmallVec<[BlockId; 2]> {
        match self {
            Operation::Branch { targets, .. } => targets.clone(),
            Operation::Switch { default, cases, .. } => cases.iter().map(|case| case.1).chain([*default]).collect(),
            _ => SmallVec::new(),
        }
    }
}

/// Floats use the signed forms of division and remainder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Add,
    Sub,
    Mul,
    UDiv,
    SDiv,
    URem,
    SRem,
    Shl,
    LShr,
    AShr,
    And,
    Or,
    Xor,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cast {
    /// Truncates or extends an integer.
    Resize {
        signed: bool,
    },
    FloatToInt {
        signed: bool,
    },
    IntToFloat {
        signed: bool,
    },
    FloatResize,
    PointerToInt,
    IntToPointer,
    Bits,
    AddressSpace,
}

#[derive(Clone, Copy)]
pub enum Predicate {
    Int(Comparison),
    /// A set of the outcomes that make it true: 1 for equal, 2 for greater, 4 for less and 8 for unordered.
    Float(u8),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Comparison {
    Eq,
    Ne,
    UGt,
    UGe,
    ULt,
    ULe,
    SGt,
    SGe,
    SLt,
    SLe,
}

#[derive(Clone, Copy, Default)]
pub struct Access {
    pub align: Option<u32>,
    pub is_volatile: bool,
    /// `None` unless the access is atomic.
    pub order: Option<Order>,
}

impl Access {
    pub fn aligned(align: u64) -> Self {
        Access { align: u32::try_from(align).ok(), ..Access::default() }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    Relaxed,
    Acquire,
    Release,
    AcquireRelease,
    Sequential,
}

/// What an atomic read-modify-write does. Floats use `Add`, `Sub`, and the signed minimum and maximum.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Update {
    Exchange,
    Add,
    Sub,
    And,
    Nand,
    Or,
    Xor,
    SMax,
    SMin,
    UMax,
    UMin,
}

/// The source's `#pragma unroll`, which Clang puts on a loop's backward branch.
#[derive(Clone, Copy)]
pub enum Unroll {
    Never,
    Fully,
    By(u32),
}
