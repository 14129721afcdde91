//! Every kind of object, in both directions.

use tests::sys::*;
use tests::{Mem, create, enqueue, info, ok, read_image, sub_buffer};

use super::context::*;
use super::{ARRAY_BUFFER, RENDERBUFFER, Shared, TRIPLE, by_every_path};

const TEXTURE_1D: u32 = 0x0DE0;
const TEXTURE_3D: u32 = 0x806F;
const TEXTURE_RECTANGLE: u32 = 0x84F5;
const TEXTURE_CUBE_MAP: u32 = 0x8513;
const CUBE_MAP_NEGATIVE_Y: u32 = 0x8518;
const TEXTURE_1D_ARRAY: u32 = 0x8C18;
const TEXTURE_2D_ARRAY: u32 = 0x8C1A;
const TEXTURE_BUFFER: u32 = 0x8C2A;
const CL_DEPTH_STENCIL: u32 = 0x10BE;
const CL_UNORM_INT24: u32 = 0x10DF;
const FLOAT: u32 = 0x1406;

by_every_path!(a_buffer_goes_back_and_forth, a_kernel_draws_into_a_renderbuffer, the_applications_state_stays;
    [egl Egl "on", es EglEs "on", glx Glx "on", wgl Wgl "on", host Egl "off", host_es EglEs "off"]);
by_every_path!(textures_of_every_target_and_level, texels_keep_their_values_in_any_format, depth_changes_and_stencil_stays;
    [egl Egl "on", wgl Wgl "on", host Egl "off"]);

fn write_image(shared: &Shared, image: &Mem, origin: [usize; 4], size: [usize; 3], bytes: &[u8]) {
    let (queue, from) = (shared.cl.queue(), bytes.as_ptr().cast());
    // SAFETY: the write blocks, and the callers' bytes fill the box.
    unsafe { enqueue!(clEnqueueWriteImage(queue, image.raw(), CL_TRUE, origin.as_ptr(), size.as_ptr(), 0, 0, from)) }
        .unwrap();
}

fn gl_texels(shared: &Shared, target: u32, level: i32, (format, kind): (u32, u32), bytes: usize) -> Vec<u8> {
    let mut texels = vec![0; bytes];
    // SAFETY: these are the function's types, and the callers leave room for the level.
    unsafe { gl!(shared.gl, glGetTexImage(target, level, format, kind, texels.as_mut_ptr())) };
    texels
}

fn a_buffer_goes_back_and_forth(shared: Shared) {
    let (cl, mut expected) = (&shared.cl, (0..1001).collect::<Vec<u32>>());
    let name = shared.gl_buffer(&expected);
    let (buffer, kernel) = (shared.buffer(CL_MEM_READ_WRITE, name).unwrap(), cl.kernel(TRIPLE, "k"));
    let part = sub_buffer(&buffer, 0, 400);
    for round in 0..20 {
        expected[round] = 7;
        // SAFETY: these are the function's types.
        unsafe { gl!(shared.gl, glBufferSubData(ARRAY_BUFFER, 4 * round, 4usize, &7)) };
        let memory = if round % 2 == 0 { &buffer } else { &part };
        shared.holding(memory, || cl.enqueue(kernel.set(&[memory]), &[memory.size() / 4], &[]));
        expected[..memory.size() / 4].iter_mut().for_each(|value| *value = value.wrapping_mul(3));
    }
    assert_eq!(shared.bound_values(1001), expected);

    // Only kernels are bound by this flag.
    let read_only = shared.buffer(CL_MEM_READ_ONLY, name).unwrap();
    assert_eq!(shared.holding(&read_only, || cl.read::<u32>(&read_only)), expected);
    shared.holding(&read_only, || cl.write(&read_only, 4, &[99]));
    assert_eq!(shared.bound_values(2), [expected[0], 99]);
    let (mut kind, mut its_name) = (0, 0);
    // SAFETY: the object is live.
    unsafe { ok!(clGetGLObjectInfo(buffer.raw(), &mut kind, &mut its_name)) };
    assert_eq!((kind, its_name), (CL_GL_OBJECT_BUFFER, name));
}

fn a_kernel_draws_into_a_renderbuffer(shared: Shared) {
    const FRAMEBUFFER: u32 = 0x8D40;
    let (mut name, gl, cl) = (0u32, &shared.gl, &shared.cl);
    gl.framebuffer(FRAMEBUFFER, 0);
    // SAFETY: these are the functions' types, and the new reference is ours.
    let image = unsafe {
        gl!(gl, glGenRenderbuffers(1, &mut name));
        gl!(gl, glBindRenderbuffer(RENDERBUFFER, name));
        gl!(gl, glRenderbufferStorage(RENDERBUFFER, RGBA8, 3, 2));
        gl!(gl, glFramebufferRenderbuffer(FRAMEBUFFER, COLOR_ATTACHMENT0, RENDERBUFFER, name));
        let image = Mem::from_raw(create!(clCreateFromGLRenderbuffer(cl.context, CL_MEM_WRITE_ONLY, name)).unwrap());
        gl!(gl, glClearColor(1f32, 0f32, 0f32, 1f32));
        gl!(gl, glClear(COLOR_BUFFER_BIT));
        image
    };
    let kernel = cl.kernel(
        "kernel void k(write_only image2d_t i) { write_imagef(i, (int2)(1, 0), (float4)(0, 0.2f, 1, 0)); }",
        "k",
    );
    shared.holding(&image, || cl.enqueue(kernel.set(&[&image]), &[1], &[]));
    assert_eq!(shared.pixels(3), [[255, 0, 0, 255], [0, 51, 255, 0], [255, 0, 0, 255]]);
}

fn the_applications_state_stays(shared: Shared) {
    const PIXEL_PACK_BUFFER: u32 = 0x88EB;
    const UNPACK_ROW_LENGTH: u32 = 0x0CF2;
    const PACK_ALIGNMENT: u32 = 0x0D05;
    // The bindings of textures, array, copy, pack and unpack buffers, framebuffers and renderbuffers.
    const STATE: [u32; 11] =
        [0x8069, 0x8894, 0x8F36, 0x8F37, 0x88ED, 0x88EF, 0x8CA6, 0x8CAA, 0x8CA7, UNPACK_ROW_LENGTH, PACK_ALIGNMENT];
    let (gl, texture, buffer) = (&shared.gl, shared.gl_row(&[[1, 2, 3, 4]; 5]), shared.gl_buffer(&[5; 8]));
    gl.framebuffer(READ_FRAMEBUFFER, shared.gl_row(&[[0; 4]]));
    // SAFETY: these are the functions' types.
    let state = unsafe {
        gl!(gl, glBindBuffer(PIXEL_PACK_BUFFER, shared.gl_buffer(&[0])));
        gl!(gl, glPixelStorei(UNPACK_ROW_LENGTH, 77));
        gl!(gl, glPixelStorei(PACK_ALIGNMENT, 8));
        // An error that the application has not yet asked for.
        gl!(gl, glEnable(0));
        || {
            STATE.map(|name| {
                let mut value = -1;
                gl!(gl, glGetIntegerv(name, &mut value));
                value
            })
        }
    };
    let before = state();
    let (image, buffer) = (shared.texture(TEXTURE_2D, 0, texture).unwrap(), shared.buffer(0, buffer).unwrap());
    assert_eq!(shared.holding(&image, || read_image(&shared.cl, &image, [5, 1, 1])), [1, 2, 3, 4].repeat(5));
    assert_eq!(shared.holding(&buffer, || shared.cl.read::<u32>(&buffer)), [5; 8]);
    assert_eq!(state(), before);
    // SAFETY: this is the function's type.
    assert_eq!(unsafe { gl!(gl, glGetError() -> u32) }, 0x500);
    shared.assert_no_error();
}

fn textures_of_every_target_and_level(shared: Shared) {
    let (gl, cl, mut random) = (&shared.gl, &shared.cl, fastrand::Rng::with_seed(22));
    let mut noise =
        |size: [usize; 3]| (0..4 * size.iter().product::<usize>()).map(|_| random.u8(..)).collect::<Vec<_>>();
    // With the sizes of the first two levels, and which element of an origin is the level.
    for (target, sizes, axis) in [
        (TEXTURE_1D, [[10, 1, 1], [5, 1, 1]], 1),
        (TEXTURE_1D_ARRAY, [[10, 3, 1], [5, 3, 1]], 2),
        (TEXTURE_2D, [[10, 7, 1], [5, 3, 1]], 2),
        (TEXTURE_RECTANGLE, [[10, 7, 1]; 2], 2),
        (CUBE_MAP_NEGATIVE_Y, [[10, 10, 1], [5, 5, 1]], 2),
        (TEXTURE_2D_ARRAY, [[10, 7, 3], [5, 3, 3]], 3),
        (TEXTURE_3D, [[10, 7, 4], [5, 3, 2]], 3),
    ] {
        let binding = if target == CUBE_MAP_NEGATIVE_Y { TEXTURE_CUBE_MAP } else { target };
        let (name, levels, [w, h, d]) =
            (gl.texture(binding), if target == TEXTURE_RECTANGLE { 1 } else { 2 }, sizes[0].map(|side| side as i32));
        // SAFETY: these are the functions' types.
        unsafe {
            match target {
                TEXTURE_1D => gl!(gl, glTexStorage1D(binding, levels, RGBA8, w)),
                TEXTURE_2D_ARRAY | TEXTURE_3D => gl!(gl, glTexStorage3D(binding, levels, RGBA8, w, h, d)),
                _ => gl!(gl, glTexStorage2D(binding, levels, RGBA8, w, h)),
            }
        }
        // What goes out through one memory object comes back through another: of one level, or of all.
        let all = shared.texture(target, -1, name).unwrap();
        for (level, size) in (0..levels).zip(sizes) {
            let (image, first, second) = (shared.texture(target, level, name).unwrap(), noise(size), noise(size));
            let origin = std::array::from_fn(|index| if index == axis { level as usize } else { 0 });
            shared.holding(&all, || write_image(&shared, &all, origin, size, &first));
            assert_eq!(
                gl_texels(&shared, target, level, (RGBA, UNSIGNED_BYTE), first.len()),
                first,
                "{target:#x}, {level}"
            );
            shared.holding(&image, || {
                assert_eq!(read_image(cl, &image, size), first, "{target:#x}, {level}");
                write_image(&shared, &image, [0; 4], size, &second);
            });
            shared.holding(&all, || ());
            assert_eq!(
                gl_texels(&shared, target, level, (RGBA, UNSIGNED_BYTE), first.len()),
                second,
                "{target:#x}, {level}"
            );
            // SAFETY: the image is live.
            let queried = [CL_GL_TEXTURE_TARGET, CL_GL_MIPMAP_LEVEL]
                .map(|query| unsafe { info!(u32, clGetGLTextureInfo(image.raw(), query)) }.unwrap()[0]);
            assert_eq!(queried, [target, level as u32]);
        }
    }

    let (buffer, mut name) = (shared.gl_buffer(&[1, 2, 3]), 0u32);
    // SAFETY: these are the functions' types.
    unsafe {
        gl!(gl, glGenTextures(1, &mut name));
        gl!(gl, glBindTexture(TEXTURE_BUFFER, name));
        gl!(gl, glTexBuffer(TEXTURE_BUFFER, RGBA8, buffer));
    }
    let image = shared.texture(TEXTURE_BUFFER, 0, name).unwrap();
    shared.holding(&image, || write_image(&shared, &image, [1, 0, 0, 0], [1; 3], &[9, 0, 0, 0]));
    assert_eq!(shared.bound_values(3), [1, 9, 3]);
    shared.assert_no_error();
}

fn texels_keep_their_values_in_any_format(shared: Shared) {
    const RED: u32 = 0x1903;
    const RG_INTEGER: u32 = 0x8228;
    let (gl, cl) = (&shared.gl, &shared.cl);
    // An internal format, how it is transferred, a texel, and the format that OpenCL gives it.
    let cases = [
        (RGBA, (RGBA, UNSIGNED_BYTE), &[1u8, 2, 3, 4][..], [CL_RGBA, CL_UNORM_INT8]),
        (0x8051, (RGBA, UNSIGNED_BYTE), &[1, 2, 3, 255], [CL_RGBA, CL_UNORM_INT8]),
        (0x8F94, (RED, 0x1400), &[200], [CL_R, CL_SNORM_INT8]),
        (0x8239, (RG_INTEGER, 0x1402), &[1, 255, 3, 4], [CL_RG, CL_SIGNED_INT16]),
        (0x822D, (RED, 0x140B), &[0x55, 0xc3], [CL_R, CL_HALF_FLOAT]),
        (0x8814, (RGBA, FLOAT), &[0xc1; 16], [CL_RGBA, CL_FLOAT]),
        (0x81A5, (0x1902, 0x1403), &[0x34, 0x92], [CL_DEPTH, CL_UNORM_INT16]),
    ];
    for (internal, transfer, texel, format) in cases {
        let (name, texels) = (gl.texture(TEXTURE_2D), texel.repeat(8));
        // SAFETY: these are the function's types, and there are eight texels.
        unsafe { gl!(gl, glTexImage2D(TEXTURE_2D, 0, internal, 4, 2, 0, transfer.0, transfer.1, texels.as_ptr())) };
        let image = shared.texture(TEXTURE_2D, 0, name);
        if tests::Picture::new(CL_MEM_OBJECT_IMAGE2D, format[0], format[1], [1; 3]).try_create(cl, 0, &[]).is_err() {
            // A small device's kernels cannot write this format.
            assert_eq!(image.unwrap_err().0, CL_INVALID_IMAGE_FORMAT_DESCRIPTOR);
            continue;
        }
        let image = image.unwrap();
        // SAFETY: the image is live.
        assert_eq!(unsafe { info!(u32, clGetImageInfo(image.raw(), CL_IMAGE_FORMAT)) }.unwrap(), format);
        assert_eq!(shared.holding(&image, || read_image(cl, &image, [4, 2, 1])), texels, "{internal:#x}");
        assert_eq!(gl_texels(&shared, TEXTURE_2D, 0, transfer, texels.len()), texels, "{internal:#x}");
    }
}

fn depth_changes_and_stencil_stays(shared: Shared) {
    const PACKED: (u32, u32) = (0x84F9, 0x84FA);
    let source =
        "kernel void look(read_only image2d_depth_t i, global float *out) { *out = read_imagef(i, (int2)(1, 0)); }
        kernel void draw(write_only image2d_depth_t i) { write_imagef(i, (int2)(1, 0), 1.0f); }";
    let (gl, cl, texels) = (&shared.gl, &shared.cl, [0x1234_5611u32, 0x4000_0022, 0xfedc_ba33]);
    let (program, out) = (cl.build(source, "-cl-std=CL3.0"), cl.zeros::<f32>(1));
    let name = gl.texture(TEXTURE_2D);
    // SAFETY: these are the function's types, for GL_DEPTH24_STENCIL8.
    unsafe { gl!(gl, glTexImage2D(TEXTURE_2D, 0, 0x88F0, 3, 1, 0, PACKED.0, PACKED.1, texels.as_ptr())) };
    let image = shared.texture(TEXTURE_2D, 0, name).unwrap();
    shared.holding(&image, || {
        cl.enqueue(program.kernel("look").set(&[&image, &out]), &[1], &[]);
        cl.enqueue(program.kernel("draw").set(&[&image]), &[1], &[]);
    });
    assert!((cl.read::<f32>(&out)[0] - 0.25).abs() < 1e-6);
    assert_eq!(gl_texels(&shared, TEXTURE_2D, 0, PACKED, 12), bytemuck::bytes_of(&[texels[0], 0xffff_ff22, texels[2]]));
    // SAFETY: the image is live.
    let format = unsafe { info!(u32, clGetImageInfo(image.raw(), CL_IMAGE_FORMAT)) };
    assert_eq!(format.unwrap(), [CL_DEPTH_STENCIL, CL_UNORM_INT24]);
}
