//! Images with mip levels: transfers that name a level, and kernels that read and write them.

use std::ptr::{null, null_mut};

use tests::sys::*;
use tests::{Cl, Code, Mem, Picture, Queue, create, enqueue, info, ok, open};

const PRAGMAS: &str = "#pragma OPENCL EXTENSION cl_khr_mipmap_image : enable
    #pragma OPENCL EXTENSION cl_khr_mipmap_image_writes : enable\n";

fn try_image(cl: &Cl, kind: cl_mem_object_type, size: [usize; 3], levels: u32) -> Result<Mem, Code> {
    let picture = Picture::new(kind, CL_R, CL_FLOAT, size);
    let description = cl_image_desc { num_mip_levels: levels, ..picture.description() };
    // SAFETY: there is no host pointer, and the new reference is ours.
    unsafe {
        create!(clCreateImage(cl.context, 0, picture.format.as_ptr().cast(), &description, null_mut()))
            .map(|raw| Mem::from_raw(raw))
    }
}

fn read(queue: &Queue, image: &Mem, origin: [usize; 4], size: [usize; 3]) -> Result<Vec<f32>, Code> {
    let mut texels = vec![0f32; size.iter().product()];
    let to = texels.as_mut_ptr().cast();
    // SAFETY: the read blocks, and there is room.
    unsafe {
        enqueue!(clEnqueueReadImage(queue.raw(), image.raw(), CL_TRUE, origin.as_ptr(), size.as_ptr(), 0, 0, to))
    }?;
    Ok(texels)
}

fn write(queue: &Queue, image: &Mem, origin: [usize; 4], size: [usize; 3], texels: &[f32]) {
    assert_eq!(texels.len(), size.iter().product::<usize>());
    let from = texels.as_ptr().cast();
    // SAFETY: the write blocks, and the texels fill the box.
    unsafe {
        enqueue!(clEnqueueWriteImage(queue.raw(), image.raw(), CL_TRUE, origin.as_ptr(), size.as_ptr(), 0, 0, from))
    }
    .unwrap();
}

fn numbered(level: usize, size: [usize; 3]) -> Vec<f32> {
    (0..size.iter().product()).map(|index: usize| (1000 * level + index) as f32).collect()
}

#[test]
fn every_level_of_every_shape_keeps_its_own_texels() {
    let cl = open();
    // With how many sides shrink, and which element of an origin is the level.
    for (kind, size, shrinking, axis) in [
        (CL_MEM_OBJECT_IMAGE1D, [13, 1, 1], 1, 1),
        (CL_MEM_OBJECT_IMAGE1D_ARRAY, [13, 3, 1], 1, 2),
        (CL_MEM_OBJECT_IMAGE2D, [13, 6, 1], 2, 2),
        (CL_MEM_OBJECT_IMAGE2D_ARRAY, [13, 6, 3], 2, 3),
        (CL_MEM_OBJECT_IMAGE3D, [5, 3, 13], 3, 3),
    ] {
        assert_eq!(try_image(&cl, kind, size, 5).unwrap_err(), Code(CL_INVALID_IMAGE_DESCRIPTOR));
        let (image, copy) = (try_image(&cl, kind, size, 4).unwrap(), try_image(&cl, kind, size, 4).unwrap());
        let origin = |level| std::array::from_fn(|index| if index == axis { level } else { 0 });
        let size_at = |level: usize| {
            [0, 1, 2].map(|side| if side < shrinking { (size[side] >> level).max(1) } else { size[side] })
        };
        (0..4).for_each(|level| write(&cl, &image, origin(level), size_at(level), &numbered(level, size_at(level))));
        for level in 0..4 {
            let (at, size): ([usize; 4], _) = (origin(level), size_at(level));
            // SAFETY: the origins have four elements.
            unsafe {
                enqueue!(clEnqueueCopyImage(
                    cl.queue(),
                    image.raw(),
                    copy.raw(),
                    at.as_ptr(),
                    at.as_ptr(),
                    size.as_ptr()
                ))
            }
            .unwrap();
            assert_eq!(read(&cl, &copy, at, size).unwrap(), numbered(level, size), "{kind:#x}, level {level}");
        }
        assert_eq!(read(&cl, &image, origin(4), [1; 3]), Err(Code(CL_INVALID_MIP_LEVEL)));
        assert_eq!(read(&cl, &image, origin(1), size), Err(Code(CL_INVALID_VALUE)));
        // SAFETY: the image is live.
        assert_eq!(unsafe { info!(u32, clGetImageInfo(image.raw(), CL_IMAGE_NUM_MIP_LEVELS)) }.unwrap(), [4]);
    }
}

#[test]
fn a_level_is_filled_and_mapped() {
    let cl = open();
    let (image, origin, size) = (try_image(&cl, CL_MEM_OBJECT_IMAGE2D, [8, 4, 1], 3).unwrap(), [0, 0, 1, 0], [4, 2, 1]);
    let (queue, raw, at, mut pitch) = (cl.queue(), image.raw(), origin.as_ptr(), 0);
    write(&cl, &image, [0; 4], [8, 4, 1], &[3.0; 32]);
    // SAFETY: the map blocks, and covers the texel that is written.
    unsafe {
        enqueue!(clEnqueueFillImage(queue, raw, [7f32; 4].as_ptr().cast(), at, size.as_ptr())).unwrap();
        let flags = CL_MAP_READ | CL_MAP_WRITE;
        let mapped = create!(clEnqueueMapImage(
            queue,
            raw,
            CL_TRUE,
            flags,
            at,
            size.as_ptr(),
            &mut pitch,
            null_mut(),
            0,
            null(),
            null_mut()
        ))
        .unwrap();
        *mapped.byte_add(pitch + 4).cast::<f32>() += 1.0;
        enqueue!(clEnqueueUnmapMemObject(queue, raw, mapped)).unwrap();
    }
    assert_eq!(read(&cl, &image, origin, size).unwrap(), [7.0, 7.0, 7.0, 7.0, 7.0, 8.0, 7.0, 7.0]);
    assert_eq!(read(&cl, &image, [0; 4], [8, 4, 1]).unwrap(), [3.0; 32]);
}

#[test]
fn kernels_write_each_level_and_sample_between_them() {
    let source = "kernel void draw(write_only image2d_t image) {
        int2 at = (int2)(get_global_id(0), get_global_id(1));
        for (int level = 0; level < get_image_num_mip_levels(image); level++)
            if (all(at < get_image_dim(image) >> level)) write_imagef(image, at, level, (float4)(100 * level + at.x));
    }
    kernel void look(read_only image2d_t image, sampler_t sampler, global float *out) {
        float2 middle = 0.5f;
        *out++ = read_imagef(image, sampler, middle).x;
        *out++ = read_imagef(image, sampler, middle, 0.0f).x;
        *out++ = read_imagef(image, sampler, middle, 1.25f).x;
        *out++ = read_imagef(image, sampler, middle, 9.0f).x;
        *out++ = read_imagef(image, sampler, middle, (float2)(0, 0.25f), (float2)(0.5f, 0)).x;
    }";
    let cl = open();
    let (program, out) = (cl.build([PRAGMAS, source].concat(), "-cl-std=CL3.0"), cl.zeros::<f32>(5));
    let image = try_image(&cl, CL_MEM_OBJECT_IMAGE2D, [8, 4, 1], 3).unwrap();
    cl.run(program.kernel("draw").set(&[&image]), &[8, 4], &[]);
    assert_eq!(read(&cl, &image, [0, 0, 2, 0], [2, 1, 1]).unwrap(), [200.0, 201.0]);

    let linear = CL_FILTER_LINEAR.into();
    let bounds = [CL_SAMPLER_LOD_MIN_KHR, 1f32.to_bits().into(), CL_SAMPLER_LOD_MAX_KHR, 1.5f32.to_bits().into()];
    let cases: [(&[u64], [f32; 5]); 4] = [
        (&[], [4.0, 4.0, 102.0, 201.0, 201.0]),
        (&[CL_SAMPLER_FILTER_MODE.into(), linear], [3.5, 3.5, 101.5, 200.5, 200.5]),
        (&[CL_SAMPLER_MIP_FILTER_MODE_KHR, linear], [4.0, 4.0, 126.75, 201.0, 201.0]),
        (&[&[CL_SAMPLER_MIP_FILTER_MODE_KHR, linear], &bounds[..]].concat(), [4.0, 102.0, 126.75, 151.5, 151.5]),
    ];
    for (properties, expected) in cases {
        let properties =
            [properties, &[CL_SAMPLER_ADDRESSING_MODE.into(), CL_ADDRESS_CLAMP_TO_EDGE.into(), 0]].concat();
        // SAFETY: the list has its end, and the sampler is released once.
        unsafe {
            let sampler = create!(clCreateSamplerWithProperties(cl.context, properties.as_ptr())).unwrap();
            cl.run(program.kernel("look").set(&[&image, &sampler.addr(), &out]), &[1], &[]);
            ok!(clReleaseSampler(sampler));
        }
        let found = cl.read::<f32>(&out);
        assert!(
            found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 0.01),
            "{found:?}, not {expected:?}"
        );
    }
}
