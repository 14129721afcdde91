//! What is particular to Windows: its paths, its loader, and the end of a process.

use std::fs;
use std::ptr::null_mut;

use tests::sys::*;
use tests::{Child, Sandbox, built, icd, in_child, open, require};

use crate::command::clvk;

fn stored_by(cl: &tests::Cl, source: &str, options: &str) -> i32 {
    let buffer = cl.zeros::<i32>(1);
    cl.run(cl.build(source, options).kernel("k").set(&[&buffer]), &[1], &[]);
    cl.read(&buffer)[0]
}

#[test]
fn paths_may_have_backslashes_spaces_and_any_script() {
    let (cl, root) = (open(), tempfile::tempdir().unwrap());
    let folder = root.path().join(r"new kernels\ядра 核");
    fs::create_dir_all(folder.join("tables")).unwrap();
    let source = "#include \"tables\\значение.h\"\r\nkernel void k(global int *p) { *p = VALUE; }\r\n";
    // The cache must see each change of the header.
    for (value, option) in [(1, r#"-I "{}""#), (2, r#"-I "{}""#), (3, r#"-I"{}\" -w"#)] {
        fs::write(folder.join(r"tables\значение.h"), format!("#define VALUE {value}\r\n")).unwrap();
        assert_eq!(stored_by(&cl, source, &option.replace("{}", folder.to_str().unwrap())), value);
    }
    let log = cl.try_build(source.replace("VALUE", "typo"), &format!(r#"-I "{}""#, folder.display())).unwrap_err().1;
    assert!(log.starts_with("<source>:2:") && !log.contains('\r'), "{log}");
}

#[test]
fn the_cache_is_in_the_local_application_data() {
    let sandbox = Sandbox::plain(&icd());
    let folder = sandbox.path("données 数据");
    let settings = [("LOCALAPPDATA", folder.to_str().unwrap())];
    clvk(&sandbox, &["doctor"], &settings).expect_success();
    assert!(fs::read_dir(folder.join("clvk-rs")).unwrap().count() > 1);
    assert!(clvk(&sandbox, &["cache", "clear"], &settings).expect_success().stdout.contains(": 0 entries"));
}

#[test]
fn clang_is_found_where_its_installer_puts_it() {
    let child = Child::of(|| assert_eq!(stored_by(&open(), "kernel void k(global int *p) { *p = 6; }", ""), 6));
    let Some(clang) = std::env::var_os("CLVK_CLANG") else { return tests::skipped("CLVK_CLANG names none to link to") };
    let programs = tempfile::tempdir().unwrap();
    fs::create_dir_all(programs.path().join(r"LLVM\bin")).unwrap();
    fs::copy(clang, programs.path().join(r"LLVM\bin\clang.exe")).unwrap();
    child.run(&[
        ("CLVK_CLANG", ""),
        ("ProgramFiles", programs.path().to_str().unwrap()),
        ("ProgramW6432", programs.path().to_str().unwrap()),
    ]);
}

#[test]
fn run_and_check_need_no_loader_and_pass_the_status_on() {
    let (sandbox, demo) = (Sandbox::plain(&icd()), built("demo"));
    // Beside the driver, the program would find it unaided.
    let elsewhere = sandbox.path("demo.exe");
    fs::copy(demo, &elsewhere).unwrap();
    for command in ["run", "check"] {
        let output = clvk(&sandbox, &[command, "--", elsewhere.to_str().unwrap(), "out.png"], &[]).expect_success();
        assert!(output.stdout.contains("clvk-rs"), "{}", output.stdout);
        assert_eq!(clvk(&sandbox, &[command, "--", "cmd", "/c", "exit 7"], &[]).status.unwrap().code(), Some(7));
    }
}

#[test]
fn registration_comes_and_goes() {
    let is_disposable = std::env::var_os("WINEPREFIX").or(std::env::var_os("CI")).is_some();
    require!(is_disposable, "it would change this machine's registry");
    let sandbox = Sandbox::plain(&icd());
    let says =
        |command, text| assert!(clvk(&sandbox, &[command], &[]).expect_success().stdout.contains(text), "{command}");
    says("register", "is registered");
    says("doctor", r"Registered by HKEY_LOCAL_MACHINE\SOFTWARE\Khronos\OpenCL\Vendors");
    says("unregister", "is no longer registered");
    says("unregister", "was not registered");
}

#[test]
fn the_library_survives_being_freed_with_work_in_flight() {
    unsafe extern "system" {
        fn GetModuleHandleA(name: *const std::ffi::c_char) -> usize;
        fn FreeLibrary(module: usize) -> i32;
    }
    in_child(&[], || {
        let cl = open();
        let buffer = cl.zeros::<u32>(1 << 16);
        cl.enqueue(
            cl.kernel("kernel void k(global uint *p) { p[get_global_id(0)] = 5; }", "k").set(&[&buffer]),
            &[1 << 16],
            &[],
        );
        // SAFETY: the driver stays, which is what is tested.
        (0..4).for_each(|_| _ = unsafe { FreeLibrary(GetModuleHandleA(c"clvk.dll".as_ptr())) });
        assert_eq!(cl.read::<u32>(&buffer), [5; 1 << 16]);
    });
}

#[test]
fn a_process_may_end_at_once_with_work_in_flight() {
    let child = Child::of(|| {
        let cl = open();
        let (buffer, source) =
            (cl.zeros::<u32>(1 << 20), "kernel void k(global uint *p) { p[get_global_id(0)] *= 3; }");
        let kernel = cl.kernel(source, "k");
        (0..200).for_each(|_| cl.enqueue(kernel.set(&[&buffer]), &[1 << 20], &[]));
        // This is `ExitProcess`, which runs no exit handler of the application's.
        std::process::exit(0);
    });
    child.run(&[]);
}

#[test]
fn the_luid_is_vulkans() {
    let cl = open();
    let mut ids = ash::vk::PhysicalDeviceIDProperties::default();
    // SAFETY: the calls are valid Vulkan, and the loader is never closed.
    unsafe {
        let entry = Box::leak(Box::new(ash::Entry::load().unwrap()));
        let application = ash::vk::ApplicationInfo::default().api_version(ash::vk::API_VERSION_1_1);
        let info = ash::vk::InstanceCreateInfo::default().application_info(&application);
        let instance = entry.create_instance(&info, None).unwrap();
        for device in instance.enumerate_physical_devices().unwrap() {
            let mut all = ash::vk::PhysicalDeviceProperties2::default().push_next(&mut ids);
            instance.get_physical_device_properties2(device, &mut all);
            if ids.device_uuid == cl.device_info::<[u8; 16]>(CL_DEVICE_UUID_KHR) {
                break;
            }
            ids.p_next = null_mut();
        }
    }
    assert_eq!(cl.device_info::<u32>(CL_DEVICE_LUID_VALID_KHR), ids.device_luid_valid);
    require!(ids.device_luid_valid != 0, "Vulkan has no LUID for this device");
    assert_eq!(cl.device_info::<[u8; 8]>(CL_DEVICE_LUID_KHR), ids.device_luid);
    assert_eq!(cl.device_info::<u32>(CL_DEVICE_NODE_MASK_KHR), ids.device_node_mask);
}
