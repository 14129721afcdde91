//! Contexts with several devices, and the choice of devices.

use super::*;

#[test]
fn each_device_works_on_its_own_part_of_one_buffer() {
    let child = Child::of(|| {
        let (cl, queues) = open_all(0);
        assert_eq!(queues.len(), 2);
        let (kernel, whole) = (build_on_all(&cl, ADD).kernel("add"), cl.buffer(&counting(512)));
        let parts = [0, 1024].map(|offset| sub_buffer(&whole, offset, 1024));
        let done =
            [0, 1].map(|index| launch_after(&queues[index], &[], kernel.set(&[&parts[index], &(1000 << index)]), 256));
        launch_after(&queues[1], &[&done[0], &done[1]], kernel.set(&[&whole, &5u32]), 512).wait().unwrap();
        let expected: Vec<u32> = (0..512).map(|n| n + 5 + (1000 << (n / 256))).collect();
        assert_eq!(queues[0].read::<u32>(&whole), expected);
    });
    child.run(&[TWO_DEVICES]);
    child.run(&[TWO_DEVICES, STAGED[0]]);
}

#[test]
fn an_image_follows_its_commands_between_devices() {
    in_child(&[TWO_DEVICES], || {
        let (cl, queues) = open_all(0);
        let image = Picture::new(CL_MEM_OBJECT_IMAGE2D, CL_R, CL_UNSIGNED_INT32, [4, 1, 1])
            .create(&cl, bytemuck::cast_slice(&[1, 2, 3, 4]));
        let (color, origin, region) = ([9u32; 4], [1, 0, 0], [2, 1, 1]);
        // SAFETY: each array has as many entries as the call reads.
        let filled = unsafe {
            enqueue!(clEnqueueMigrateMemObjects(queues[1].raw(), 1, &image.raw(), 0)).unwrap();
            after!(
                [],
                clEnqueueFillImage(
                    queues[1].raw(),
                    image.raw(),
                    color.as_ptr().cast(),
                    origin.as_ptr(),
                    region.as_ptr()
                )
            )
        };
        filled.wait().unwrap();
        assert_eq!(read_image(&queues[0], &image, [4, 1, 1]), bytemuck::cast_slice::<_, u8>(&[1, 9, 9, 4]));
    });
}

#[test]
fn a_device_that_is_not_there_is_named() {
    let output = in_child(&[("CLVK_DEVICE", "abacus")], || {
        let (platform, mut count) = (platform(), 9);
        // SAFETY: only the count is asked for.
        let code = unsafe { cl!(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, null_mut(), &mut count)) };
        assert_eq!((code, count), (CL_DEVICE_NOT_FOUND, 0));
    });
    assert!(output.stderr.contains("`abacus`"), "{}", output.stderr);
}

#[test]
fn settings_change_what_a_device_reports() {
    in_child(&[("CLVK_AS_GPU", "on"), ("CLVK_FP64", "off")], || {
        let cl = open();
        assert_eq!(cl.device_info::<u64>(CL_DEVICE_TYPE), CL_DEVICE_TYPE_GPU);
        assert!(!cl.has("cl_khr_fp64") && cl.device_info::<u64>(CL_DEVICE_DOUBLE_FP_CONFIG) == 0);
    });
}

#[test]
fn small_profiles_run_bytes_longs_and_images() {
    let child = Child::of(|| {
        let cl = open();
        let source = "kernel void k(global uchar *bytes, global ulong *longs, write_only image2d_t image) {
            int i = get_global_id(0);
            longs[i] = longs[i] * 0x100000001 + bytes[i]++;
            write_imagef(image, (int2)(i, 0), (float4)(1, 0, i, 1));
        }";
        let image = Picture::new(CL_MEM_OBJECT_IMAGE2D, CL_BGRA, CL_UNORM_INT8, [2, 1, 1]).create(&cl, &[]);
        let (bytes, longs) = (cl.buffer(&[7u8, 255, 9]), cl.buffer(&[2u64, 3]));
        cl.run(cl.kernel(source, "k").set(&[&bytes, &longs, &image]), &[2], &[]);
        assert_eq!(
            (cl.read::<u8>(&bytes), cl.read::<u64>(&longs)),
            (vec![8, 0, 9], vec![0x2_0000_0009, 0x3_0000_0102])
        );
        assert_eq!(read_image(&cl, &image, [2, 1, 1]), [0, 0, 255, 255, 255, 0, 255, 255]);
        println!("{} {}", cl.device_text(CL_DEVICE_PROFILE), cl.has("cl_khr_fp64"));
    });
    // The Adreno's limits are the full profile's, so the real device's decide.
    let unrestricted = child.run(&[("CLVK_PROFILE", "")]).stdout;
    let own = unrestricted.split(' ').next().unwrap();
    for (profile, reported) in [("minimal", "EMBEDDED_PROFILE"), ("rpi4", "EMBEDDED_PROFILE"), ("adreno6xx", own)] {
        assert_eq!(child.run(&[("CLVK_PROFILE", profile)]).stdout.trim(), format!("{reported} false"));
    }
}

#[test]
fn more_images_than_a_device_can_bind_are_refused_in_words() {
    let output = in_child(&[("CLVK_PROFILE", "rpi4"), ("CLVK_LOG", "info")], || {
        let cl = open();
        let source = "#define W(i) write_imagef(i, (int2)0, 1.0f);
            #define I write_only image2d_t
            kernel void k(I a, I b, I c, I d, I e) { W(a) W(b) W(c) W(d) W(e) }";
        let (kernel, image) =
            (cl.kernel(source, "k"), Picture::new(CL_MEM_OBJECT_IMAGE2D, CL_R, CL_FLOAT, [1; 3]).create(&cl, &[]));
        assert_eq!(
            cl.try_launch(kernel.set(&[&image as &dyn Arg; 5]), &[], &[1], &[], None).unwrap_err(),
            CL_OUT_OF_RESOURCES
        );
    });
    assert!(output.stderr.contains("kernel `k`: it uses 5 writable images"), "{}", output.stderr);
}
