//! Reaches global memory through storage-buffer descriptors, on devices without device addresses.
//!
//! A pointer's high word tells its buffer from the others, and its low word is a byte offset. The memory pass has
//! chosen each access's buffer. Here the buffer is declared once for each type that is accessed, all on one binding.

use spirv::{Decoration, Op as Spv, StorageClass};

use super::Writer;
use super::module::Id;
use crate::ir::*;
use crate::{Binding, BufferSource};

impl Writer<'_> {
    /// The variable that shows `source` as an array of `element`, which is `bytes` long.
    pub fn buffer_view(&mut self, source: BufferSource, element: Id, bytes: u32, decoration: Option<Decoration>) -> Id {
        if let Some(&variable) = self.buffer_views.get(&(source, element, decoration)) {
            return variable;
        }
        let array = self.m.runtime_array(element);
        self.m.decorate(array, Decoration::ArrayStride, &[bytes]);
        let block = self.m.block(array, decoration.as_slice());
        let variable = self.m.variable(StorageClass::StorageBuffer, block);
        let binding = Binding::Buffer(source);
        let number = self.shader.bindings.iter().position(|&bound| bound == binding).unwrap_or_else(|| {
            self.shader.bindings.push(binding);
            self.binding_ids.push((variable, block));
            self.binding_ids.len() - 1
        });
        self.m.decorate(variable, Decoration::DescriptorSet, &[0]);
        self.m.decorate(variable, Decoration::Binding, &[number as u32]);
        self.m.decorate(variable, Decoration::Aliased, &[]);
        self.buffer_views.insert((source, element, decoration), variable);
        variable
    }

    /// The index of the element at `address`. Every access is aligned to its size, which is a power of two.
    pub fn element_index(&mut self, address: Value, bytes: u32) -> Id {
        let address = self.id(address);
        let offset = match self.launch.target.features.int64 {
            true => self.m.scalar_value(Spv::UConvert, Ty::I32, &[address]),
            false => self.m.scalar_value(Spv::CompositeExtract, Ty::I32, &[address, 0]),
        };
        let shift = self.m.word(bytes.ilog2());
        self.m.scalar_value(Spv::ShiftRightLogical, Ty::I32, &[offset, shift])
    }
}
