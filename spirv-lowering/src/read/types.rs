//! SPIR-V's types: their layout in memory, and the scalars that their values are split into.

use std::rc::Rc;

use smallvec::SmallVec;
use spirv::{Decoration, Op, StorageClass};

use super::module::{Id, Instruction, invalid, unsupported};
use super::{Linker, Unit};
use crate::error::{Error, Result};
use crate::ir::{Layout, Space, Ty};
use crate::limits::MAX_VALUE_SCALARS;
use crate::{ImageAccess, ImageShape};

/// No object can be larger, and sums of such sizes cannot overflow.
const MAX_TYPE_BYTES: u64 = 1 << 46;

pub struct Type {
    pub kind: Kind,
    pub layout: Layout,
    pub scalars: u64,
    depth: usize,
}

pub enum Kind {
    /// Also an opaque struct.
    Void,
    Scalar(Ty),
    /// The element and the length.
    Vector(Rc<Type>, u64),
    Array(Rc<Type>, u64),
    Struct(Vec<Member>),
    Pointer(StorageClass, Id),
    Image(ImageShape, ImageAccess),
    /// An image's handle and a sampler's state.
    SampledImage(ImageShape),
    Sampler,
    Event,
}

#[derive(Clone)]
pub struct Member {
    pub ty: Rc<Type>,
    pub offset: u64,
    /// How many of the composite's scalars come before it.
    pub first_scalar: u64,
}

/// The type and the byte offset of each scalar.
pub type Fields = SmallVec<[(Ty, u64); 4]>;

impl Type {
    fn new(kind: Kind, size: u64, align: u64, scalars: u64) -> Result<Self> {
        let depth = match &kind {
            Kind::Array(element, _) => element.depth + 1,
            Kind::Struct(members) => members.iter().map(|member| member.ty.depth + 1).max().unwrap_or(0),
            _ => 0,
        };
        super::check_nesting(depth)?;
        if size > MAX_TYPE_BYTES {
            return Err(Error::Limit(format!("a type has {size} bytes")));
        }
        Ok(Type { kind, layout: Layout { size, align }, scalars, depth })
    }

    pub fn member(&self, index: u64) -> Result<Member> {
        match &self.kind {
            Kind::Vector(element, length) | Kind::Array(element, length) if index < *length => Ok(Member {
                ty: element.clone(),
                offset: index * element.layout.size,
                first_scalar: index * element.scalars,
            }),
            Kind::Struct(members) if index < members.len() as u64 => Ok(members[index as usize].clone()),
            _ => invalid(format!("a type has no member {index}")),
        }
    }

    /// The type of a scalar, or of a vector's lanes.
    pub fn lane(&self) -> Result<Ty> {
        match &self.kind {
            Kind::Scalar(ty) => Ok(*ty),
            Kind::Vector(element, _) => element.lane(),
            Kind::Pointer(..) | Kind::Image(..) | Kind::Sampler | Kind::Event => Ok(Ty::I64),
            _ => invalid("a scalar or a vector is needed"),
        }
    }

    pub fn space(&self) -> Result<Space> {
        match self.kind {
            Kind::Pointer(class, _) => space_of(class),
            _ => invalid("a pointer is needed"),
        }
    }

    pub fn fields(&self) -> Result<Fields> {
        if self.scalars > MAX_VALUE_SCALARS {
            return Err(Error::Limit(format!("a value has more than {MAX_VALUE_SCALARS} scalars")));
        }
        let mut fields = Fields::new();
        self.collect_fields(0, &mut fields)?;
        Ok(fields)
    }

    fn collect_fields(&self, offset: u64, fields: &mut Fields) -> Result<()> {
        match &self.kind {
            _ if self.scalars == 0 => {}
            Kind::Vector(element, length) | Kind::Array(element, length) => {
                (0..*length)
                    .try_for_each(|index| element.collect_fields(offset + index * element.layout.size, fields))?;
            }
            Kind::Struct(members) => {
                members.iter().try_for_each(|member| member.ty.collect_fields(offset + member.offset, fields))?;
            }
            Kind::SampledImage(_) => fields.extend([(Ty::I64, offset), (Ty::I64, offset + 8)]),
            _ => fields.push((self.lane()?, offset)),
        }
        Ok(())
    }
}

pub fn space_of(class: StorageClass) -> Result<Space> {
    match class {
        // A built-in variable whose address is taken is copied to private memory.
        StorageClass::Function | StorageClass::Input => Ok(Space::Private),
        StorageClass::Workgroup => Ok(Space::Local),
        StorageClass::CrossWorkgroup | StorageClass::UniformConstant => Ok(Space::Global),
        StorageClass::Generic => Ok(Space::Generic),
        other => unsupported(format!("the storage class {other:?}")),
    }
}

pub fn storage_class(word: u32) -> Result<StorageClass> {
    StorageClass::from_u32(word).map_or_else(|| invalid(format!("{word} is not a storage class")), Ok)
}

impl Linker<'_> {
    pub fn ty(&mut self, unit: Unit, id: Id) -> Result<Rc<Type>> {
        if let Some(ty) = self.types.get(&(unit, id)) {
            return Ok(ty.clone());
        }
        let ty = Rc::new(self.nested(|linker| linker.read_type(unit, id))?);
        self.types.insert((unit, id), ty.clone());
        Ok(ty)
    }

    pub fn pointee(&mut self, unit: Unit, pointer: &Type) -> Result<Rc<Type>> {
        match pointer.kind {
            Kind::Pointer(_, id) => self.ty(unit, id),
            _ => invalid("a pointer is needed"),
        }
    }

    fn read_type(&mut self, unit: Unit, id: Id) -> Result<Type> {
        let module = self.module(unit);
        let inst = module.definition(id)?.skip(1);
        let scalar = |ty: Ty| Type::new(Kind::Scalar(ty), ty.bytes(), ty.bytes(), 1);
        let handle = |kind| Type::new(kind, 8, 8, 1);
        match inst.op {
            Op::TypeVoid | Op::TypeOpaque => Type::new(Kind::Void, 0, 1, 0),
            Op::TypeBool => scalar(Ty::Bool),
            Op::TypeInt => match inst.word(0)? {
                bits @ (8 | 16 | 32 | 64) => scalar(Ty::int(u64::from(bits) / 8)),
                bits => unsupported(format!("{bits}-bit integers")),
            },
            Op::TypeFloat => match inst.operands {
                [16] => scalar(Ty::F16),
                [32] => scalar(Ty::F32),
                [64] => scalar(Ty::F64),
                _ => unsupported("floats other than half, float and double"),
            },
            Op::TypeVector => {
                let (element, length) = (self.ty(unit, inst.word(0)?)?, u64::from(inst.word(1)?));
                if !matches!(element.kind, Kind::Scalar(_)) || !matches!(length, 2 | 3 | 4 | 8 | 16) {
                    return invalid("a vector is 2, 3, 4, 8 or 16 scalars");
                }
                let size = element.layout.size * length.next_power_of_two();
                Type::new(Kind::Vector(element, length), size, size, length)
            }
            Op::TypeArray => {
                let (element, length) = (self.ty(unit, inst.word(0)?)?, self.integer(unit, inst.word(1)?)?);
                let (Layout { size, align }, scalars) = (element.layout, element.scalars);
                Type::new(
                    Kind::Array(element, length),
                    size.saturating_mul(length),
                    align,
                    scalars.saturating_mul(length),
                )
            }
            Op::TypeStruct => {
                let packed = module.is_decorated(id, Decoration::CPacked);
                let (mut members, mut size, mut align, mut scalars) = (Vec::new(), 0u64, 1, 0);
                for &member in inst.operands {
                    let ty = self.ty(unit, member)?;
                    let member_align = if packed { 1 } else { ty.layout.align };
                    let offset = size.next_multiple_of(member_align);
                    (size, align) = (offset + ty.layout.size, align.max(member_align));
                    members.push(Member { offset, first_scalar: scalars, ty: ty.clone() });
                    scalars += ty.scalars;
                }
                Type::new(Kind::Struct(members), size.next_multiple_of(align), align, scalars)
            }
            Op::TypePointer => handle(Kind::Pointer(storage_class(inst.word(0)?)?, inst.word(1)?)),
            Op::TypeImage => handle(image(inst)?),
            Op::TypeSampledImage => match self.ty(unit, inst.word(0)?)?.kind {
                Kind::Image(shape, _) => Type::new(Kind::SampledImage(shape), 16, 8, 2),
                _ => invalid("a sampled image needs an image"),
            },
            Op::TypeSampler => handle(Kind::Sampler),
            Op::TypeEvent => handle(Kind::Event),
            Op::TypePipe | Op::TypeReserveId => unsupported("pipes"),
            Op::TypeQueue | Op::TypeDeviceEvent => unsupported("device-side enqueue"),
            op if op.is_type() => unsupported(format!("Op{op:?} as the type of a value")),
            _ => invalid(format!("%{id} is not a type")),
        }
    }
}

fn image(inst: Instruction) -> Result<Kind> {
    use spirv::Dim;
    let shape = match (Dim::from_u32(inst.word(1)?), inst.word(3)? != 0, inst.word(4)? != 0) {
        (Some(Dim::DimBuffer), false, false) => ImageShape::Buffer,
        (Some(Dim::Dim1D), false, false) => ImageShape::D1,
        (Some(Dim::Dim1D), true, false) => ImageShape::D1Array,
        (Some(Dim::Dim2D), false, false) => ImageShape::D2,
        (Some(Dim::Dim2D), true, false) => ImageShape::D2Array,
        (Some(Dim::Dim3D), false, false) => ImageShape::D3,
        _ => return unsupported("multisampled images, and those of other dimensions than OpenCL's"),
    };
    let access = match inst.operands.get(7).copied().and_then(spirv::AccessQualifier::from_u32) {
        Some(spirv::AccessQualifier::WriteOnly) => ImageAccess::Write,
        Some(spirv::AccessQualifier::ReadWrite) => ImageAccess::ReadWrite,
        _ => ImageAccess::Read,
    };
    Ok(Kind::Image(shape, access))
}
