//! The sections of a SPIR-V module under construction, with its types and constants declared once each.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use spirv::{Capability, Decoration, Op, StorageClass};

use crate::ir::Ty;

pub type Id = u32;

const VERSION_1_3: u32 = 0x1_0300;

#[derive(Default)]
pub struct Section(Vec<u32>);

impl Section {
    pub fn push(&mut self, op: Op, operands: &[u32]) {
        self.0.push((operands.len() as u32 + 1) << 16 | op as u32);
        self.0.extend_from_slice(operands);
    }
}

#[derive(Default)]
pub struct Module {
    last_id: Id,
    /// The device has no 64-bit integers, so the IR's are vectors of two words.
    pub splits_longs: bool,
    pub capabilities: BTreeSet<Capability>,
    pub extensions: BTreeSet<&'static str>,
    /// The imports, the memory model, the entry point and its modes.
    pub preamble: Section,
    annotations: Section,
    declarations: Section,
    /// The function's start, its variables, and then its code.
    pub function: [Section; 3],
    declared: FxHashMap<(Op, Vec<u32>), Id>,
    /// The ids of the scalar types that have been used.
    scalars: [Id; 9],
}

pub fn string(text: &str) -> Vec<u32> {
    let mut bytes = text.as_bytes().to_vec();
    bytes.resize((bytes.len() + 1).next_multiple_of(4), 0);
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

impl Module {
    pub fn new(splits_longs: bool) -> Self {
        Module { splits_longs, ..Module::default() }
    }

    pub fn id(&mut self) -> Id {
        self.last_id += 1;
        self.last_id
    }

    pub fn require(&mut self, capability: Capability, extension: Option<&'static str>) {
        self.capabilities.insert(capability);
        self.extensions.extend(extension);
    }

    pub fn decorate(&mut self, id: Id, decoration: Decoration, operands: &[u32]) {
        self.annotations.push(Op::Decorate, &[&[id, decoration as u32], operands].concat());
    }

    pub fn declare_type(&mut self, op: Op, operands: &[u32]) -> Id {
        self.declare(op, &[], operands)
    }

    /// `result_type` is empty or one id.
    fn declare(&mut self, op: Op, result_type: &[Id], operands: &[u32]) -> Id {
        let key = (op, [result_type, operands].concat());
        if let Some(&id) = self.declared.get(&key) {
            return id;
        }
        let id = self.id();
        self.declarations.push(op, &[result_type, &[id], operands].concat());
        self.declared.insert(key, id);
        id
    }

    pub fn uses(&self, ty: Ty) -> bool {
        self.scalars[ty as usize] != 0
    }

    /// Integers are unsigned: the instructions say how they read them.
    pub fn scalar(&mut self, ty: Ty) -> Id {
        if ty == Ty::I64 && self.splits_longs {
            return self.vector(Ty::I32, 2);
        }
        if !self.uses(ty) {
            self.scalars[ty as usize] = match ty {
                Ty::Void => self.declare_type(Op::TypeVoid, &[]),
                Ty::Bool => self.declare_type(Op::TypeBool, &[]),
                _ if ty.is_float() => self.declare_type(Op::TypeFloat, &[ty.bits() as u32]),
                _ => self.declare_type(Op::TypeInt, &[ty.bits() as u32, 0]),
            };
        }
        self.scalars[ty as usize]
    }

    /// One lane is a scalar.
    pub fn vector(&mut self, ty: Ty, lanes: u32) -> Id {
        let scalar = self.scalar(ty);
        if lanes == 1 { scalar } else { self.declare_type(Op::TypeVector, &[scalar, lanes]) }
    }

    pub fn pointer(&mut self, class: StorageClass, pointee: Id) -> Id {
        self.declare_type(Op::TypePointer, &[class as u32, pointee])
    }

    /// An array type of its own, so that it can be decorated.
    /// The type of a block's device address. It is declared forward, since spirv-val otherwise refuses to bitcast to a
    /// pointer whose block holds a type that the device can only store.
    pub fn address_of(&mut self, block: Id) -> Id {
        let (id, class) = (self.id(), StorageClass::PhysicalStorageBuffer as u32);
        self.declarations.push(Op::TypeForwardPointer, &[id, class]);
        self.declarations.push(Op::TypePointer, &[id, class, block]);
        id
    }

    pub fn array(&mut self, element: Id, length: u32) -> Id {
        let (length, id) = (self.word(length), self.id());
        self.declarations.push(Op::TypeArray, &[id, element, length]);
        id
    }

    pub fn runtime_array(&mut self, element: Id) -> Id {
        let id = self.id();
        self.declarations.push(Op::TypeRuntimeArray, &[id, element]);
        id
    }

    /// A new `Block` struct whose only member has these decorations.
    pub fn block(&mut self, member: Id, decorations: &[Decoration]) -> Id {
        let id = self.id();
        self.declarations.push(Op::TypeStruct, &[id, member]);
        self.decorate(id, Decoration::Block, &[]);
        self.annotations.push(Op::MemberDecorate, &[id, 0, Decoration::Offset as u32, 0]);
        for &decoration in decorations {
            self.annotations.push(Op::MemberDecorate, &[id, 0, decoration as u32]);
        }
        id
    }

    pub fn constant(&mut self, ty: Ty, bits: u64) -> Id {
        let result_type = [self.scalar(ty)];
        match ty {
            Ty::Bool => self.declare(if bits == 0 { Op::ConstantFalse } else { Op::ConstantTrue }, &result_type, &[]),
            Ty::I64 if self.splits_longs => {
                let halves = [self.word(bits as u32), self.word((bits >> 32) as u32)];
                self.declare(Op::ConstantComposite, &result_type, &halves)
            }
            Ty::I64 | Ty::F64 => self.declare(Op::Constant, &result_type, &[bits as u32, (bits >> 32) as u32]),
            _ => self.declare(Op::Constant, &result_type, &[bits as u32]),
        }
    }

    pub fn word(&mut self, bits: u32) -> Id {
        self.constant(Ty::I32, bits.into())
    }

    pub fn variable(&mut self, class: StorageClass, pointee: Id) -> Id {
        let (pointer, id) = (self.pointer(class, pointee), self.id());
        let section = if class == StorageClass::Function { &mut self.function[1] } else { &mut self.declarations };
        section.push(Op::Variable, &[pointer, id, class as u32]);
        id
    }

    /// Appends an instruction that has no result to the function.
    pub fn statement(&mut self, op: Op, operands: &[u32]) {
        self.function[2].push(op, operands);
    }

    pub fn value(&mut self, op: Op, result_type: Id, operands: &[u32]) -> Id {
        let id = self.id();
        let code = &mut self.function[2].0;
        code.extend([(operands.len() as u32 + 3) << 16 | op as u32, result_type, id]);
        code.extend_from_slice(operands);
        id
    }

    /// An instruction whose result is a scalar.
    pub fn scalar_value(&mut self, op: Op, ty: Ty, operands: &[u32]) -> Id {
        let result_type = self.scalar(ty);
        self.value(op, result_type, operands)
    }

    /// A vector of `lanes`, or the only one.
    pub fn gather(&mut self, ty: Ty, lanes: &[Id]) -> Id {
        let vector = self.vector(ty, lanes.len() as u32);
        if let [only] = lanes { *only } else { self.value(Op::CompositeConstruct, vector, lanes) }
    }

    pub fn finish(self) -> Vec<u32> {
        let mut head = Section(vec![spirv::MAGIC_NUMBER, VERSION_1_3, 0, self.last_id + 1, 0]);
        self.capabilities.iter().for_each(|&capability| head.push(Op::Capability, &[capability as u32]));
        self.extensions.iter().for_each(|extension| head.push(Op::Extension, &string(extension)));
        let [start, variables, code] = self.function;
        [head.0, self.preamble.0, self.annotations.0, self.declarations.0, start.0, variables.0, code.0].concat()
    }
}
