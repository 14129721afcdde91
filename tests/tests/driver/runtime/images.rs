//! Images: transfers of every type, fills, samplers, and images made from other objects.

use super::*;

const SHAPES: [(cl_mem_object_type, [usize; 3]); 5] = [
    (CL_MEM_OBJECT_IMAGE1D, [9, 1, 1]),
    (CL_MEM_OBJECT_IMAGE1D_ARRAY, [9, 5, 1]),
    (CL_MEM_OBJECT_IMAGE2D, [9, 5, 1]),
    (CL_MEM_OBJECT_IMAGE2D_ARRAY, [9, 5, 3]),
    (CL_MEM_OBJECT_IMAGE3D, [9, 5, 3]),
];

/// The index of each texel of a box, within an image of `size`.
fn texels(size: [usize; 3], origin: [usize; 3], region: [usize; 3]) -> impl Iterator<Item = usize> {
    let along = move |axis: usize| origin[axis]..origin[axis] + region[axis];
    along(2).flat_map(move |z| along(1).flat_map(move |y| along(0).map(move |x| (z * size[1] + y) * size[0] + x)))
}

fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().copied().map(u32::from_ne_bytes).collect()
}

#[test]
fn boxes_are_copied_between_all_types_of_image() {
    on_both_routes(|cl| {
        for ((from_kind, from_size), (to_kind, to_size)) in
            SHAPES.into_iter().flat_map(|from| SHAPES.map(|to| (from, to)))
        {
            let make = |kind, size: [usize; 3], seed| {
                let bytes = random_bytes(seed, 4 * size.iter().product::<usize>());
                (Picture::new(kind, CL_RGBA, CL_UNSIGNED_INT8, size).create(cl, &bytes), words(&bytes))
            };
            let ((from, source), (to, mut model)) = (make(from_kind, from_size, 1), make(to_kind, to_size, 2));
            let region = [0, 1, 2].map(|axis| (from_size[axis].min(to_size[axis]) - 1).max(1));
            let (start, origin) = ([0; 3], [0, 1, 2].map(|axis| to_size[axis] - region[axis]));
            // SAFETY: each array has three entries.
            unsafe {
                enqueue!(clEnqueueCopyImage(
                    cl.queue(),
                    from.raw(),
                    to.raw(),
                    start.as_ptr(),
                    origin.as_ptr(),
                    region.as_ptr()
                ))
            }
            .unwrap();
            texels(from_size, start, region)
                .zip(texels(to_size, origin, region))
                .for_each(|(from, to)| model[to] = source[from]);
            assert_eq!(words(&read_image(cl, &to, to_size)), model, "{from_kind:#x} to {to_kind:#x}");
        }
    });
}

#[test]
fn every_type_is_filled_mapped_and_copied_from_an_odd_offset() {
    on_both_routes(|cl| {
        for (kind, size) in SHAPES {
            let mut model = counting(size.iter().product());
            let image = Picture::new(kind, CL_R, CL_UNSIGNED_INT32, size).create(cl, bytemuck::cast_slice(&model));
            let (origin, region) = (size.map(|side| side / 3), size.map(|side| side.div_ceil(2)));
            let (queue, raw, at, count) = (cl.queue(), image.raw(), origin.as_ptr(), region.as_ptr());
            let bytes = random_bytes(3, 1024);
            let buffer = cl.buffer(&bytes);
            // SAFETY: each array has three entries, and the mapped box is used only until it is unmapped.
            unsafe {
                enqueue!(clEnqueueFillImage(queue, raw, [77u32; 4].as_ptr().cast(), at, count)).unwrap();
                texels(size, origin, region).for_each(|index| model[index] = 77);
                enqueue!(clEnqueueCopyBufferToImage(queue, buffer.raw(), raw, 3, [0; 3].as_ptr(), count)).unwrap();
                texels(size, [0; 3], region).zip(words(&bytes[3..])).for_each(|(index, word)| model[index] = word);

                let (mut row, mut slice, flags) = (0, 0, CL_MAP_READ | CL_MAP_WRITE);
                let mapped = create!(clEnqueueMapImage(
                    queue,
                    raw,
                    CL_TRUE,
                    flags,
                    at,
                    count,
                    &mut row,
                    &mut slice,
                    0,
                    null(),
                    null_mut()
                ));
                let (mapped, row) = (mapped.unwrap(), if kind == CL_MEM_OBJECT_IMAGE1D_ARRAY { slice } else { row });
                for (nth, index) in texels(size, origin, region).enumerate() {
                    let (x, y, z) = (nth % region[0], nth / region[0] % region[1], nth / region[0] / region[1]);
                    let texel = &mut *mapped.byte_add(x * 4 + y * row + z * slice).cast::<u32>();
                    assert_eq!(*texel, model[index]);
                    (*texel, model[index]) = (!*texel, !*texel);
                }
                enqueue!(clEnqueueUnmapMemObject(queue, raw, mapped)).unwrap();
            }
            assert_eq!(words(&read_image(cl, &image, size)), model, "{kind:#x}");
        }
    });
}

#[test]
fn a_large_image_goes_through_staging_in_pieces() {
    on_both_routes(|cl| {
        let (size, bytes) = ([1500, 700, 2], random_bytes(4, 1500 * 700 * 2 * 4));
        let volume = (cl.device_info::<usize>(CL_DEVICE_IMAGE3D_MAX_WIDTH) >= size[0]).then_some(CL_MEM_OBJECT_IMAGE3D);
        for kind in volume.into_iter().chain([CL_MEM_OBJECT_IMAGE2D_ARRAY]) {
            let image = Picture::new(kind, CL_RGBA, CL_UNORM_INT8, size).create(cl, &bytes);
            assert!(read_image(cl, &image, size) == bytes);
        }
    });
}

#[test]
fn a_fill_colour_reads_back_in_every_format() {
    let cl = open();
    let source =
        "kernel void k(read_only image2d_t image, global float4 *out) { *out = read_imagef(image, (int2)(1, 0)); }";
    let (kernel, out, color) = (cl.kernel(source, "k"), cl.zeros::<f32>(4), [0.2f32, 0.4, 0.6, 0.8]);
    let [r, g, b, a] = color;
    let cases = [
        (CL_RGBA, CL_HALF_FLOAT, color),
        (CL_BGRA, CL_UNORM_INT8, color),
        (CL_ARGB, CL_SNORM_INT8, color),
        (CL_sRGBA, CL_UNORM_INT8, color),
        (CL_RG, CL_UNORM_INT16, [r, g, 0.0, 1.0]),
        (CL_A, CL_FLOAT, [0.0, 0.0, 0.0, a]),
        (CL_LUMINANCE, CL_SNORM_INT16, [r, r, r, 1.0]),
        (CL_INTENSITY, CL_FLOAT, [r; 4]),
        (CL_RGB, CL_UNORM_SHORT_565, [r, g, b, 1.0]),
    ];
    for (order, channel_type, expected) in cases {
        let image = Picture::new(CL_MEM_OBJECT_IMAGE2D, order, channel_type, [2, 1, 1])
            .try_create(&cl, CL_MEM_READ_ONLY, &[])
            .unwrap();
        // SAFETY: each array has as many entries as the call reads.
        unsafe {
            enqueue!(clEnqueueFillImage(
                cl.queue(),
                image.raw(),
                color.as_ptr().cast(),
                [0; 3].as_ptr(),
                [2, 1, 1].as_ptr()
            ))
        }
        .unwrap();
        cl.run(kernel.set(&[&image, &out]), &[1], &[]);
        let found = cl.read::<f32>(&out);
        assert!(
            found.iter().zip(expected).all(|(x, y)| (x - y).abs() < 0.02),
            "{order:#x} {channel_type:#x}: {found:?}"
        );
    }
}

#[test]
fn samplers_address_and_filter_as_specified() {
    on_both_routes(|cl| {
        let source =
            "kernel void k(read_only image2d_array_t image, sampler_t s, float x, float y, global float *out) {
            *out = read_imagef(image, s, (float4)(x, y, 1, 0)).x; }";
        let (kernel, out) = (cl.kernel(source, "k"), cl.zeros::<f32>(1));
        let values = [0f32, 0., 0., 0., 10., 20., 30., 40.];
        let image = Picture::new(CL_MEM_OBJECT_IMAGE2D_ARRAY, CL_R, CL_FLOAT, [4, 1, 2])
            .create(cl, bytemuck::cast_slice(&values));
        let cases = [
            (CL_FALSE, CL_ADDRESS_NONE, CL_FILTER_NEAREST, 2.9f32, 30.0),
            (CL_FALSE, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST, 4.5, 0.0),
            (CL_FALSE, CL_ADDRESS_CLAMP, CL_FILTER_LINEAR, 4.0, 20.0),
            (CL_FALSE, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_LINEAR, 1.25, 17.5),
            (CL_TRUE, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_NEAREST, -3.0, 10.0),
            (CL_TRUE, CL_ADDRESS_REPEAT, CL_FILTER_NEAREST, 1.3, 20.0),
            (CL_TRUE, CL_ADDRESS_REPEAT, CL_FILTER_LINEAR, 1.0, 25.0),
            (CL_TRUE, CL_ADDRESS_MIRRORED_REPEAT, CL_FILTER_NEAREST, 1.3, 30.0),
        ];
        for (normalized, addressing, filter, x, expected) in cases {
            // SAFETY: the sampler is released once, after its use.
            unsafe {
                let sampler = create!(clCreateSampler(cl.context, normalized, addressing, filter)).unwrap();
                cl.run(kernel.set(&[&image, &(sampler as usize), &x, &0.5f32, &out]), &[1], &[]);
                ok!(clReleaseSampler(sampler));
            }
            let found = cl.read::<f32>(&out)[0];
            assert!((found - expected).abs() < 0.1, "{addressing:#x} {filter:#x} at {x}: {found}");
        }
    });
}

#[test]
fn bytes_are_filtered_finer_than_they_are_stored() {
    let cl = open();
    let source = "
    constant sampler_t s = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_REPEAT | CLK_FILTER_LINEAR;
    kernel void k(read_only image2d_t image, global float *out) { *out = read_imagef(image, s, (float2)(0, 0.5f)).y; }";
    let texels = [42, 243, 78, 31].map(|green| [0, green, 0, 0]).concat();
    let image = Picture::new(CL_MEM_OBJECT_IMAGE2D, CL_RGBA, CL_UNORM_INT8, [2, 2, 1]).create(&cl, &texels);
    let out = cl.zeros::<f32>(1);
    cl.run(cl.kernel(source, "k").set(&[&image, &out]), &[1], &[]);
    let found = cl.read::<f32>(&out)[0] * 255.0;
    assert!((found - 98.5).abs() < 0.25, "{found}");
}

#[test]
fn kernels_write_volumes_and_update_images_in_place() {
    on_both_routes(|cl| {
        let source = "
        kernel void draw(write_only image3d_t image) {
            int4 at = (int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0);
            write_imageui(image, at, (at.z * 3 + at.y) * 4 + at.x);
        }
        kernel void twice(read_write image3d_t image) {
            int4 at = (int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0);
            write_imageui(image, at, read_imageui(image, at) * 2);
        }";
        let (program, size) = (cl.build(source, "-cl-std=CL3.0"), [4, 3, 2]);
        let image = Picture::new(CL_MEM_OBJECT_IMAGE3D, CL_R, CL_UNSIGNED_INT32, size).create(cl, &[]);
        for name in ["draw", "twice", "twice"] {
            cl.enqueue(program.kernel(name).set(&[&image]), &size, &[]);
        }
        assert_eq!(words(&read_image(cl, &image, size)), (0..24).map(|n| n * 4).collect::<Vec<_>>());
    });
}

#[test]
fn depth_images_are_written_and_read_as_single_floats() {
    let cl = open();
    require!(cl.has("cl_khr_depth_images"), "no depth images");
    let source = "
    kernel void k(read_only image2d_depth_t from, write_only image2d_array_depth_t to) {
        int x = get_global_id(0);
        write_imagef(to, (int4)(x, 0, 1, 0), read_imagef(from, (int2)(x, 0)) / 2);
    }";
    let from = Picture::new(CL_MEM_OBJECT_IMAGE2D, CL_DEPTH, CL_UNORM_INT16, [2, 1, 1]);
    let from = from.try_create(&cl, CL_MEM_READ_ONLY, &[0, 0, 255, 255]).unwrap();
    let to = Picture::new(CL_MEM_OBJECT_IMAGE2D_ARRAY, CL_DEPTH, CL_FLOAT, [2, 1, 2]).create(&cl, &[0; 16]);
    cl.run(cl.build(source, "-cl-std=CL3.0").kernel("k").set(&[&from, &to]), &[2], &[]);
    assert_eq!(words(&read_image(&cl, &to, [2, 1, 2])), [0, 0, 0, 0.5f32.to_bits()]);
}

#[test]
fn an_image_of_a_buffer_shares_its_bytes() {
    on_both_routes(|cl| {
        let source = "
        kernel void line(read_write image1d_buffer_t image) {
            int at = get_global_id(0);
            write_imageui(image, at, read_imageui(image, at) + 100);
        }
        kernel void plane(read_write image2d_t image) {
            int2 at = (int2)(get_global_id(0), get_global_id(1));
            write_imageui(image, at, read_imageui(image, at) + 1000);
        }";
        let (program, add) = (cl.build(source, "-cl-std=CL3.0"), cl.kernel(ADD, "add"));
        // One of these starts where Vulkan cannot start a texel view.
        for skip in 0..2 {
            let mut host = [0u32; 16];
            // SAFETY: `host` outlives the buffer's commands.
            let buffer = unsafe { buffer_with(cl, CL_MEM_USE_HOST_PTR, 48, host[skip..].as_mut_ptr().cast()) }.unwrap();
            let of = |kind, size, row_pitch| {
                Picture { row_pitch, parent: buffer.raw(), ..Picture::new(kind, CL_R, CL_UNSIGNED_INT32, size) }
                    .create(cl, &[])
            };
            let (line, plane) =
                (of(CL_MEM_OBJECT_IMAGE1D_BUFFER, [5, 1, 1], 0), of(CL_MEM_OBJECT_IMAGE2D, [3, 3, 1], 16));
            cl.enqueue(add.set(&[&buffer, &1u32]), &[12], &[]);
            cl.enqueue(program.kernel("line").set(&[&line]), &[5], &[]);
            cl.enqueue(program.kernel("plane").set(&[&plane]), &[3, 3], &[]);
            assert_eq!(cl.read::<u32>(&buffer), [1101, 1101, 1101, 101, 1101, 1001, 1001, 1, 1001, 1001, 1001, 1]);
            assert_eq!(words(&read_image(cl, &plane, [2, 2, 1])), [1101, 1101, 1101, 1001]);
        }
    });
}

#[test]
fn volumes_and_arrays_are_made_from_buffers() {
    type Query = unsafe extern "C" fn(
        cl_context,
        *const u64,
        u64,
        *const u32,
        *const cl_image_desc,
        u32,
        usize,
        *mut c_void,
        *mut usize,
    ) -> cl_int;
    let cl = open();
    require!(cl.has("cl_ext_image_from_buffer"), "the device lacks it");
    let source = "kernel void k(read_write IMAGE image) {
        int4 id = (int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0);
        write_imageui(image, AT, read_imageui(image, AT) + 100);
    }";
    for (kind, size, options) in [
        (CL_MEM_OBJECT_IMAGE1D, [3, 1, 1], "-DIMAGE=image1d_t -DAT=id.x"),
        (CL_MEM_OBJECT_IMAGE1D_ARRAY, [3, 4, 1], "-DIMAGE=image1d_array_t -DAT=id.xy"),
        (CL_MEM_OBJECT_IMAGE2D_ARRAY, [3, 2, 3], "-DIMAGE=image2d_array_t -DAT=id"),
        (CL_MEM_OBJECT_IMAGE3D, [3, 3, 2], "-DIMAGE=image3d_t -DAT=id"),
    ] {
        let picture = Picture { row_pitch: 16, ..Picture::new(kind, CL_R, CL_UNSIGNED_INT32, size) };
        let count = 4 * size[1] * size[2];
        let (buffer, short) = (cl.buffer(&counting(count)), cl.zeros::<u32>(count - 1));
        let image = Picture { parent: buffer.raw(), ..picture }.create(&cl, &[]);
        cl.run(cl.build(source, &format!("-cl-std=CL3.0 {options}")).kernel("k").set(&[&image]), &size, &[]);
        let expected: Vec<_> = counting(count).iter().map(|at| if at % 4 < 3 { at + 100 } else { *at }).collect();
        assert_eq!(cl.read::<u32>(&buffer), expected);
        assert_eq!(
            Picture { parent: short.raw(), ..picture }.try_create(&cl, 0, &[]).unwrap_err(),
            CL_INVALID_IMAGE_SIZE
        );

        let ask = |format: *const u32, name| {
            // SAFETY: the type is the extension's, and the format is null or whole.
            let get = |size, value, given| unsafe {
                let function: Query = cl.extension(c"clGetImageRequirementsInfoEXT");
                function(cl.context, null(), 0, format, &picture.description(), name, size, value, given)
            };
            query::<u32>(get).map(|words| words[0] as usize)
        };
        let format = picture.format.as_ptr();
        assert_eq!(ask(format, CL_IMAGE_REQUIREMENTS_SIZE_EXT).unwrap(), 4 * count);
        assert_eq!(ask(null(), CL_IMAGE_REQUIREMENTS_SIZE_EXT).unwrap_err(), CL_INVALID_VALUE);
        assert_eq!(ask(format, CL_IMAGE_REQUIREMENTS_ROW_PITCH_ALIGNMENT_EXT).unwrap(), 4);
        match ask(format, CL_IMAGE_REQUIREMENTS_MAX_DEPTH_EXT) {
            Ok(depth) => {
                assert_eq!((kind, depth), (CL_MEM_OBJECT_IMAGE3D, cl.device_info(CL_DEVICE_IMAGE3D_MAX_DEPTH)))
            }
            Err(code) => assert!(code == CL_INVALID_IMAGE_DESCRIPTOR && kind != CL_MEM_OBJECT_IMAGE3D),
        }
    }
}

#[test]
fn an_image_of_a_buffer_is_filtered_and_has_edges() {
    let cl = open();
    let source = "
    kernel void k(read_only image2d_t from, write_only image2d_t to) {
        const sampler_t border = CLK_ADDRESS_CLAMP | CLK_FILTER_LINEAR;
        int2 at = (int2)(get_global_id(0), get_global_id(1));
        write_imagef(to, at, read_imagef(from, border, convert_float2(at) + 1.0f));
    }";
    let (from, to) = (cl.buffer(&[4f32, 8., 99., 12., 16., 99.]), cl.buffer(&[7f32; 9]));
    let [from_image, to_image] = [&from, &to].map(|buffer| {
        Picture {
            row_pitch: 12,
            parent: buffer.raw(),
            ..Picture::new(CL_MEM_OBJECT_IMAGE2D, CL_R, CL_FLOAT, [2, 2, 1])
        }
        .create(&cl, &[])
    });
    cl.run(cl.kernel(source, "k").set(&[&from_image, &to_image]), &[3, 3], &[]);
    assert_eq!(cl.read::<f32>(&to), [10., 6., 7., 7., 4., 7., 7., 7., 7.]);
}

#[test]
fn halves_are_read_and_written() {
    let cl = open();
    require!(cl.has("cl_khr_fp16"), "no halves");
    let source = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable
    kernel void k(read_only image2d_t bytes, read_only image2d_t halves, write_only image2d_t to) {
        const sampler_t between = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;
        write_imageh(to, (int2)(0, 0), read_imageh(bytes, (int2)(0, 0)));
        write_imageh(to, (int2)(1, 0), read_imageh(halves, between, (float2)(1.0f, 0.5f)));
    }";
    let halves =
        |values: [f32; 8]| bytemuck::cast::<_, [u8; 16]>(values.map(|value| half::f16::from_f32(value).to_bits()));
    let picture = |channel_type, width| Picture::new(CL_MEM_OBJECT_IMAGE2D, CL_RGBA, channel_type, [width, 1, 1]);
    let bytes = picture(CL_UNORM_INT8, 1).create(&cl, &[0, 255, 255, 0]);
    let from = picture(CL_HALF_FLOAT, 2).create(&cl, &halves([1.0, -8.0, 0.25, 1024.0, 2.0, 8.0, 0.75, 2048.0]));
    let to = picture(CL_HALF_FLOAT, 2).create(&cl, &[]);
    cl.run(cl.kernel(source, "k").set(&[&bytes, &from, &to]), &[1], &[]);
    assert_eq!(read_image(&cl, &to, [2, 1, 1]), halves([0.0, 1.0, 1.0, 0.0, 1.5, 0.0, 0.5, 1536.0]));
}

#[test]
fn a_linear_filter_gives_the_texel_itself_at_its_centre() {
    let cl = open();
    let source = "
    constant sampler_t s = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;
    kernel void k(read_only image1d_array_t image, global float *out) {
        out[get_global_id(0)] = read_imagef(image, s, (float2)(get_global_id(0) + 0.5f, 0)).x;
    }";
    let texels: Vec<f32> = (0..46).map(|x| if x % 2 == 0 { 1e20 } else { x as f32 }).collect();
    let image = Picture::new(CL_MEM_OBJECT_IMAGE1D_ARRAY, CL_R, CL_FLOAT, [46, 1, 1]);
    let (image, out) = (image.create(&cl, bytemuck::cast_slice(&texels)), cl.zeros::<f32>(46));
    cl.run(cl.kernel(source, "k").set(&[&image, &out]), &[46], &[]);
    assert_eq!(cl.read::<f32>(&out), texels);
}
