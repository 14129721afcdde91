//! Puts in what a variant knows: the shape of the range, samplers, image formats and the alignment of buffers.
//!
//! ```text
//! n = get_local_size(0)          n = 64
//! i = get_global_id(0)     =>    i = zext (WorkgroupId.x * 64 + LocalInvocationId.x)
//! ```

use spirv::{BuiltIn, Scope};

use crate::context::Launch;
use crate::error::{Error, Result};
use crate::ir::*;
use crate::subgroups::Subgroups;
use crate::{ArgFacts, Param, Shader};

pub fn run(func: &Function, launch: &Launch, shader: &mut Shader) -> Result<Function> {
    shader.uses_subgroups = func.values.values().any(|inst| involves_subgroups(func, inst));
    // A kernel that names a size may count on it for its volatile accesses, with no sub-group function.
    shader.uses_subgroups |= launch.kernel.required_subgroup_size.is_some()
        && func.values.values().any(|inst| inst.op.is_volatile_local_store());
    shader.subgroup_size = Some(launch.subgroups().width).filter(|&width| shader.uses_subgroups && width > 0);
    let is_linear = shader.uses_subgroups;
    let rule = |b: &mut Builder, value: Value, args: &[Value]| {
        let ty = func.ty(value);
        Ok(match func.op(value) {
            Op::Input(Input::Query(query, dimension)) => {
                let answer = Range { b, launch, is_linear }.query(query, dimension)?;
                Some(b.zext(answer, ty))
            }
            Op::Input(Input::Sampler(arg)) => match launch.variant.args[arg as usize] {
                ArgFacts::Sampler(sampler) => Some(b.int(ty, sampler.bits().into())),
                _ => return Err(Error::Invalid(format!("the variant has no sampler for argument {arg}"))),
            },
            Op::Address(object @ Object::BufferArg(arg), _) => {
                let is_aligned = matches!(launch.variant.args[arg as usize], ArgFacts::Buffer { aligned: true, .. });
                Some(b.address(object, if is_aligned { 16 } else { 1 }))
            }
            Op::Image(
                op @ (ImageOp::Extent | ImageOp::Order | ImageOp::ChannelType | ImageOp::InBuffer | ImageOp::Levels),
            ) => {
                let image = launch.image(b, args[0])?;
                Some(match (op, args.last().and_then(|&axis| b.constant(axis))) {
                    (ImageOp::Order, _) => b.word(image.order),
                    (ImageOp::ChannelType, _) => b.word(image.channel_type),
                    (ImageOp::InBuffer, _) => b.word(image.in_buffer.into()),
                    (ImageOp::Levels, _) => b.word(image.levels.into()),
                    (_, Some(axis @ 0..3)) => b.param(Param::ImageExtent(image.arg, axis as u8), 0, Ty::I32),
                    _ => b.word(1),
                })
            }
            Op::Image(op @ (ImageOp::Read | ImageOp::Write)) => {
                let image = launch.image(b, args[0])?;
                let access = |b: &mut Builder, args: &[Value]| match image.in_buffer {
                    true => access_texel_buffer(b, op, image.arg, args),
                    false => b.ins(Op::Image(op), ty, args),
                };
                if op == ImageOp::Write && b.constant(args[4]) != Some(0) {
                    return Ok(Some(for_each_level(b, image.levels, args, access)));
                }
                Some(access(b, args))
            }
            _ => None,
        })
    };
    if !launch.variant.overhangs {
        return rewrite(func, rule);
    }
    rewrite_under(func, |b| Range { b, launch, is_linear }.is_inside(), rule)
}

/// Vulkan writes each level through a descriptor of its own. A write to a level that the image lacks does nothing.
fn for_each_level(
    b: &mut Builder,
    levels: u8,
    args: &[Value],
    write: impl Fn(&mut Builder, &[Value]) -> Value,
) -> Value {
    let (wanted, mut args) = (args[4], Values::from_slice(args));
    for level in 0..levels {
        args[4] = b.word(level.into());
        let is_wanted = b.compare(IntCompare::Eq, wanted, args[4]);
        b.when(is_wanted, |b| _ = write(b, &args));
    }
    b.int(Ty::Void, 0)
}

/// A read or a write of a 2D image that is bound as a texel buffer. The library has clamped a read's coordinates.
fn access_texel_buffer(b: &mut Builder, op: ImageOp, arg: u32, args: &[Value]) -> Value {
    let (x, y, pitch) = (args[1], args[2], b.param(Param::ImagePitch(arg), 0, Ty::I32));
    let row = b.binary(IntOp::Mul, y, pitch);
    let mut args = Values::from_slice(args);
    (args[1], args[2]) = (b.binary(IntOp::Add, row, x), b.word(0));
    if op == ImageOp::Read {
        return b.ins(Op::Image(op), Ty::I32, &args);
    }
    // GPUs drop a write past an image's edge, and programs rely on that.
    let [across, down] = [(0, x), (1, y)].map(|(axis, coordinate)| {
        let size = b.param(Param::ImageExtent(arg, axis), 0, Ty::I32);
        b.compare(IntCompare::ULt, coordinate, size)
    });
    let is_inside = b.binary(IntOp::And, across, down);
    b.when(is_inside, |b| _ = b.ins(Op::Image(op), Ty::Void, &args));
    b.int(Ty::Void, 0)
}

fn involves_subgroups(func: &Function, inst: &Inst) -> bool {
    match inst.op {
        Op::Input(Input::Query(query, _)) => query.is_about_subgroups(),
        Op::Barrier => func.constant(inst.args[0]) == Some(Scope::Subgroup as u64),
        op => matches!(op, Op::Subgroup(_)),
    }
}

/// Answers the work-item functions, in 64 bits. In a plain range the answers are extensions of bounded 32-bit values,
/// which lets folding keep the kernel's index arithmetic in 32 bits.
struct Range<'a> {
    b: &'a mut Builder,
    launch: &'a Launch<'a>,
    /// The shader's work-group is one row, because some drivers start a new sub-group with each row.
    is_linear: bool,
}

impl Range<'_> {
    fn builtin(&mut self, builtin: BuiltIn, component: u8, max: u32) -> Value {
        let value =
            if max == 0 { self.b.word(0) } else { self.b.input(Input::Builtin(builtin, component, max), Ty::I32) };
        self.b.zext(value, Ty::I64)
    }

    fn multiply_add(&mut self, a: Value, factor: Value, addend: Value) -> Value {
        let product = self.b.binary(IntOp::Mul, a, factor);
        self.b.binary(IntOp::Add, product, addend)
    }

    fn query(&mut self, query: Query, dimension: u8) -> Result<Value> {
        let variant = self.launch.variant;
        if !query.is_about_subgroups() {
            return Ok(self.work_item(query, dimension));
        }
        let subgroups @ Subgroups { size, items, .. } = self.launch.subgroups();
        let enqueued_items =
            variant.enqueued_local_size.iter().fold(1u32, |product, &side| product.saturating_mul(side));
        let count = items.div_ceil(size);
        Ok(match query {
            Query::SubgroupId => subgroups.id(self.b),
            Query::SubgroupLocalId => subgroups.lane(self.b),
            Query::SubgroupCount => self.b.word(count),
            Query::EnqueuedSubgroupCount => self.b.word(enqueued_items.div_ceil(size)),
            Query::SubgroupMaxSize => self.b.word(size),
            _ => {
                let id = subgroups.id(self.b);
                let is_last = self.b.compare_imm(IntCompare::Eq, id, u64::from(count - 1));
                let (last, full) = (self.b.word(items - (count - 1) * size), self.b.word(size));
                self.b.select(is_last, last, full)
            }
        })
    }

    fn work_item(&mut self, query: Query, dimension: u8) -> Value {
        let variant = self.launch.variant;
        let local_size = variant.local_size[dimension as usize];
        let most_groups = (i32::MAX as u32 / local_size).max(1);
        let ask = |range: &mut Self, query| range.work_item(query, dimension);
        match (query, variant.plain_range) {
            (Query::WorkDim, _) => self.b.param(Param::WorkDim, 0, Ty::I32),
            (Query::LocalSize, _) => self.b.int(Ty::I64, local_size.into()),
            (Query::EnqueuedLocalSize, _) => {
                self.b.int(Ty::I64, variant.enqueued_local_size[dimension as usize].into())
            }
            (Query::LocalId, _) if self.is_linear && local_size > 1 => {
                let product = |sides: &[u32]| sides.iter().product::<u32>();
                let last = product(&variant.local_size) - 1;
                let linear = self.b.input(Input::Builtin(BuiltIn::LocalInvocationId, 0, last), Ty::I32);
                let below = product(&variant.local_size[..dimension as usize]);
                let mut id = self.b.binary_imm(IntOp::UDiv, linear, below.into());
                if last / below >= local_size {
                    id = self.b.binary_imm(IntOp::URem, id, local_size.into());
                }
                self.b.zext(id, Ty::I64)
            }
            (Query::LocalId, _) => self.builtin(BuiltIn::LocalInvocationId, dimension, local_size - 1),
            (Query::GlobalOffset, true) => self.b.int(Ty::I64, 0),
            (Query::GlobalOffset, false) => self.b.param(Param::GlobalOffset(dimension), 0, Ty::I64),
            // Not `NumWorkgroups`, which in a slice of the range counts only the slice's.
            (Query::GroupCount, true) => {
                let (count, most) = (self.b.param(Param::GroupCount(dimension), 0, Ty::I32), self.b.word(most_groups));
                let count = self.b.math(Math::UMin, &[count, most]);
                self.b.zext(count, Ty::I64)
            }
            (Query::GroupCount, false) => self.b.param(Param::GroupCount(dimension), 0, Ty::I64),
            (Query::GlobalSize, true) if variant.overhangs => {
                let low = self.b.param(Param::GlobalSize(dimension), 0, Ty::I32);
                let size = self.b.binary_imm(IntOp::And, low, i32::MAX as u64);
                self.b.zext(size, Ty::I64)
            }
            (Query::GlobalSize, true) => {
                let count = ask(self, Query::GroupCount);
                self.b.binary_imm(IntOp::Mul, count, local_size.into())
            }
            (Query::GlobalSize, false) => self.b.param(Param::GlobalSize(dimension), 0, Ty::I64),
            (Query::GroupId, true) => self.builtin(BuiltIn::WorkgroupId, dimension, most_groups - 1),
            (Query::GroupId, false) => {
                let first = self.b.param(Param::FirstGroup(dimension), 0, Ty::I64);
                let id = self.builtin(BuiltIn::WorkgroupId, dimension, u32::MAX);
                self.b.binary(IntOp::Add, first, id)
            }
            (Query::GlobalId, _) => {
                let (id, offset) = (self.id_in_range(dimension), ask(self, Query::GlobalOffset));
                self.b.binary(IntOp::Add, id, offset)
            }
            _ => {
                let is_global = query == Query::GlobalLinearId;
                let mut linear = self.b.int(Ty::I64, 0);
                for dimension in (0..3).rev() {
                    let size = self.work_item(if is_global { Query::GlobalSize } else { Query::LocalSize }, dimension);
                    let id =
                        if is_global { self.id_in_range(dimension) } else { self.work_item(Query::LocalId, dimension) };
                    linear = self.multiply_add(linear, size, id);
                }
                linear
            }
        }
    }

    /// Whether this work-item is one of the range's.
    fn is_inside(&mut self) -> Value {
        let mut is_inside = self.b.bool(true);
        for dimension in (0..3).filter(|&dimension| self.launch.variant.local_size[dimension as usize] > 1) {
            let (id, size) = (self.id_in_range(dimension), self.work_item(Query::GlobalSize, dimension));
            let is_below = self.b.compare(IntCompare::ULt, id, size);
            is_inside = self.b.binary(IntOp::And, is_inside, is_below);
        }
        is_inside
    }

    /// The global id without the offset.
    fn id_in_range(&mut self, dimension: u8) -> Value {
        // A plain range is one dispatch, so if that is a remainder its only group has the id 0.
        let size = if self.launch.variant.plain_range { Query::LocalSize } else { Query::EnqueuedLocalSize };
        let [group, size, local] = [Query::GroupId, size, Query::LocalId].map(|query| self.work_item(query, dimension));
        let id = self.multiply_add(group, size, local);
        if !self.launch.variant.plain_range || self.is_linear {
            return id;
        }
        // Some GPUs have this in a register.
        self.builtin(BuiltIn::GlobalInvocationId, dimension, self.b.values[id].known.max as u32)
    }
}
