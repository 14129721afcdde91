//! Image functions, and samplers that the source defines.

use spirv::{Capability, Dim, ImageOperands, Op};

use super::{Base, Overload};
use crate::builder::{Builder, Value};
use crate::llvm::Operator;
use crate::types::{Image, Kind, Type};

/// `CLK_R` and `CLK_SNORM_INT8`: SPIR-V numbers the orders and types as OpenCL does, but from 0.
const FIRST_ORDER: u128 = 0x10B0;
const FIRST_CHANNEL_TYPE: u128 = 0x10D0;

/// The sampler for a combination of the `CLK_NORMALIZED_COORDS_*`, `CLK_ADDRESS_*` and `CLK_FILTER_*` constants.
pub fn sampler(builder: &mut Builder, bits: Value) -> Value {
    let Some(bits) = builder.as_constant(bits).map(|bits| bits as u32) else {
        return builder.refuse("a sampler whose properties are only known at run time", Type::SAMPLER);
    };
    let (is_normalized, addressing, is_linear) = (bits & 1, bits >> 1 & 7, bits >> 5 & 1);
    if spirv::SamplerAddressingMode::from_u32(addressing).is_none() {
        return builder.refuse("a sampler with an unknown addressing mode", Type::SAMPLER);
    }
    builder.require(Capability::LiteralSampler);
    builder.constant(Op::ConstantSampler, Type::SAMPLER, &[addressing, is_normalized, is_linear])
}

pub fn translate(builder: &mut Builder, call: Overload) -> Option<Value> {
    let first = call.parameters.first()?;
    let Base::Image(image) = first.base else { return None };
    if !["get_image_", "read_image", "write_image"].iter().any(|prefix| call.name.starts_with(prefix)) {
        return None;
    }
    let handle = builder.coerce(call.arguments[0], first.ty);
    if let Some(property) = call.name.strip_prefix("get_image_") {
        return (call.arguments.len() == 1).then(|| query(builder, property, image, handle))?;
    }
    let (action, suffix) = call.name.split_once("_image")?;
    let extension = match suffix {
        "f" | "h" => ImageOperands::NONE,
        "i" => ImageOperands::SIGN_EXTEND,
        "ui" => ImageOperands::ZERO_EXTEND,
        _ => return None,
    };
    if !extension.is_empty() {
        builder.require_version(4);
    }
    let options = if extension.is_empty() { &[][..] } else { &[extension.bits()] };
    match (action, call.parameters.get(1)?.base, &call.arguments[1..]) {
        ("read", Base::Sampler, &[sampler, coordinates, ref detail @ ..]) => {
            let (ty, sampler) =
                (builder.types.get(Kind::SampledImage(handle.ty)), builder.coerce(sampler, Type::SAMPLER));
            let sampled = builder.op(Op::SampledImage, ty, &[handle, sampler]);
            let (kind, detail) = level_of_detail(builder, detail)?;
            let operands = [&[sampled.id, coordinates.id, (extension | kind).bits()], &detail[..]].concat();
            // This instruction always gives four channels, of which a depth image has only the first.
            let texel_type = builder.types.vector(builder.types.lane(call.result), 4);
            let texel = builder.op_with_literals(Op::ImageSampleExplicitLod, texel_type, &operands);
            Some(if image.is_depth { builder.extract(texel, 0) } else { texel })
        }
        ("read", Base::Signed, &[coordinates]) => Some(builder.op_with_literals(
            Op::ImageRead,
            call.result,
            &[&[handle.id, coordinates.id], options].concat(),
        )),
        ("write", Base::Signed, &[coordinates, texel]) => {
            Some(builder.statement(Op::ImageWrite, &[&[handle.id, coordinates.id, texel.id], options].concat()))
        }
        ("write", Base::Signed, &[coordinates, level, texel]) => {
            builder.require(Capability::ImageMipmap);
            let kind = (extension | ImageOperands::LOD).bits();
            Some(builder.statement(Op::ImageWrite, &[handle.id, coordinates.id, texel.id, kind, level.id]))
        }
        _ => None,
    }
}

/// The image operands for what follows a read's coordinates: nothing, a level of detail, or two gradients.
fn level_of_detail(builder: &mut Builder, given: &[Value]) -> Option<(ImageOperands, Vec<u32>)> {
    if !given.is_empty() {
        builder.require(Capability::ImageMipmap);
    }
    let zero = builder.float(Type::F32, 0.0);
    Some(match *given {
        [] => (ImageOperands::LOD, vec![zero.id]),
        // +0 stands for a read that names no level, to which a sampler's least level does not apply.
        [lod] if lod.id == zero.id => (ImageOperands::LOD, vec![builder.float(Type::F32, -0.0).id]),
        [lod] => (ImageOperands::LOD, vec![lod.id]),
        [along_x, along_y] => (ImageOperands::GRAD, vec![along_x.id, along_y.id]),
        _ => return None,
    })
}

fn query(builder: &mut Builder, property: &str, image: Image, handle: Value) -> Option<Value> {
    if property == "num_mip_levels" {
        builder.require(Capability::ImageMipmap);
        return Some(builder.op(Op::ImageQueryLevels, Type::I32, &[handle]));
    }
    if let Some((op, first)) = match property {
        "channel_order" => Some((Op::ImageQueryOrder, FIRST_ORDER)),
        "channel_data_type" => Some((Op::ImageQueryFormat, FIRST_CHANNEL_TYPE)),
        _ => None,
    } {
        let number = builder.op(op, Type::I32, &[handle]);
        return Some(builder.binary_with(Operator::Add, number, first));
    }
    let dimensions = match image.dim {
        Dim::Dim3D => 3,
        Dim::Dim2D => 2,
        _ => 1,
    };
    // The width, any height and depth, and then any number of layers.
    let ty = builder.types.vector(Type::I32, dimensions + u32::from(image.is_array));
    let level = builder.word(0);
    let size = match image.dim {
        Dim::DimBuffer => builder.op(Op::ImageQuerySize, ty, &[handle]),
        _ => builder.op(Op::ImageQuerySizeLod, ty, &[handle, level]),
    };
    Some(match (property, &builder.lanes_of(size)[..], dimensions) {
        ("width", &[width, ..], _) => width,
        ("height", &[_, height, ..], 2..) => height,
        ("depth", &[_, _, depth], 3) => depth,
        ("array_size", &[.., layers], _) if image.is_array => builder.resize(layers, Type::I64, false),
        ("dim", &[width, height, ..], 2) => builder.vector(&[width, height]),
        ("dim", &[width, height, depth], 3) => builder.vector(&[width, height, depth, level]),
        _ => return None,
    })
}
