//! The sizes past which a program is refused. docs/compiler.md lists them.

/// The largest module that is accepted, in bytes.
pub const MAX_MODULE_BYTES: usize = 64 << 20;
/// SPIR-V's own limit on ids.
pub(crate) const MAX_ID_BOUND: u32 = 0x3F_FFFF;
/// Scalar instructions in a program as read, and in one kernel after inlining.
pub(crate) const MAX_INSTRUCTIONS: usize = 1 << 22;
/// Nesting of types, of constant expressions and of calls.
pub(crate) const MAX_NESTING: usize = 128;
/// lavapipe miscompiles loops nested 80 deep.
pub(crate) const MAX_LOOP_DEPTH: usize = 64;
/// Scalars in a vector, struct or array that is used as a value rather than through a pointer.
pub(crate) const MAX_VALUE_SCALARS: u64 = 1 << 16;
/// A program's constants and program-scope variables together.
pub(crate) const MAX_DATA_BYTES: u64 = 256 << 20;
/// The private memory of one work-item that stays in memory.
pub(crate) const MAX_PRIVATE_BYTES: u64 = 512 << 10;
/// The local memory of one kernel. Devices allow far less, which the runtime checks.
pub(crate) const MAX_LOCAL_BYTES: u64 = 1 << 30;
/// One argument that is passed by value.
pub(crate) const MAX_ARGUMENT_BYTES: u64 = 64 << 10;
/// A ballot has this many bits.
pub const MAX_SUBGROUP_SIZE: u32 = 128;
