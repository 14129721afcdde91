//! What stands outside functions: types, constants and variables. Each type and constant is written once, on first use.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirv::{AccessQualifier, BuiltIn, Capability, Decoration, Dim, LinkageType, Op, StorageClass};

use super::{Builder, Id, Section, Value};
use crate::types::{Image, Kind, Type};

#[derive(Default)]
pub struct Declared {
    types: FxHashMap<Type, Id>,
    /// By the instruction and its operands, without the result's id.
    instructions: FxHashMap<(Op, SmallVec<[u32; 4]>), Id>,
    /// The value of each integer constant of up to 64 bits.
    integers: FxHashMap<Id, u64>,
}

impl Builder {
    pub fn type_id(&mut self, ty: Type) -> Id {
        if let Some(&id) = self.declared.types.get(&ty) {
            return id;
        }
        let id = self.write_type(ty);
        self.declared.types.insert(ty, id);
        id
    }

    fn write_type(&mut self, ty: Type) -> Id {
        if !self.types.is_regular(ty) {
            let bytes = self.types.bytes(self.types.size(ty));
            return self.type_id(bytes);
        }
        match self.types.kind(ty).clone() {
            Kind::Void => self.declare_type(Op::TypeVoid, &[]),
            Kind::Int(1) => self.declare_type(Op::TypeBool, &[]),
            Kind::Int(65..) => {
                let halves = self.types.get(Kind::Array(Type::I64, 2));
                self.type_id(halves)
            }
            Kind::Int(_) => {
                let bits = 8 * self.types.size(ty) as u32;
                match bits {
                    8 => self.require(Capability::Int8),
                    16 => self.require(Capability::Int16),
                    _ => {}
                }
                self.declare_type(Op::TypeInt, &[bits, 0])
            }
            Kind::Float(bits) => {
                // Halves in memory need less than halves as values do.
                match bits {
                    16 => self.require(Capability::Float16Buffer),
                    64 => self.require(Capability::Float64),
                    _ => {}
                }
                self.declare_type(Op::TypeFloat, &[bits])
            }
            Kind::Vector(lane, count) => {
                if count > 4 {
                    self.require(Capability::Vector16);
                }
                let lane = self.type_id(lane);
                self.declare_type(Op::TypeVector, &[lane, count])
            }
            Kind::Array(element, count) => {
                let operands = [self.type_id(element), self.int(Type::I64, count.into()).id];
                self.declare_type(Op::TypeArray, &operands)
            }
            Kind::Struct { members, packed } => {
                let members: Vec<Id> = members.iter().map(|&member| self.type_id(member)).collect();
                let id = self.new_id();
                self.emit(Section::Globals, Op::TypeStruct, &[&[id], &members]);
                if packed {
                    self.decorate(id, Decoration::CPacked, &[]);
                }
                id
            }
            Kind::Pointer(class, pointee) => {
                if class == StorageClass::Generic {
                    self.require(Capability::GenericPointer);
                }
                let pointee = self.type_id(pointee);
                self.declare_type(Op::TypePointer, &[class as u32, pointee])
            }
            Kind::Image(image) => self.write_image_type(image),
            Kind::SampledImage(image) => {
                let image = self.type_id(image);
                self.declare_type(Op::TypeSampledImage, &[image])
            }
            Kind::Sampler => self.declare_type(Op::TypeSampler, &[]),
            Kind::Event => self.declare_type(Op::TypeEvent, &[]),
            Kind::Function { .. } | Kind::LongDouble => self.refuse("a function as a value", ty).id,
            Kind::Unsupported(what) => self.refuse(&*what, ty).id,
        }
    }

    fn write_image_type(&mut self, Image { dim, is_depth, is_array, access }: Image) -> Id {
        self.require(Capability::ImageBasic);
        match dim {
            Dim::Dim1D => self.require(Capability::Sampled1D),
            Dim::DimBuffer => self.require(Capability::SampledBuffer),
            _ => {}
        }
        if access == AccessQualifier::ReadWrite {
            self.require(Capability::ImageReadWrite);
        }
        let void = self.type_id(Type::VOID);
        self.declare_type(Op::TypeImage, &[void, dim as u32, is_depth.into(), is_array.into(), 0, 0, 0, access as u32])
    }

    pub fn function_type(&mut self, result: Type, parameters: &[Type]) -> Id {
        let operands: Vec<Id> = [result].iter().chain(parameters).map(|&ty| self.type_id(ty)).collect();
        self.declare_type(Op::TypeFunction, &operands)
    }

    fn declare_type(&mut self, op: Op, operands: &[u32]) -> Id {
        self.declare(op, operands, 0)
    }

    /// Writes an instruction unless it exists. Its id goes in at `id_position` of the operands.
    fn declare(&mut self, op: Op, operands: &[u32], id_position: usize) -> Id {
        let key = (op, SmallVec::from_slice(operands));
        if let Some(&id) = self.declared.instructions.get(&key) {
            return id;
        }
        let id = self.new_id();
        self.emit(Section::Globals, op, &[&operands[..id_position], &[id], &operands[id_position..]]);
        self.declared.instructions.insert(key, id);
        id
    }

    /// Any kind of constant, from its instruction and the operands after its id.
    pub fn constant(&mut self, op: Op, ty: Type, operands: &[u32]) -> Value {
        let mut all: SmallVec<[u32; 4]> = SmallVec::from_slice(&[self.value_type_id(ty)]);
        all.extend_from_slice(operands);
        Value { id: self.declare(op, &all, 1), ty }
    }

    /// The id of a type that a value has, as opposed to one that only memory has.
    pub(super) fn value_type_id(&mut self, ty: Type) -> Id {
        if self.types.lane(ty) == Type::F16 {
            self.require(Capability::Float16);
        }
        self.type_id(ty)
    }

    /// The integer or the float that has these low bits. A vector has it in each lane.
    pub fn int(&mut self, ty: Type, bits: u128) -> Value {
        let width = self.types.bits(ty);
        if width == 0 {
            return self.refuse("a number of a type that is not numeric", ty);
        }
        let bits = bits & u128::MAX >> (128 - width);
        if let Kind::Vector(lane, count) = *self.types.kind(ty) {
            let lane = self.int(lane, bits).id;
            return self.constant(Op::ConstantComposite, ty, &vec![lane; count as usize]);
        }
        let value = match width {
            1 => self.constant(if bits == 0 { Op::ConstantFalse } else { Op::ConstantTrue }, ty, &[]),
            2..=32 => self.constant(Op::Constant, ty, &[bits as u32]),
            33..=64 => self.constant(Op::Constant, ty, &[bits as u32, (bits >> 32) as u32]),
            _ => {
                let halves = [self.int(Type::I64, bits).id, self.int(Type::I64, bits >> 64).id];
                return self.constant(Op::ConstantComposite, ty, &halves);
            }
        };
        self.declared.integers.insert(value.id, bits as u64);
        value
    }

    pub fn word(&mut self, value: u32) -> Value {
        self.int(Type::I32, value.into())
    }

    /// A constant `float` or `double`.
    pub fn float(&mut self, ty: Type, value: f64) -> Value {
        let bits = if self.types.lane(ty) == Type::F64 { value.to_bits() } else { (value as f32).to_bits().into() };
        self.int(ty, bits.into())
    }

    pub fn zero(&mut self, ty: Type) -> Value {
        match self.types.kind(ty) {
            Kind::Int(_) | Kind::Float(_) => self.int(ty, 0),
            Kind::Image(_) | Kind::Sampler => self.constant(Op::Undef, ty, &[]),
            _ => self.constant(Op::ConstantNull, ty, &[]),
        }
    }

    /// The bits of a value, if it is a scalar constant of up to 64 bits.
    pub fn as_constant(&self, value: Value) -> Option<u64> {
        self.declared.integers.get(&value.id).copied()
    }

    /// Declares a variable outside functions, and gives its address.
    pub fn global_variable(&mut self, class: StorageClass, ty: Type, initializer: Option<Value>) -> Value {
        let pointer = Value { ty: self.types.pointer(class, ty), id: self.new_id() };
        let head = [self.type_id(pointer.ty), pointer.id, class as u32];
        self.emit(Section::Globals, Op::Variable, &[&head, initializer.map(|value| value.id).as_slice()]);
        self.global_variables.push((pointer.id, class == StorageClass::Input));
        pointer
    }

    /// Loads a built-in variable, which has the type `ty`.
    pub fn built_in(&mut self, built_in: BuiltIn, ty: Type) -> Value {
        let variable = self.built_ins.get(&built_in).copied().unwrap_or_else(|| {
            let variable = self.global_variable(StorageClass::Input, ty, None);
            self.decorate(variable.id, Decoration::BuiltIn, &[built_in as u32]);
            self.decorate(variable.id, Decoration::Constant, &[]);
            self.link(variable.id, &format!("__spirv_BuiltIn{built_in:?}"), LinkageType::Import);
            self.built_ins.insert(built_in, variable);
            variable
        });
        self.op(Op::Load, ty, &[variable])
    }
}
