//! One table of types, for both LLVM's side and SPIR-V's, with their layout in memory on `spir64`.
//!
//! Equal types are the same [`Type`]. LLVM's pointers have no pointee, so they all start out as pointers to bytes; the
//! translation makes the other pointer types as it needs them.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use spirv::{AccessQualifier, Dim, StorageClass};

use crate::limits::{MAX_MEMBERS, MAX_NESTING, MAX_TYPE_BYTES};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type(u32);

impl Type {
    pub const VOID: Type = Type(0);
    pub const BOOL: Type = Type(1);
    pub const I8: Type = Type(2);
    pub const I16: Type = Type(3);
    pub const I32: Type = Type(4);
    pub const I64: Type = Type(5);
    pub const I128: Type = Type(6);
    pub const F16: Type = Type(7);
    pub const F32: Type = Type(8);
    pub const F64: Type = Type(9);
    pub const LONG_DOUBLE: Type = Type(10);
    pub const SAMPLER: Type = Type(11);
    pub const EVENT: Type = Type(12);
}

/// What the constants of [`Type`] stand for, in their order.
const PREDEFINED: [Kind; 13] = [
    Kind::Void,
    Kind::Int(1),
    Kind::Int(8),
    Kind::Int(16),
    Kind::Int(32),
    Kind::Int(64),
    Kind::Int(128),
    Kind::Float(16),
    Kind::Float(32),
    Kind::Float(64),
    Kind::LongDouble,
    Kind::Sampler,
    Kind::Event,
];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Void,
    /// From 1 to 128 bits. One bit is SPIR-V's boolean.
    Int(u32),
    Float(u32),
    /// It takes 16 bytes, of which a narrower float uses the first.
    LongDouble,
    Vector(Type, u32),
    Array(Type, u64),
    Struct {
        members: Rc<[Type]>,
        packed: bool,
    },
    Pointer(StorageClass, Type),
    Function {
        result: Type,
        parameters: Rc<[Type]>,
    },
    Image(Image),
    SampledImage(Type),
    Sampler,
    Event,
    /// It is an error only to use this type. The text names it for that error.
    Unsupported(Rc<str>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Image {
    pub dim: Dim,
    pub is_depth: bool,
    pub is_array: bool,
    pub access: AccessQualifier,
}

impl Image {
    /// Reads Clang's spelling, such as `image2d_array_ro`.
    pub fn parse(name: &str) -> Option<Self> {
        let (shape, access) = name.rsplit_once('_')?;
        let access = match access {
            "ro" => AccessQualifier::ReadOnly,
            "wo" => AccessQualifier::WriteOnly,
            "rw" => AccessQualifier::ReadWrite,
            _ => return None,
        };
        let (dim, is_array, is_depth) = match shape {
            "image1d" => (Dim::Dim1D, false, false),
            "image1d_array" => (Dim::Dim1D, true, false),
            "image1d_buffer" => (Dim::DimBuffer, false, false),
            "image2d" => (Dim::Dim2D, false, false),
            "image2d_array" => (Dim::Dim2D, true, false),
            "image2d_depth" => (Dim::Dim2D, false, true),
            "image2d_array_depth" => (Dim::Dim2D, true, true),
            "image3d" => (Dim::Dim3D, false, false),
            _ => return None,
        };
        Some(Image { dim, is_depth, is_array, access })
    }
}

struct TypeLayout {
    kind: Kind,
    size: u64,
    align: u64,
    /// Where each member of a struct starts.
    offsets: Vec<u64>,
    depth: u32,
    is_regular: bool,
}

pub struct Types {
    entries: Vec<TypeLayout>,
    known: FxHashMap<Kind, Type>,
}

impl Types {
    pub fn new() -> Self {
        let mut types = Types { entries: Vec::new(), known: FxHashMap::default() };
        for kind in PREDEFINED {
            types.get(kind);
        }
        types
    }

    pub fn get(&mut self, kind: Kind) -> Type {
        if let Some(&ty) = self.known.get(&kind) {
            return ty;
        }
        let entry = self.lay_out(kind.clone());
        if entry.depth > MAX_NESTING {
            return self.unsupported(&format!("a type that is nested more than {MAX_NESTING} deep"));
        }
        if entry.size > MAX_TYPE_BYTES {
            return self.unsupported(&format!("a type of more than {MAX_TYPE_BYTES} bytes"));
        }
        let ty = Type(self.entries.len() as u32);
        self.entries.push(entry);
        self.known.insert(kind, ty);
        ty
    }

    fn lay_out(&self, kind: Kind) -> TypeLayout {
        let mut entry =
            TypeLayout { kind: Kind::Void, size: 0, align: 1, offsets: Vec::new(), depth: 0, is_regular: true };
        match &kind {
            Kind::Void | Kind::Function { .. } | Kind::Unsupported(_) => {}
            Kind::Int(bits) | Kind::Float(bits) => {
                entry.size = u64::from(bits.div_ceil(8).next_power_of_two());
                entry.align = entry.size.min(8);
            }
            Kind::LongDouble => (entry.size, entry.align, entry.is_regular) = (16, 16, false),
            Kind::Pointer(..) | Kind::Image(_) | Kind::SampledImage(_) | Kind::Sampler | Kind::Event => {
                (entry.size, entry.align) = (8, 8);
            }
            Kind::Vector(lane, count) => {
                entry.size = self.size(*lane) * u64::from(count.next_power_of_two());
                entry.align = entry.size.max(1);
            }
            Kind::Array(element, count) => {
                let element = self.entry(*element);
                (entry.size, entry.align) = (element.size.saturating_mul(*count), element.align);
                entry.depth = element.depth + 1;
                entry.is_regular = element.is_regular && entry.size > 0;
            }
            Kind::Struct { members, packed } => {
                entry.is_regular = members.len() <= MAX_MEMBERS;
                for member in members.iter().map(|&member| self.entry(member)) {
                    let align = if *packed { 1 } else { member.align };
                    let offset = entry.size.next_multiple_of(align);
                    entry.offsets.push(offset);
                    entry.size = (offset + member.size).min(2 * MAX_TYPE_BYTES);
                    entry.align = entry.align.max(align);
                    entry.depth = entry.depth.max(member.depth + 1);
                    entry.is_regular &= member.is_regular;
                }
                entry.size = entry.size.next_multiple_of(entry.align);
            }
        }
        TypeLayout { kind, ..entry }
    }

    fn entry(&self, ty: Type) -> &TypeLayout {
        &self.entries[ty.0 as usize]
    }

    pub fn kind(&self, ty: Type) -> &Kind {
        &self.entry(ty).kind
    }

    /// The distance between two elements of an array of this type.
    pub fn size(&self, ty: Type) -> u64 {
        self.entry(ty).size
    }

    pub fn align(&self, ty: Type) -> u64 {
        self.entry(ty).align
    }

    /// Whether SPIR-V can spell the type with the same layout. It has no arrays of length 0, for example. An
    /// irregular type is written as so many bytes, and its members are reached by their offsets.
    pub fn is_regular(&self, ty: Type) -> bool {
        self.entry(ty).is_regular
    }

    /// The type and the byte offset of a member of a struct, or of an element of an array or a vector.
    pub fn member(&self, ty: Type, index: u64) -> Option<(Type, u64)> {
        let entry = self.entry(ty);
        match entry.kind {
            Kind::Struct { ref members, .. } => {
                let index = usize::try_from(index).ok()?;
                Some((*members.get(index)?, entry.offsets[index]))
            }
            Kind::Array(element, _) | Kind::Vector(element, _) => {
                Some((element, self.size(element).wrapping_mul(index)))
            }
            _ => None,
        }
    }

    /// The type of a vector's lanes. Any other type is its own lane.
    pub fn lane(&self, ty: Type) -> Type {
        if let Kind::Vector(lane, _) = *self.kind(ty) { lane } else { ty }
    }

    pub fn lanes(&self, ty: Type) -> u32 {
        if let Kind::Vector(_, count) = *self.kind(ty) { count } else { 1 }
    }

    /// The width of an integer, a float or a vector's lane, and 0 for any other type.
    pub fn bits(&self, ty: Type) -> u32 {
        if let Kind::Int(bits) | Kind::Float(bits) = *self.kind(self.lane(ty)) { bits } else { 0 }
    }

    pub fn is_int(&self, ty: Type) -> bool {
        matches!(self.kind(self.lane(ty)), Kind::Int(_))
    }

    pub fn is_float(&self, ty: Type) -> bool {
        matches!(self.kind(self.lane(ty)), Kind::Float(_))
    }

    pub fn storage_class(&self, ty: Type) -> Option<StorageClass> {
        if let Kind::Pointer(class, _) = *self.kind(ty) { Some(class) } else { None }
    }

    pub fn int(&mut self, bits: u32) -> Type {
        match bits {
            1..=128 => self.get(Kind::Int(bits)),
            _ => self.unsupported(&format!("{bits}-bit integers")),
        }
    }

    /// A vector of one lane is that lane's type.
    pub fn vector(&mut self, lane: Type, count: u32) -> Type {
        let is_plain = matches!(self.kind(lane), Kind::Int(1 | 8 | 16 | 32 | 64) | Kind::Float(_));
        match count {
            1 => lane,
            2 | 3 | 4 | 8 | 16 if is_plain => self.get(Kind::Vector(lane, count)),
            _ => self.unsupported("vectors other than OpenCL's, which have 2, 3, 4, 8 or 16 numbers of up to 64 bits"),
        }
    }

    /// The type that has as many lanes as `shape`, each a `lane`.
    pub fn shaped_like(&mut self, shape: Type, lane: Type) -> Type {
        self.vector(lane, self.lanes(shape))
    }

    pub fn pointer(&mut self, class: StorageClass, pointee: Type) -> Type {
        self.get(Kind::Pointer(class, pointee))
    }

    pub fn structure(&mut self, members: &[Type], packed: bool) -> Type {
        self.get(Kind::Struct { members: members.into(), packed })
    }

    /// A regular type of this size.
    pub fn bytes(&mut self, size: u64) -> Type {
        if size == 0 { self.structure(&[], false) } else { self.get(Kind::Array(Type::I8, size)) }
    }

    pub fn unsupported(&mut self, what: &str) -> Type {
        self.get(Kind::Unsupported(what.into()))
    }
}
