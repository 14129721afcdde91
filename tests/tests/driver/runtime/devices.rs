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
        let image = Picture::new(CL_MEM_OBJECT_IMAGE2D, CL_R, CL_UNSIGNED_INT8, [4, 1, 1]).create(&cl, &[1, 2, 3, 4]);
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
        assert_eq!(read_image(&queues[0], &image, [4, 1, 1]), [1, 9, 9, 4]);
    });
}

#[test]
fn a_device_that_is_not_there_is_named() {
    let output = in_child(&[("CLVK_DEVICE", "abacus")], || {
        let mut count = 9;
        // SAFETY: only the count is asked for.
        let code = unsafe { cl!(clGetDeviceIDs(platform(), CL_DEVICE_TYPE_ALL, 0, null_mut(), &mut count)) };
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
