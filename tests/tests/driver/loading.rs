//! The ways in which a program finds the driver, and what it sees when the machine lacks something.

use std::ptr::null_mut;
use std::time::Duration;

use tests::sys::*;
use tests::{ENTRY_POINTS, Sandbox, cl, have_tool, icd, in_child, info, missing, ok, open, run_with_limit, text};

const POCL: &str = "libpocl.so.2";

fn doubles_some_numbers() {
    let cl = open();
    let values = cl.buffer(&[1, 2, 3]);
    let kernel = cl.kernel("kernel void twice(global int *v) { v[get_global_id(0)] *= 2; }", "twice");
    cl.run(kernel.set(&[&values]), &[3], &[]);
    assert_eq!(cl.read::<i32>(&values), [2, 4, 6]);
}

fn driver() -> String {
    icd().display().to_string()
}

fn platforms() -> Vec<cl_platform_id> {
    tests::load_in_sandbox();
    let (mut list, mut count) = ([null_mut(); 4], 0);
    // SAFETY: the list has room for four.
    unsafe { ok!(clGetPlatformIDs(4, list.as_mut_ptr(), &mut count)) };
    list[..count as usize].to_vec()
}

#[test]
fn through_a_vendors_folder() {
    let cl = open();
    assert_eq!(platforms().len(), 1);
    assert_eq!(cl.platform_text(CL_PLATFORM_NAME), "clvk-rs");
    assert!(cl.platform_text(CL_PLATFORM_EXTENSIONS).split(' ').any(|name| name == "cl_khr_icd"));
    doubles_some_numbers();
}

#[test]
fn through_the_loaders_variables() {
    // ocl-icd reads the first, and the Khronos loader the second.
    in_child(&[("OCL_ICD_VENDORS", &driver()), ("OCL_ICD_FILENAMES", &driver())], doubles_some_numbers);
}

#[test]
fn in_place_of_the_loader() {
    in_child(&[("CLVK_TEST_LOADER", &driver())], || {
        doubles_some_numbers();
        assert!(!std::fs::read_to_string("/proc/self/maps").unwrap().contains("libOpenCL"));
    });
}

#[test]
fn exports_every_core_entry_point() {
    // SAFETY: the driver is fit to open in any process, and the symbols are not used.
    unsafe {
        let library = libloading::Library::new(icd()).unwrap();
        let absent: Vec<_> = ENTRY_POINTS.iter().filter(|name| library.get::<fn()>(name.as_bytes()).is_err()).collect();
        assert!(absent.is_empty(), "{absent:?}");
        std::mem::forget(library);
    }
}

#[test]
fn clinfo_meets_no_error() {
    if !have_tool("clinfo") {
        return;
    }
    let sandbox = Sandbox::checked();
    let output = run_with_limit(&mut sandbox.command("clinfo"), Duration::from_secs(120)).expect_success();
    sandbox.check();
    assert!(output.stdout.contains("OpenCL 3.1") && output.stdout.contains("Preferred work group size multiple"));
    let errors: Vec<_> = output.stdout.lines().filter(|line| line.contains(": error ")).collect();
    assert!(errors.is_empty(), "{errors:#?}");
}

#[test]
fn without_vulkan_there_is_no_device_and_other_drivers_work() {
    let (vendors, nowhere) = (tempfile::tempdir().unwrap(), "/nonexistent.json");
    tests::require!(std::env::var_os("CLVK_TEST_LOADER").is_none(), "there is no loader to list other drivers");
    std::fs::write(vendors.path().join("clvk.icd"), driver()).unwrap();
    std::fs::write(vendors.path().join("pocl.icd"), POCL).unwrap();
    let vendors = format!("{}/", vendors.path().display());
    in_child(&[("VK_DRIVER_FILES", nowhere), ("VK_ICD_FILENAMES", nowhere), ("OCL_ICD_VENDORS", &vendors)], || {
        // SAFETY: the platforms are live, and only a count is asked for.
        let mut found: Vec<_> = unsafe {
            let name = |platform| text(info!(u8, clGetPlatformInfo(platform, CL_PLATFORM_NAME)).unwrap());
            let code = |platform| cl!(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, null_mut(), &mut 0));
            platforms().into_iter().map(|platform| (name(platform) == "clvk-rs", code(platform))).collect()
        };
        found.sort();
        assert_eq!(found.pop(), Some((true, CL_DEVICE_NOT_FOUND)));
        match found.pop() {
            Some(other) => assert_eq!(other, (false, CL_SUCCESS)),
            None => missing("PoCL"),
        }
    });
}

#[test]
fn without_clang_the_log_says_what_to_install() {
    in_child(&[("CLVK_CLANG", "/nonexistent/clang")], || {
        let (code, log) = open().try_build("kernel void nothing(void) {}", "").unwrap_err();
        assert!(code == CL_BUILD_PROGRAM_FAILURE || code == CL_COMPILER_NOT_AVAILABLE, "{code:?}");
        assert!(log.contains("apt install clang-15"), "{log}");
    });
}

#[test]
fn every_slot_of_the_dispatch_table_answers() {
    /// The entry points of OpenCL 1.0 to 3.1, and of the extensions that the loaders export.
    const SLOTS: usize = 150;
    let cl = open();
    // SAFETY: an object starts with a pointer to its driver's table, and a null handle is never followed.
    unsafe {
        let table = &**cl.context.cast::<*const cl_icd::cl_icd_dispatch>();
        let slots = std::slice::from_raw_parts(std::ptr::from_ref(table).cast::<usize>(), SLOTS);
        assert_eq!((size_of_val(table), slots.iter().position(|&slot| slot == 0)), (size_of_val(slots), None));
        assert_eq!(table.clRetainDeviceEXT.unwrap()(cl.device), CL_SUCCESS);
        let mut code = CL_SUCCESS;
        let event = table.clCreateEventFromGLsyncKHR.unwrap()(cl.context, null_mut(), &mut code);
        assert_eq!((event, code), (null_mut(), CL_INVALID_CONTEXT));
        let by_name = table.clGetExtensionFunctionAddress.unwrap()(c"clCreateFromD3D11BufferKHR".as_ptr());
        assert!(by_name.is_null());
    }
}

#[test]
fn a_platform_of_embedded_devices_is_embedded() {
    in_child(&[("CLVK_PROFILE", "rpi4")], || assert_eq!(open().platform_text(CL_PLATFORM_PROFILE), "EMBEDDED_PROFILE"));
}
