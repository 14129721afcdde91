//! The OpenCL.std instruction set. Most of it calls the builtin library; the instructions that move data are here.

use smallvec::smallvec;
use spirv::{FPRoundingMode, Op as Spv, OpenclStd100Op as Cl};

use super::function::{Expression, Reader};
use super::module::{invalid, unsupported};
use crate::error::Result;
use crate::ir::*;

impl Reader<'_, '_> {
    pub fn extended(&mut self, e: Expression) -> Result<Values> {
        let set = self.module.definition(e.inst.word(0)?)?;
        if set.op != Spv::ExtInstImport {
            return invalid("an extended instruction names no instruction set");
        }
        let name = set.string(1);
        if name.contains("DebugInfo") || name.starts_with("NonSemantic.") || name == "SPIRV.debug" {
            return self.zeros(e.ty);
        }
        let Some(op) = Cl::from_u32(e.inst.word(1)?).filter(|_| name == "OpenCL.std") else {
            return unsupported(format!("instruction {} of the set `{name}`", e.inst.word(1)?));
        };
        let e = Expression { inst: e.inst.skip(2), ..e };
        match op {
            Cl::prefetch => Ok(Values::new()),
            Cl::printf => Ok(smallvec![self.printf(e.inst)?]),
            Cl::select => self.each_lane(e, 3, |this, args| {
                // A vector looks at the top bit, and a scalar at all of them.
                let test = if e.ty.scalars > 1 { IntCompare::SLt } else { IntCompare::Ne };
                let chosen = this.b.compare_imm(test, args[2], 0);
                Ok(this.b.select(chosen, args[1], args[0]))
            }),
            Cl::shuffle | Cl::shuffle2 => {
                let Some((&mask, sources)) = e.inst.operands.split_last() else {
                    return invalid("shuffle has no mask");
                };
                let (lanes, mask) = (self.all_lanes(sources)?, self.value(mask)?.lanes);
                if lanes.len().max(mask.len()) > 32 {
                    return invalid("shuffle takes vectors");
                }
                let pick = |index: Value| {
                    let index = self.b.zext(index, Ty::I32);
                    let index = self.b.binary_imm(IntOp::And, index, lanes.len().next_power_of_two() as u64 - 1);
                    self.pick(&lanes, index, None)
                };
                mask.into_iter().map(pick).collect()
            }
            Cl::vloadn | Cl::vload_half | Cl::vload_halfn | Cl::vloada_halfn => self.vload(op, e),
            Cl::vstoren
            | Cl::vstore_half
            | Cl::vstore_half_r
            | Cl::vstore_halfn
            | Cl::vstore_halfn_r
            | Cl::vstorea_halfn
            | Cl::vstorea_halfn_r => self.vstore(op, e),
            Cl::fract | Cl::frexp | Cl::lgamma_r | Cl::modf | Cl::remquo | Cl::sincos => self.with_output(op, e),
            _ => {
                let (name, first) = (format!("{op:?}"), self.operand(e.inst, 0)?.ty);
                let whole = format!("__clvk_{name}_{}x{}", first.lane()?.name(), first.scalars);
                if first.scalars > 1 && self.library_has(&whole) {
                    let args = self.all_lanes(e.inst.operands)?;
                    return self.call_library(&whole, &args);
                }
                self.each_lane(e, e.inst.operands.len(), |this, args| this.builtin(&name, args))
            }
        }
    }

    /// Where the `lanes` elements of a vload or vstore start. `first` is the position of its offset operand.
    fn elements(&mut self, op: Cl, e: Expression, first: usize, ty: Ty, lanes: u64) -> Result<(Value, Access)> {
        let is_aligned = matches!(op, Cl::vloada_halfn | Cl::vstorea_halfn | Cl::vstorea_halfn_r);
        let stride = ty.bytes() * if is_aligned { lanes.next_power_of_two() } else { lanes };
        let index = self.scalar(e.inst, first)?;
        let (pointer, access) = self.pointer(e.inst, first + 1, if is_aligned { stride } else { ty.bytes() })?;
        let index = self.b.zext(index, Ty::I64);
        Ok((self.b.offset(pointer, index, stride as i64), access))
    }

    fn vload(&mut self, op: Cl, e: Expression) -> Result<Values> {
        let lane = e.ty.lane()?;
        let stored = if op == Cl::vloadn { lane } else { Ty::I16 };
        let (pointer, access) = self.elements(op, e, 0, stored, e.ty.scalars)?;
        let lanes: Values =
            (0..e.ty.scalars).map(|index| self.b.load(access, pointer, index * stored.bytes(), stored)).collect();
        if op == Cl::vloadn {
            return Ok(lanes);
        }
        lanes.into_iter().map(|bits| self.call_scalar("__clvk_half_bits_to_f32", &[bits])).collect()
    }

    fn vstore(&mut self, op: Cl, e: Expression) -> Result<Values> {
        let mut data = self.operand(e.inst, 0)?;
        let mut stored = data.ty.lane()?;
        if op != Cl::vstoren {
            let name = format!("__clvk_{}_to_half_bits", stored.name());
            let rounding = self.b.word(e.inst.word(3).unwrap_or(FPRoundingMode::RTE as u32));
            data.lanes =
                data.lanes.iter().map(|&lane| self.call_scalar(&name, &[lane, rounding])).collect::<Result<_>>()?;
            stored = Ty::I16;
        }
        let (pointer, access) = self.elements(op, e, 1, stored, data.ty.scalars)?;
        for (index, lane) in (0..).zip(data.lanes) {
            self.b.store(access, pointer, index * stored.bytes(), lane);
        }
        Ok(Values::new())
    }

    /// A function whose last operand points to a second result. The library writes that to private memory.
    fn with_output(&mut self, op: Cl, e: Expression) -> Result<Values> {
        let inputs = if op == Cl::remquo { 2 } else { 1 };
        let ty = if matches!(op, Cl::frexp | Cl::lgamma_r | Cl::remquo) { Ty::I32 } else { e.ty.lane()? };
        let (pointer, access) = self.pointer(e.inst, inputs, ty.bytes() * e.ty.scalars.next_power_of_two())?;
        let mut outputs = Values::new();
        let results = self.each_lane(e, inputs, |this, args| {
            let output = this.b.slot(Layout { size: ty.bytes(), align: ty.bytes() });
            let result = this.builtin(&format!("{op:?}"), &[args, &[output]].concat())?;
            outputs.push(this.b.load(Access::new(Space::Private, ty.bytes()), output, 0, ty));
            Ok(result)
        })?;
        for (index, output) in (0..).zip(outputs) {
            self.b.store(access, pointer, index * ty.bytes(), output);
        }
        Ok(results)
    }
}
