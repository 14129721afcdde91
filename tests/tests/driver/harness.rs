//! The harness itself: it reaches a driver, isolates children, and notices what it claims to notice.

use std::time::Duration;

use ash::vk;
use tests::{Child, Local, Sandbox, have_tool, in_child, open, require, run_with_limit};

fn validates(sandbox: &Sandbox) -> bool {
    sandbox.path("vk_layer_settings.txt").exists()
}

#[test]
fn wrappers_run_a_kernel() {
    let cl = open();
    let source = "kernel void reverse(global int *v, int add, local int *tile) {
        size_t i = get_local_id(0);
        tile[i] = v[i] + add;
        barrier(CLK_LOCAL_MEM_FENCE);
        v[i] = tile[3 - i];
    }";
    let values = cl.buffer(&[1, 2, 3, 4]);
    cl.run(cl.kernel(source, "reverse").set(&[&values, &10, &Local(16)]), &[4], &[4]);
    assert_eq!(cl.read::<i32>(&values), [14, 13, 12, 11]);
}

#[test]
fn a_child_sees_its_settings() {
    let child = Child::of(|| println!("{}", std::env::var("GREETING").unwrap()));
    assert_eq!(child.run(&[("GREETING", "one")]).stdout, "one\n");
    assert_eq!(child.run(&[("GREETING", "two")]).stdout, "two\n");
}

#[test]
#[should_panic(expected = "the second body")]
fn a_failing_child_fails_the_test() {
    in_child(&[], || ());
    in_child(&[], || panic!("the second body"));
}

#[test]
fn an_invalid_shader_fails_the_test() {
    let sandbox = Sandbox::checked();
    require!(validates(&sandbox) && have_tool("spirv-val"), "validation is off");
    std::fs::write(sandbox.path("shaders/broken.spv"), 0x0723_0203_u32.to_le_bytes()).unwrap();
    assert!(sandbox.complaints().contains("broken.spv"));
}

/// Records two fills of one buffer with no barrier between them.
fn record_a_hazard() -> Result<(), vk::Result> {
    // SAFETY: the calls are valid Vulkan, and the commands that conflict are never submitted.
    unsafe {
        let entry = ash::Entry::load().unwrap();
        let instance = entry.create_instance(&Default::default(), None)?;
        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
        let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues);
        let device = instance.create_device(instance.enumerate_physical_devices()?[0], &info, None)?;
        let info = vk::BufferCreateInfo::default().size(64).usage(vk::BufferUsageFlags::TRANSFER_DST);
        let buffer = device.create_buffer(&info, None)?;
        let needs = device.get_buffer_memory_requirements(buffer);
        let info = vk::MemoryAllocateInfo::default().allocation_size(needs.size);
        let memory = device.allocate_memory(&info.memory_type_index(needs.memory_type_bits.trailing_zeros()), None)?;
        device.bind_buffer_memory(buffer, memory, 0)?;
        let pool = device.create_command_pool(&Default::default(), None)?;
        let info = vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
        let commands = device.allocate_command_buffers(&info)?[0];
        device.begin_command_buffer(commands, &Default::default())?;
        device.cmd_fill_buffer(commands, buffer, 0, 64, 1);
        device.cmd_fill_buffer(commands, buffer, 0, 64, 2);
        // The driver's threads are still running, so its code must stay.
        std::mem::forget(entry);
    }
    Ok(())
}

#[test]
fn a_missing_barrier_fails_the_test() {
    let child = Child::of(|| record_a_hazard().unwrap());
    let sandbox = Sandbox::checked();
    require!(validates(&sandbox), "validation is off");
    run_with_limit(&mut child.command(&sandbox), Duration::from_secs(60)).expect_success();
    let complaint = sandbox.complaints();
    assert!(complaint.contains("WRITE-AFTER-WRITE"), "{complaint}");
}
