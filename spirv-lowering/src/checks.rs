//! The contract between a checked shader and the runtime: the check buffer, and what its records mean.
//!
//! The buffer is made of 32-bit words. A [`Header`] comes first, and then an [`Entry`] for each object. Those say where
//! the rest is: a [`Record`] for each [`Trap`], and the shadow memory. All but the header, the entries and the bitmaps
//! starts as zeros.

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Header {
    /// The word at which the records start.
    pub records: u32,
    /// The entries among which a pointer of unknown origin is looked up. They are sorted, and do not overlap.
    pub first_listed: u32,
    pub listed: u32,
    /// The word at which the work-groups' shadows start.
    pub groups: u32,
    /// [`Plan::group_words`], which the compiler learns too late to put in the code.
    pub group_words: u32,
    pub padding: u32,
    /// This many work-groups have a shadow, the next `skipped_groups` have none, and the rest have one again.
    pub leading_groups: u64,
    pub skipped_groups: u64,
}

/// The bounds of an object, and its shadow memory.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Entry {
    /// Added to an offset from the kernel's pointer, this gives one from the object's start. For a listed entry, it
    /// does the same for an address.
    pub bias: u64,
    pub size: u64,
    /// The word at which its bitmap starts, or 0 for none. That has a bit for each byte, set once it has been written.
    pub bitmap: u32,
    /// The word at which its cells start, or 0 for none. In local memory it counts from the work-group's shadow. Each
    /// granule has two cells, for its last write and its last read.
    pub cells: u32,
    pub is_writable: u32,
    pub is_local: u32,
}

/// The entry of a pointer that leads to no object. Its size is 0.
pub const NO_OBJECT: u32 = 0;
/// The entry of a pointer that is not checked. It is writable, and has the largest size.
pub const UNCHECKED: u32 = 1;
/// The entry of the first of [`Plan::objects`].
pub const FIRST_OBJECT: u32 = 2;

/// How often a trap was sprung, and the details of the first time.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Record {
    pub count: u32,
    pub entry: u32,
    /// From the object's start. For [`NO_OBJECT`] it is the address, and at a barrier how many work-items came.
    pub offset: u64,
    pub global_id: [u32; 3],
    pub padding: u32,
}

/// What a checked shader needs, and what it can find.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Plan {
    pub objects: Vec<Subject>,
    pub traps: Vec<Trap>,
    pub group_words: u32,
    /// The bytes of global memory that share their cells, if races there are looked for.
    pub granule: Option<u32>,
    /// The shader uses the listed entries.
    pub looks_up: bool,
}

/// An object that the shader reaches by name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Subject {
    /// The runtime knows its bounds.
    BufferArg(u32),
    LocalArg {
        arg: u32,
        size: u64,
        cells: u32,
    },
    Local {
        name: String,
        size: u64,
        cells: u32,
    },
    Private {
        size: u64,
    },
    Data {
        name: String,
        size: u64,
        is_constant: bool,
    },
}

/// One check at one place in the source.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Trap {
    pub fault: Fault,
    /// The place, and then the calls that lead to it, from the innermost. Empty if the module has no lines.
    pub stack: Vec<SourceLine>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Fault {
    /// It is outside its object, is misaligned, or writes what is read-only.
    Access {
        bytes: u32,
        align: u32,
        writes: bool,
    },
    Unwritten,
    /// This access, and an earlier one by another work-item.
    Race {
        writes: bool,
        other_writes: bool,
    },
    DivergentBarrier,
    DivisionByZero,
    OutsideImage,
    OutsideMember,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SourceLine {
    pub function: String,
    pub file: String,
    pub line: u32,
    pub column: u32,
}
