//! The module's table of types.
//!
//! Clang spells images, samplers and events in one of three ways:
//!
//! | Clang | `read_only image2d_t` |
//! |---|---|
//! | 17 and later | `target("spirv.Image", void, 1, 0, 0, 0, 0, 0, 0)` |
//! | 15 and 16, with `-no-opaque-pointers` | `%opencl.image2d_ro_t addrspace(1)*` |
//! | 15 and 16 | `ptr addrspace(1)` |
//!
//! The first two become the same type here. The third stays a pointer, and is converted where it is used.

use rustc_hash::FxHashMap;
use spirv::{AccessQualifier, Dim, StorageClass};

use super::Reader;
use super::stream::{Fields, Record};
use crate::error::Result;
use crate::types::{Image, Kind, Type};

mod code {
    pub const COUNT: u64 = 1;
    pub const VOID: u64 = 2;
    pub const FLOAT: u64 = 3;
    pub const DOUBLE: u64 = 4;
    pub const OPAQUE_STRUCT: u64 = 6;
    pub const INTEGER: u64 = 7;
    pub const TYPED_POINTER: u64 = 8;
    pub const HALF: u64 = 10;
    pub const ARRAY: u64 = 11;
    pub const VECTOR: u64 = 12;
    pub const QUAD: u64 = 14;
    pub const LITERAL_STRUCT: u64 = 18;
    /// Names the type that comes next.
    pub const NAME: u64 = 19;
    pub const NAMED_STRUCT: u64 = 20;
    pub const FUNCTION: u64 = 21;
    pub const BRAIN_FLOAT: u64 = 23;
    pub const POINTER: u64 = 25;
    pub const TARGET: u64 = 26;
}

/// The storage class of one of `spir64`'s address spaces.
pub fn storage_class(address_space: u64) -> Option<StorageClass> {
    use StorageClass::{CrossWorkgroup, Function, Generic, UniformConstant, Workgroup};
    [Function, CrossWorkgroup, UniformConstant, Workgroup, Generic].get(address_space as usize).copied()
}

impl Reader<'_> {
    pub fn read_types(&mut self) -> Result<()> {
        let mut record = Record::default();
        let mut name = String::new();
        // What a pointer to each of Clang's `opencl.*` structs stands for.
        let mut handles = FxHashMap::default();
        while self.stream.next_record(&mut record)? {
            let mut fields = record.fields();
            let ty = match record.code {
                code::COUNT => continue,
                code::NAME => {
                    name = fields.text(64);
                    continue;
                }
                code::VOID => Type::VOID,
                code::HALF => Type::F16,
                code::FLOAT => Type::F32,
                code::DOUBLE => Type::F64,
                code::QUAD => Type::LONG_DOUBLE,
                code::INTEGER => self.types.int(fields.index()?),
                code::POINTER => self.pointer_type(fields.take()?),
                code::TYPED_POINTER => match handles.get(&fields.take()?) {
                    Some(&handle) => handle,
                    None => self.pointer_type(fields.take()?),
                },
                code::ARRAY => {
                    let count = fields.take()?;
                    self.types.get(Kind::Array(self.ty(fields.take()?)?, count))
                }
                code::VECTOR => {
                    let count = fields.index()?;
                    self.types.vector(self.ty(fields.take()?)?, count)
                }
                code::LITERAL_STRUCT | code::NAMED_STRUCT => {
                    let packed = fields.take()? != 0;
                    let members = self.type_list(fields)?;
                    self.types.structure(&members, packed)
                }
                code::FUNCTION => {
                    let _is_variadic = fields.take()?;
                    let result = self.ty(fields.take()?)?;
                    self.types.get(Kind::Function { result, parameters: self.type_list(fields)?.into() })
                }
                code::OPAQUE_STRUCT => {
                    if let Some(name) = name.strip_prefix("opencl.").and_then(|name| name.strip_suffix("_t")) {
                        handles.insert(self.type_table.len() as u64, self.named_handle(name));
                    }
                    self.types.structure(&[], false)
                }
                code::TARGET => self.target_type(&name, fields),
                code::BRAIN_FLOAT => self.types.unsupported("__bf16"),
                // Labels, metadata and tokens, which no value that is translated has.
                other => self.types.unsupported(&format!("LLVM's type number {other}")),
            };
            self.type_table.push(ty);
            name.clear();
        }
        Ok(())
    }

    fn type_list(&self, fields: Fields) -> Result<Vec<Type>> {
        fields.0.iter().map(|&number| self.ty(number)).collect()
    }

    fn pointer_type(&mut self, address_space: u64) -> Type {
        match storage_class(address_space) {
            Some(class) => self.types.pointer(class, Type::I8),
            None => self.types.unsupported(&format!("address space {address_space}")),
        }
    }

    fn named_handle(&mut self, name: &str) -> Type {
        match (name, Image::parse(name)) {
            (_, Some(image)) => self.types.get(Kind::Image(image)),
            ("sampler", _) => Type::SAMPLER,
            ("event", _) => Type::EVENT,
            ("pipe_ro" | "pipe_wo" | "reserve_id", _) => self.types.unsupported("pipes"),
            ("queue" | "clk_event", _) => self.types.unsupported("device-side enqueue"),
            _ => self.types.unsupported(&format!("the type `{name}_t`")),
        }
    }

    fn target_type(&mut self, name: &str, fields: Fields) -> Type {
        match (name, fields.0) {
            ("spirv.Sampler", _) => Type::SAMPLER,
            ("spirv.Event", _) => Type::EVENT,
            // After a count of types and that one type come the operands of `OpTypeImage`.
            ("spirv.Image", &[1, _, dim, depth, array, 0, _, _, access]) => {
                match Dim::from_u32(dim as u32).zip(AccessQualifier::from_u32(access as u32)) {
                    Some((dim, access)) => {
                        self.types.get(Kind::Image(Image { dim, is_depth: depth == 1, is_array: array == 1, access }))
                    }
                    None => self.types.unsupported("this kind of image"),
                }
            }
            ("spirv.Image", _) => self.types.unsupported("multisampled images"),
            ("spirv.Pipe" | "spirv.ReserveId", _) => self.types.unsupported("pipes"),
            ("spirv.Queue" | "spirv.DeviceEvent", _) => self.types.unsupported("device-side enqueue"),
            _ => self.types.unsupported(&format!("the type `{name}`")),
        }
    }
}
