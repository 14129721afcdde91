//! The values that have been set for a kernel's arguments.

use std::sync::Weak;

use smallvec::SmallVec;

use crate::object::Object;
use crate::runtime::memory::Memory;

#[derive(Clone)]
pub enum Value {
    Unset,
    Bytes(SmallVec<[u8; 16]>),
    /// Weak, because setting an argument must not delay the object's destruction.
    Memory(Weak<Object<Memory>>),
    /// An SVM pointer or a device address. 0 is also the null buffer.
    Pointer(u64),
    /// The size of a `local` argument.
    Local(u64),
    Sampler(spirv_lowering::Sampler),
}

#[derive(Clone)]
pub struct Arguments {
    pub values: Vec<Value>,
    /// Device addresses that the kernel reaches by way of memory.
    pub indirect: Vec<u64>,
}

impl Arguments {
    pub fn unset(count: usize) -> Self {
        Self { values: vec![Value::Unset; count], indirect: Vec::new() }
    }

    /// The magnitude of each 32-bit word of the by-value arguments, taken as an integer.
    pub fn magnitudes(&self) -> Box<[u32]> {
        let magnitude =
            |word: &[u8]| (word.iter().rfold(0, |bits, &byte| bits << 8 | u32::from(byte)) as i32).unsigned_abs();
        let by_value =
            self.values.iter().filter_map(|value| if let Value::Bytes(bytes) = value { Some(bytes) } else { None });
        by_value.flat_map(|bytes| bytes.chunks(4).map(magnitude)).collect()
    }
}
