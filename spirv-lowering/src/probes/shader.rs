//! Writes a probe's shader. It goes through no pass, so that the driver is shown exactly these instructions, with the
//! decorations and the execution modes that a kernel would have.

use cranelift_entity::PrimaryMap;
use spirv::BuiltIn;

use super::experiments::{Experiment, Operation, ROWS, Source};
use super::format::Format;
use super::{COLUMNS, Probe, RESULTS};
use crate::context::Launch;
use crate::error::Result;
use crate::ir::*;
use crate::{BufferSource, Data, Kernel, PerWidth, Shader, Target, Variant};

pub fn write(ty: Ty, experiments: &[Experiment], target: &Target) -> Result<Shader> {
    let mut b = Builder::new();
    let [group, item] = [BuiltIn::WorkgroupId, BuiltIn::LocalInvocationId]
        .map(|builtin| b.input(Input::Builtin(builtin, 0, u32::MAX), Ty::I32));
    let first_of_group = b.binary_imm(IntOp::Mul, group, Probe::LOCAL_SIZE[0].into());
    let (own_row, first_row) = (b.binary(IntOp::Add, first_of_group, item), b.word(0));
    for (index, experiment) in experiments.iter().enumerate() {
        let operands = [0, 1, 2].map(|column| match experiment.sources[column] {
            Source::Varying => load(&mut b, ty, index * COLUMNS + column, own_row),
            Source::Uniform => load(&mut b, ty, index * COLUMNS + column, first_row),
            Source::Constant => b.int(ty, Format(ty).encode(experiment.rows[0][column])),
        });
        let result = compute(&mut b, experiment.operation, operands);
        store(&mut b, result, index * COLUMNS + RESULTS, own_row);
    }
    finish(b, target)
}

/// A shader with a probe's interface that only stores `value`.
pub fn storing(value: u32, target: &Target) -> Result<Shader> {
    let mut b = Builder::new();
    let (value, row) = (b.word(value), b.word(0));
    store(&mut b, value, 0, row);
    finish(b, target)
}

fn finish(b: Builder, target: &Target) -> Result<Shader> {
    // Every device can bind a buffer as a descriptor. What is measured is the Fma that promises nothing.
    let mut target = *target;
    (target.features.buffer_descriptors, target.features.fma) = (true, PerWidth::NONE);
    let variant = Variant { local_size: Probe::LOCAL_SIZE, ..Variant::default() };
    let (kernel, variables, data) = (Kernel::default(), PrimaryMap::new(), Data::default());
    let debug_info = &Default::default();
    let launch =
        Launch { target: &target, kernel: &kernel, variant: &variant, variables: &variables, data: &data, debug_info };
    crate::write::write(&b.finish()?, Shader::default(), &launch)
}

fn compute(b: &mut Builder, operation: Operation, operands: [Value; 3]) -> Value {
    let ty = b.ty(operands[0]);
    let (op, count) = match operation {
        Operation::Copy => return operands[0],
        Operation::Less => {
            let is_less = b.unfolded(Op::FloatCompare(FloatCompare::Lt), Ty::Bool, &operands[..2]);
            let (one, zero) = (b.int(ty, Format(ty).encode(1.0)), b.int(ty, 0));
            return b.select(is_less, one, zero);
        }
        Operation::WideMul => {
            let (resize, wider) = (Op::Cast(Cast::FloatResize), if ty == Ty::F16 { Ty::F32 } else { Ty::F64 });
            let factors = [0, 1].map(|index| b.unfolded(resize, wider, &[operands[index]]));
            let product = b.unfolded(Op::Float(FloatOp::Mul, Contraction::Off), wider, &factors);
            return b.unfolded(resize, ty, &[product]);
        }
        Operation::Add => (Op::Float(FloatOp::Add, Contraction::Off), 2),
        Operation::Mul => (Op::Float(FloatOp::Mul, Contraction::Off), 2),
        Operation::Div => (Op::Float(FloatOp::Div, Contraction::Off), 2),
        Operation::Fma => (Op::Math(Math::Fma), 3),
        Operation::Max => (Op::Math(Math::FMax), 2),
        Operation::Sqrt => (Op::Math(Math::Sqrt), 1),
        Operation::InverseSqrt => (Op::Math(Math::Rsqrt), 1),
        Operation::Exp2 => (Op::Math(Math::Exp2), 1),
    };
    b.unfolded(op, ty, &operands[..count])
}

fn access() -> Access {
    Access { buffer: Some(BufferSource::Arg(0)), ..Access::new(Space::Global, 8) }
}

fn address(b: &mut Builder, column: usize, row: Value) -> Value {
    let word = b.binary_imm(IntOp::Add, row, (column * ROWS) as u64);
    let byte = b.binary_imm(IntOp::Shl, word, 3);
    b.zext(byte, Ty::POINTER)
}

/// A half moves in a word, since not every device can store one.
fn load(b: &mut Builder, ty: Ty, column: usize, row: Value) -> Value {
    let address = address(b, column, row);
    let loaded = b.load(Access { invariant: true, ..access() }, address, 0, if ty == Ty::F16 { Ty::I32 } else { ty });
    if ty == Ty::F16 { b.part(loaded, 0, ty) } else { loaded }
}

fn store(b: &mut Builder, mut value: Value, column: usize, row: Value) {
    if b.ty(value) == Ty::F16 {
        let bits = b.bits_of(value);
        value = b.zext(bits, Ty::I32);
    }
    let address = address(b, column, row);
    b.store(access(), address, 0, value);
}
