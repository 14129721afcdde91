//! The instructions of smaller extensions: bit fields, integer dot products, clocks, and Intel's shuffles and blocks.

use smallvec::smallvec;
use spirv::{Op as Spv, Scope};

use super::function::{Expression, Reader};
use super::module::{Instruction, invalid, unsupported};
use super::types::Kind;
use crate::ImageShape;
use crate::error::Result;
use crate::ir::*;

impl Reader<'_, '_> {
    pub fn extension(&mut self, e: Expression) -> Result<Option<Values>> {
        let inst = e.inst;
        match inst.op {
            Spv::ExpectKHR => self.lanes(inst, 0),
            Spv::BitReverse => self.each_lane(e, 1, |this, args| this.builtin("bit_reverse", args)),
            Spv::BitFieldInsert => self.bit_field(e, "bitfield_insert", 2),
            Spv::BitFieldSExtract => self.bit_field(e, "s_bitfield_extract", 1),
            Spv::BitFieldUExtract => self.bit_field(e, "u_bitfield_extract", 1),
            Spv::SDot | Spv::SDotAccSat => self.integer_dot(e, [Cast::SExt, Cast::SExt]),
            Spv::UDot | Spv::UDotAccSat => self.integer_dot(e, [Cast::ZExt, Cast::ZExt]),
            Spv::SUDot | Spv::SUDotAccSat => self.integer_dot(e, [Cast::SExt, Cast::ZExt]),
            Spv::ReadClockKHR => {
                let scope = self.scalar(inst, 0)?;
                let halves = self.clock(scope)?;
                Ok(if e.ty.scalars == 1 { smallvec![self.b.join(&halves, Ty::I64)] } else { halves })
            }
            Spv::SubgroupShuffleINTEL | Spv::SubgroupShuffleXorINTEL => {
                let (values, mut source) = (self.lanes(inst, 0)?, self.word_operand(inst, 1)?);
                if inst.op == Spv::SubgroupShuffleXorINTEL {
                    let own = self.own_lane();
                    source = self.b.binary(IntOp::Xor, own, source);
                }
                self.shuffle(&values, source)
            }
            Spv::SubgroupShuffleDownINTEL => self.shuffle_across(inst, IntOp::Add, [0, 1]),
            Spv::SubgroupShuffleUpINTEL => self.shuffle_across(inst, IntOp::Sub, [1, 0]),
            Spv::SubgroupBlockReadINTEL => {
                let ty = e.ty.lane()?;
                let read = |row| {
                    let (pointer, access) = self.block_element(inst, row, ty)?;
                    Ok(self.b.load(access, pointer, 0, ty))
                };
                (0..e.ty.scalars).map(read).collect()
            }
            Spv::SubgroupImageBlockReadINTEL => {
                let ty = e.ty.lane()?;
                let read = |row| {
                    let args = self.image_block_row(inst, row, ty)?;
                    let word = self.call_scalar("__clvk_image_block_read", &args)?;
                    Ok(self.b.zext(word, ty))
                };
                (0..e.ty.scalars).map(read).collect()
            }
            _ => return Ok(None),
        }
        .map(Some)
    }

    /// `count` operands with the result's lanes are followed by a scalar offset and a scalar width.
    fn bit_field(&mut self, e: Expression, name: &str, count: usize) -> Result<Values> {
        let field = [self.word_operand(e.inst, count)?, self.word_operand(e.inst, count + 1)?];
        self.each_lane(e, count, |this, args| this.builtin(name, &[args, &field].concat()))
    }

    fn integer_dot(&mut self, e: Expression, extensions: [Cast; 2]) -> Result<Values> {
        let ty = e.ty.lane()?;
        let factors = [self.lanes(e.inst, 0)?, self.lanes(e.inst, 1)?];
        let mut sum = match self.hardware_dot(&factors, extensions, ty) {
            Some(sum) => sum,
            None => self.sum_of_products(factors, extensions, ty),
        };
        if matches!(e.inst.op, Spv::SDotAccSat | Spv::UDotAccSat | Spv::SUDotAccSat) {
            let args = [sum, self.scalar(e.inst, 2)?];
            sum = self.builtin(if extensions[0] == Cast::SExt { "s_add_sat" } else { "u_add_sat" }, &args)?;
        }
        Ok(smallvec![sum])
    }

    /// One instruction, if the factors are four bytes each and the device is fast at it.
    fn hardware_dot(&mut self, factors: &[Values; 2], extensions: [Cast; 2], ty: Ty) -> Option<Value> {
        let fast = self.linker.target.features.fast_dot_products;
        let (math, is_fast) = match extensions {
            [Cast::SExt, Cast::SExt] => (Math::SDot, fast.signed),
            [Cast::SExt, _] => (Math::SUDot, fast.mixed),
            _ => (Math::UDot, fast.unsigned),
        };
        let has_four_bytes = |lanes: &Values| match lanes[..] {
            [packed] => self.b.ty(packed) == Ty::I32,
            _ => lanes.len() == 4 && self.b.ty(lanes[0]) == Ty::I8,
        };
        (is_fast && ty == Ty::I32 && factors.iter().all(has_four_bytes)).then(|| {
            let words = factors.each_ref().map(|lanes| self.b.join(lanes, Ty::I32));
            self.b.math(math, &words)
        })
    }

    fn sum_of_products(&mut self, mut factors: [Values; 2], extensions: [Cast; 2], ty: Ty) -> Value {
        for (lanes, extension) in factors.iter_mut().zip(extensions) {
            if let [packed] = lanes[..] {
                *lanes = (0..4).map(|byte| self.b.part(packed, byte, Ty::I8)).collect();
            }
            lanes.iter_mut().for_each(|lane| *lane = self.b.resize(*lane, ty, extension));
        }
        let mut sum = self.b.int(ty, 0);
        for (&left, &right) in factors[0].iter().zip(&factors[1]) {
            let product = self.b.binary(IntOp::Mul, left, right);
            sum = self.b.binary(IntOp::Add, sum, product);
        }
        sum
    }

    /// The low and the high word of a clock. Vulkan has none for a work-group, but the device's serves.
    pub fn clock(&mut self, scope: Value) -> Result<Values> {
        let target = self.linker.target;
        let scope = match self.b.constant(scope) {
            Some(scope) if scope == Scope::Subgroup as u64 && target.features.subgroup_clock => Scope::Subgroup,
            Some(_) if target.features.device_clock => Scope::Device,
            _ => return unsupported("a clock that the device lacks"),
        };
        let clock = self.b.ins(Op::Clock(scope), Ty::I32, &[]);
        Ok((0..2).map(|lane| self.b.lane(clock, lane, Ty::I32)).collect())
    }

    /// A shuffle that takes the first of these operands while the source lane is in range, and the second beyond.
    fn shuffle_across(&mut self, inst: Instruction, direction: IntOp, operands: [usize; 2]) -> Result<Values> {
        let (own, delta) = (self.own_lane(), self.word_operand(inst, 2)?);
        let source = self.b.binary(direction, own, delta);
        let size = self.subgroup_size();
        let in_range = self.b.compare(IntCompare::ULt, source, size);
        let (near, far) = (self.lanes(inst, operands[0])?, self.lanes(inst, operands[1])?);
        let (near, far) = (self.shuffle(&near, source)?, self.shuffle(&far, source)?);
        Ok(near.into_iter().zip(far).map(|(near, far)| self.b.select(in_range, near, far)).collect())
    }

    /// Where this work-item's element of one row of a block is.
    fn block_element(&mut self, inst: Instruction, row: u64, ty: Ty) -> Result<(Value, Access)> {
        let ((pointer, access), own, size) =
            (self.pointer(inst, 0, ty.bytes())?, self.own_lane(), self.subgroup_size());
        let first = self.b.offset(pointer, own, ty.bytes() as i64);
        let earlier = self.b.binary_imm(IntOp::Mul, size, row);
        Ok((self.b.offset(first, earlier, ty.bytes() as i64), access.aligned(ty.bytes())))
    }

    /// The image, the place and the element size with which the library reads or writes one row of a block.
    fn image_block_row(&mut self, inst: Instruction, row: u64, ty: Ty) -> Result<Values> {
        let image = self.operand(inst, 0)?;
        match (&image.ty.kind, &self.lanes(inst, 1)?[..]) {
            (Kind::Image(ImageShape::D2, _), &[x, y]) if ty.bytes() <= 4 => {
                Ok(smallvec![image.lanes[0], x, self.b.binary_imm(IntOp::Add, y, row), self.b.word(ty.bytes() as u32)])
            }
            _ => invalid("a block needs a 2D image, two coordinates, and elements of at most 32 bits"),
        }
    }

    pub fn write_block(&mut self, inst: Instruction) -> Result<()> {
        let to_image = inst.op == Spv::SubgroupImageBlockWriteINTEL;
        let data = self.operand(inst, if to_image { 2 } else { 1 })?;
        let ty = data.ty.lane()?;
        for (row, value) in (0..).zip(data.lanes) {
            if to_image {
                let mut args = self.image_block_row(inst, row, ty)?;
                args.push(self.b.zext(value, Ty::I32));
                self.call_library("__clvk_image_block_write", &args)?;
            } else {
                let (pointer, access) = self.block_element(inst, row, ty)?;
                self.b.store(access, pointer, 0, value);
            }
        }
        Ok(())
    }
}
