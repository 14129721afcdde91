//! The sizes past which a module is refused.

/// The largest input, in bytes.
pub const MAX_BITCODE_BYTES: usize = 128 << 20;
/// The largest output, in words. The driver accepts no larger module.
pub(crate) const MAX_MODULE_WORDS: usize = 16 << 20;
/// An instruction's length is a 16-bit field.
pub(crate) const MAX_INSTRUCTION_WORDS: usize = 0xFFFF;
/// SPIR-V's limit on the members of a struct, and on the cases of a switch.
pub(crate) const MAX_MEMBERS: usize = 16_383;
/// Nesting of types and of constants, both of which are walked by recursion.
pub(crate) const MAX_NESTING: u32 = 256;
/// No object can be larger, and sums of such sizes cannot overflow.
pub(crate) const MAX_TYPE_BYTES: u64 = 1 << 46;
/// Steps that may add nothing to the output, such as visits to constants that share their parts.
pub(crate) const MAX_STEPS: usize = 64 << 20;
