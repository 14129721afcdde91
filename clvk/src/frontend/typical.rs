//! The variant that stands for a kernel where there is no launch to describe.

use spirv_lowering::{Addressing, ArgFacts, ArgKind, Kernel, Sampler, Variant};

/// Separate aligned buffers, RGBA float images and nearest samplers, in one dispatch. The work-group size is
/// `local_size` unless the kernel requires one.
pub fn typical_launch(kernel: &Kernel, local_size: [u32; 3]) -> Variant {
    let local_size = kernel.required_local_size.unwrap_or(local_size);
    let args = kernel.args.iter().map(|arg| match arg.kind {
        ArgKind::Value { .. } => ArgFacts::Value,
        ArgKind::Global | ArgKind::Constant => ArgFacts::Buffer { aligned: true, exclusive: true, one_high_word: true },
        ArgKind::Local => ArgFacts::Local { bytes: 1024 },
        ArgKind::Image { .. } => ArgFacts::Image {
            order: opencl_sys::CL_RGBA,
            channel_type: opencl_sys::CL_FLOAT,
            in_buffer: false,
            levels: 1,
        },
        ArgKind::Sampler => ArgFacts::Sampler(Sampler {
            normalized: false,
            addressing: Addressing::ClampToEdge,
            linear: false,
            mipmaps: Default::default(),
        }),
    });
    Variant {
        local_size,
        enqueued_local_size: local_size,
        plain_range: true,
        args: args.collect(),
        ..Variant::default()
    }
}
