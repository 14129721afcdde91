//! Values defined outside functions: constants, constant expressions, and the addresses of variables.

use smallvec::smallvec;
use spirv::{BuiltIn, Decoration, Op as Spv};

use super::function::{Expression, Reader, Typed};
use super::module::{Id, Instruction, invalid, unsupported};
use super::types::Type;
use super::{Linker, Unit};
use crate::error::Result;
use crate::ir::*;
use crate::{Addressing, Sampler};

impl Linker<'_> {
    /// The value of an integer constant.
    pub fn integer(&mut self, unit: Unit, id: Id) -> Result<u64> {
        let mut reader = Reader::new(self, unit);
        match reader.value(id)?.lanes[..] {
            [value] if reader.b.ty(value).is_int() => reader.b.constant(value),
            _ => None,
        }
        .map_or_else(|| invalid(format!("%{id} is not an integer constant")), Ok)
    }
}

impl Reader<'_, '_> {
    pub fn module_value(&mut self, id: Id) -> Result<Typed> {
        let inst = self.module.definition(id)?;
        if !inst.op.is_constant() && !matches!(inst.op, Spv::Variable | Spv::Undef) {
            return invalid(format!("%{id} is not a value"));
        }
        let ty = self.ty(inst.word(0)?)?;
        self.linker.nesting += 1;
        super::check_nesting(self.linker.nesting)?;
        let lanes = self.constant(Expression { ty: &ty, id, inst: inst.skip(2) })?;
        self.linker.nesting -= 1;
        self.check_lanes(id, &ty, &lanes)?;

        let lasts =
            lanes.iter().all(|&lane| self.b.op(lane).is_leaf()) && !self.module.is_decorated(id, Decoration::BuiltIn);
        let value = Typed { ty, lanes };
        if lasts { &mut self.values } else { &mut self.block_values }.insert(id, value.clone());
        Ok(value)
    }

    fn constant(&mut self, e: Expression) -> Result<Values> {
        let bits = match e.inst.op {
            Spv::ConstantTrue | Spv::SpecConstantTrue => 1,
            Spv::ConstantFalse | Spv::SpecConstantFalse => 0,
            Spv::Constant | Spv::SpecConstant => e.inst.literal(0, e.ty.layout.size)?,
            Spv::ConstantSampler => sampler(e.inst)?.bits().into(),
            Spv::ConstantNull | Spv::Undef => return self.zeros(e.ty),
            Spv::ConstantComposite | Spv::SpecConstantComposite => return self.all_lanes(e.inst.operands),
            Spv::SpecConstantOp => {
                return match Spv::from_u32(e.inst.word(0)?) {
                    None | Some(Spv::FunctionCall | Spv::ExtInst | Spv::Variable) => invalid("a constant has effects"),
                    Some(op) => self.expression(Expression { inst: Instruction { op, operands: e.inst.rest(1) }, ..e }),
                };
            }
            Spv::Variable => return Ok(smallvec![self.variable_address(e)?]),
            op => return unsupported(format!("Op{op:?}")),
        };
        Ok(smallvec![self.b.int(e.ty.lane()?, bits)])
    }

    fn variable_address(&mut self, e: Expression) -> Result<Value> {
        let ty = self.pointee(e.ty)?;
        if let Some(lanes) = self.built_in(e.id, &ty)? {
            let address = self.b.slot(ty.layout);
            self.store(Access::new(Space::Private, ty.layout.align), address, &Typed { ty, lanes })?;
            return Ok(address);
        }
        let (object, align) = self.linker.variable(self.unit, e.id)?;
        Ok(self.b.address(object, align))
    }

    /// The value of the variable `id`, if it is a built-in.
    pub fn built_in(&mut self, id: Id, ty: &Type) -> Result<Option<Values>> {
        let Some(number) = self.module.decoration(id, Decoration::BuiltIn) else { return Ok(None) };
        let lane_ty = ty.lane()?;
        let query = match BuiltIn::from_u32(number) {
            Some(BuiltIn::WorkDim) => Query::WorkDim,
            Some(BuiltIn::GlobalInvocationId) => Query::GlobalId,
            Some(BuiltIn::GlobalSize) => Query::GlobalSize,
            Some(BuiltIn::GlobalOffset) => Query::GlobalOffset,
            Some(BuiltIn::GlobalLinearId) => Query::GlobalLinearId,
            Some(BuiltIn::LocalInvocationId) => Query::LocalId,
            Some(BuiltIn::WorkgroupSize) => Query::LocalSize,
            Some(BuiltIn::EnqueuedWorkgroupSize) => Query::EnqueuedLocalSize,
            Some(BuiltIn::LocalInvocationIndex) => Query::LocalLinearId,
            Some(BuiltIn::WorkgroupId) => Query::GroupId,
            Some(BuiltIn::NumWorkgroups) => Query::GroupCount,
            Some(BuiltIn::SubgroupId) => Query::SubgroupId,
            Some(BuiltIn::SubgroupLocalInvocationId) => Query::SubgroupLocalId,
            Some(BuiltIn::SubgroupSize) => Query::SubgroupSize,
            Some(BuiltIn::SubgroupMaxSize) => Query::SubgroupMaxSize,
            Some(BuiltIn::NumSubgroups) => Query::SubgroupCount,
            Some(BuiltIn::NumEnqueuedSubgroups) => Query::EnqueuedSubgroupCount,
            Some(other) => return self.call_library(&format!("__clvk_builtin_{other:?}"), &[]).map(Some),
            None => return invalid(format!("{number} is not a built-in")),
        };
        if ty.scalars > 3 || !lane_ty.is_int() {
            return invalid(format!("the built-in {query:?} has the wrong type"));
        }
        Ok(Some((0..ty.scalars as u8).map(|dimension| self.b.input(Input::Query(query, dimension), lane_ty)).collect()))
    }
}

fn sampler(inst: Instruction) -> Result<Sampler> {
    let addressing = Addressing::ALL.get(inst.word(0)? as usize).copied();
    let addressing = addressing.map_or_else(|| invalid("a sampler has an unknown addressing mode"), Ok)?;
    Ok(Sampler { addressing, normalized: inst.word(1)? != 0, linear: inst.word(2)? != 0, mipmaps: Default::default() })
}
