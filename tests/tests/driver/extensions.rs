//! Every extension and OpenCL C feature that the device reports has a test of its values. The few that fit no other
//! subject are here.

use std::process::Command;

use tests::sys::*;
use tests::{Kernel, Program, Queue, open, repository, require, text};

/// An extension or a feature, and a test of this program or a kernel file.
const TESTED_BY: &str = "
cl_arm_import_memory                    interop::arm_import::host_memory_at_any_alignment
cl_arm_import_memory_android_hardware_buffer interop::foreign::the_arm_call_takes_an_android_blob
cl_arm_import_memory_dma_buf            interop::foreign::the_arm_call_borrows_a_dma_buf
cl_arm_import_memory_host               interop::arm_import::host_memory_at_any_alignment
cl_arm_integer_dot_product_accumulate_int8          language/arm_extensions.cl
cl_arm_integer_dot_product_accumulate_saturate_int8 language/arm_extensions.cl
cl_arm_integer_dot_product_int8         language/arm_extensions.cl
cl_arm_non_uniform_work_group_size      language/arm_extensions.cl
cl_ext_buffer_device_address            runtime::svm::device_addresses_reach_buffers_on_every_device
cl_ext_cxx_for_opencl                   programs::source::cxx_constructors_run_once_and_are_hidden
cl_ext_float_atomics                    builtins::extensions::atomic_float
cl_ext_image_from_buffer                runtime::images::volumes_and_arrays_are_made_from_buffers
cl_ext_image_requirements_info          runtime::images::volumes_and_arrays_are_made_from_buffers
cl_ext_immutable_memory_objects         runtime::buffers::an_immutable_buffer_is_read_but_never_written
cl_intel_accelerator                    runtime::video::costs_agree_with_a_plain_search
cl_intel_motion_estimation              runtime::video::costs_agree_with_a_plain_search
cl_intel_planar_yuv                     runtime::video::an_nv12_image_and_its_planes_share_their_bytes
cl_intel_required_subgroup_size         builtins::sub_group_sizes::sub_groups_of_every_size_go_their_own_ways
cl_intel_subgroups                      builtins::extensions::image_blocks
cl_intel_subgroups_char                 builtins::extensions::buffer_blocks
cl_intel_subgroups_short                builtins::extensions::buffer_blocks
cl_intel_unified_shared_memory          runtime::usm::every_kind_is_filled_copied_and_reached_by_kernels
cl_khr_3d_image_writes                  runtime::images::kernels_write_volumes_and_update_images_in_place
cl_khr_byte_addressable_store           runtime::devices::small_profiles_run_bytes_longs_and_images
cl_khr_command_buffer                   interop::command_buffers::a_recording_replays_among_other_commands
cl_khr_command_buffer_mutable_dispatch  interop::command_buffers::an_update_changes_only_later_replays
cl_khr_create_command_queue             extensions::a_queue_and_a_program_come_from_the_khr_calls
cl_khr_depth_images                     runtime::images::depth_images_are_written_and_read_as_single_floats
cl_khr_device_uuid                      interop::memory::a_buffer_is_shared_without_a_copy
cl_khr_egl_event                        interop::opengl::egl::an_image_is_changed_after_a_fence::egl
cl_khr_egl_image                        interop::opengl::egl::an_image_is_changed_after_a_fence::egl
cl_khr_expect_assume                    programs::il::spirv_extensions_are_listed_and_run
cl_khr_extended_bit_ops                 builtins::extensions::int_fields
cl_khr_extended_versioning              extensions::versioned_queries_agree_with_the_strings
cl_khr_external_memory                  interop::memory::a_buffer_is_shared_without_a_copy
cl_khr_external_memory_dma_buf          interop::foreign::a_dma_buf_is_shared_as_a_buffer
cl_khr_external_memory_opaque_fd        interop::memory::a_buffer_is_shared_between_processes
cl_khr_external_memory_win32            interop::win32::memory_is_imported_by_handle_and_by_name
cl_khr_external_semaphore               interop::semaphores::an_exported_semaphore_orders_another_context
cl_khr_external_semaphore_opaque_fd     interop::semaphores::a_wait_for_vulkan_holds_up_only_its_own_queue
cl_khr_external_semaphore_sync_fd       interop::semaphores::an_exported_semaphore_orders_another_context
cl_khr_external_semaphore_win32         interop::win32::a_semaphore_orders_another_context
cl_khr_fp16                             builtins::math::half_arithmetic
cl_khr_fp64                             builtins::math::double_arithmetic
cl_khr_gl_depth_images                  interop::opengl::objects::depth_changes_and_stencil_stays::egl
cl_khr_gl_event                         interop::opengl::order::another_thread_waits_for_a_fence::egl
cl_khr_gl_sharing                       interop::opengl::objects::textures_of_every_target_and_level::egl
cl_khr_global_int32_base_atomics        atomics/extension_names.cl
cl_khr_global_int32_extended_atomics    atomics/extension_names.cl
cl_khr_icd                              loading::through_a_vendors_folder
cl_khr_il_program                       extensions::a_queue_and_a_program_come_from_the_khr_calls
cl_khr_image2d_from_buffer              runtime::images::an_image_of_a_buffer_shares_its_bytes
cl_khr_int64_base_atomics               atomics/wide.cl
cl_khr_int64_extended_atomics           atomics/wide.cl
cl_khr_integer_dot_product              builtins::extensions::integer_dot_products
cl_khr_kernel_clock                     builtins::extensions::clocks_advance
cl_khr_local_int32_base_atomics         atomics/extension_names.cl
cl_khr_local_int32_extended_atomics     atomics/extension_names.cl
cl_khr_mipmap_image                     runtime::mipmaps::every_level_of_every_shape_keeps_its_own_texels
cl_khr_mipmap_image_writes              runtime::mipmaps::kernels_write_each_level_and_sample_between_them
cl_khr_pci_bus_info                     extensions::the_pci_address_is_vulkans
cl_khr_semaphore                        interop::semaphores::two_queues_take_turns_even_when_the_wait_comes_first
cl_khr_spirv_linkonce_odr               programs::il::spirv_extensions_are_listed_and_run
cl_khr_spirv_no_integer_wrap_decoration programs::il::spirv_extensions_are_listed_and_run
cl_khr_spirv_queries                    programs::il::spirv_extensions_are_listed_and_run
cl_khr_subgroup_ballot                  builtins::groups::votes_ballots_and_queries
cl_khr_subgroup_clustered_reduce        builtins::groups::sub_group_int
cl_khr_subgroup_extended_types          builtins::groups::sub_group_char
cl_khr_subgroup_non_uniform_arithmetic  builtins::groups::sub_group_int
cl_khr_subgroup_non_uniform_vote        builtins::groups::votes_ballots_and_queries
cl_khr_subgroup_rotate                  builtins::groups::sub_group_int
cl_khr_subgroup_shuffle                 builtins::groups::sub_group_int
cl_khr_subgroup_shuffle_relative        builtins::groups::sub_group_int
cl_khr_subgroups                        barriers/sub_groups_wait_for_each_other.cl
cl_khr_suggested_local_work_size        runtime::ranges::the_suggested_size_is_the_one_that_is_used
cl_khr_work_group_uniform_arithmetic    builtins::groups::work_group_int
cl_nv_compiler_options                  identity::nvidias_name_brings_its_queries_options_and_pragma
cl_nv_device_attribute_query            identity::nvidias_name_brings_its_queries_options_and_pragma
cl_nv_pragma_unroll                     identity::nvidias_name_brings_its_queries_options_and_pragma
cles_khr_int64                          runtime::devices::small_profiles_run_bytes_longs_and_images

__opencl_c_3d_image_writes                          runtime::images::kernels_write_volumes_and_update_images_in_place
__opencl_c_atomic_order_acq_rel                     atomics/orders.cl
__opencl_c_atomic_order_seq_cst                     atomics/orders.cl
__opencl_c_atomic_scope_all_devices                 atomics/orders.cl
__opencl_c_atomic_scope_device                      atomics/orders.cl
__opencl_c_ext_fp32_global_atomic_add               builtins::extensions::atomic_float
__opencl_c_ext_fp32_global_atomic_min_max           builtins::extensions::atomic_float
__opencl_c_ext_fp32_local_atomic_add                builtins::extensions::atomic_float
__opencl_c_ext_fp32_local_atomic_min_max            builtins::extensions::atomic_float
__opencl_c_ext_fp64_global_atomic_add               builtins::extensions::atomic_double
__opencl_c_ext_fp64_global_atomic_min_max           builtins::extensions::atomic_double
__opencl_c_ext_fp64_local_atomic_add                builtins::extensions::atomic_double
__opencl_c_ext_fp64_local_atomic_min_max            builtins::extensions::atomic_double
__opencl_c_fp64                                     builtins::math::double_arithmetic
__opencl_c_generic_address_space                    generic/list_across_spaces.cl
__opencl_c_images                                   runtime::images::samplers_address_and_filter_as_specified
__opencl_c_int64                                    language/long_division.cl
__opencl_c_integer_dot_product_input_4x8bit         builtins::extensions::integer_dot_products
__opencl_c_integer_dot_product_input_4x8bit_packed  builtins::extensions::integer_dot_products
__opencl_c_kernel_clock_scope_device                builtins::extensions::clocks_advance
__opencl_c_kernel_clock_scope_sub_group             builtins::extensions::clocks_advance
__opencl_c_kernel_clock_scope_work_group            builtins::extensions::clocks_advance
__opencl_c_program_scope_global_variables           variables/persist.cl
__opencl_c_read_write_images                        runtime::images::kernels_write_volumes_and_update_images_in_place
__opencl_c_subgroups                                builtins::groups::sub_group_int
__opencl_c_work_group_collective_functions          builtins::groups::work_group_int
";

#[test]
fn each_has_a_test() {
    tests::require!(cfg!(target_os = "linux"), "some of the tests are only for Linux");
    let listing = Command::new(std::env::current_exe().unwrap()).arg("--list").output().unwrap().stdout;
    let listing = String::from_utf8(listing).unwrap();
    let rows: Vec<_> = TESTED_BY.lines().filter_map(|line| line.split_once(' ')).collect();
    for test in rows.iter().map(|(_, test)| test.trim()) {
        let is_listed = listing.lines().any(|line| line.strip_suffix(": test") == Some(test));
        assert!(is_listed || repository().join("tests/kernels").join(test).is_file(), "there is no test {test}");
    }
    let cl = open();
    let features = cl.try_device_info::<[u8; 68]>(CL_DEVICE_OPENCL_C_FEATURES).unwrap();
    let features = features.iter().map(|entry| text(entry[4..].to_vec()));
    for name in cl.device_text(CL_DEVICE_EXTENSIONS).split(' ').map(String::from).chain(features) {
        assert!(rows.iter().any(|(tested, _)| *tested == name), "{name} has no test");
    }
}

#[test]
fn versioned_queries_agree_with_the_strings() {
    let cl = open();
    // A `cl_name_version` is a 4-byte version and a 64-byte name.
    let list = |query| {
        let entry = |bytes: [u8; 68]| (text(bytes[4..].to_vec()), bytemuck::pod_read_unaligned::<u32>(&bytes[..4]));
        cl.try_device_info(query).unwrap().into_iter().map(entry).collect::<Vec<_>>()
    };
    let extensions = list(CL_DEVICE_EXTENSIONS_WITH_VERSION);
    assert!(extensions.iter().map(|(name, _)| name).eq(cl.device_text(CL_DEVICE_EXTENSIONS).split(' ')));
    assert!(extensions.contains(&("cl_khr_integer_dot_product".into(), 2 << 22)));
    let spelled = |(name, version): &(String, u32)| format!("{name}_{}.{}", version >> 22, version >> 12 & 0x3ff);
    assert!(list(CL_DEVICE_ILS_WITH_VERSION).iter().map(spelled).eq(cl.device_text(CL_DEVICE_IL_VERSION).split(' ')));
    assert_eq!(cl.device_info::<u32>(CL_DEVICE_NUMERIC_VERSION), 3 << 22 | 1 << 12);
    assert_eq!(cl.device_info::<u32>(CL_DEVICE_OPENCL_C_NUMERIC_VERSION_KHR), 1 << 22 | 2 << 12);
}

#[test]
fn a_queue_and_a_program_come_from_the_khr_calls() {
    type CreateQueue = unsafe extern "C" fn(cl_context, cl_device_id, *const u64, *mut cl_int) -> cl_command_queue;
    type CreateProgram = unsafe extern "C" fn(cl_context, *const u8, usize, *mut cl_int) -> cl_program;
    let (cl, mut codes) = (open(), [1; 2]);
    let module =
        crate::programs::compile_with_command(&repository().join("tests/data/version-1.cl"), &["--emit", "spirv"]);
    let properties = [CL_QUEUE_PROPERTIES.into(), CL_QUEUE_PROFILING_ENABLE, 0];
    // SAFETY: the types are those of the extensions' headers, and the new references are ours.
    let (queue, program, flags) = unsafe {
        let create_queue: CreateQueue = cl.extension(c"clCreateCommandQueueWithPropertiesKHR");
        let create_program: CreateProgram = cl.extension(c"clCreateProgramWithILKHR");
        let queue = create_queue(cl.context, cl.device, properties.as_ptr(), &mut codes[0]);
        let program = create_program(cl.context, module.as_ptr(), module.len(), &mut codes[1]);
        assert_eq!(codes, [CL_SUCCESS; 2]);
        let flags = tests::info!(u64, clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES)).unwrap();
        (Queue::from_raw(queue), Program::from_raw(program), flags)
    };
    assert_eq!(flags, [CL_QUEUE_PROFILING_ENABLE]);
    cl.build_program(&program, "").unwrap();
    let (kernel, out): (Kernel, _) = (program.kernel("k"), cl.zeros::<i32>(1));
    queue.run(kernel.set(&[&out]), &[1], &[]);
    assert_eq!(queue.read::<i32>(&out), [25]);
}

#[test]
fn the_pci_address_is_vulkans() {
    use ash::vk;
    let cl = open();
    require!(cl.has("cl_khr_pci_bus_info"), "the device is on no PCI bus");
    let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_1);
    // SAFETY: the instance outlives its queries, and a driver ignores a structure that it does not know.
    let addresses: Vec<_> = unsafe {
        let entry = ash::Entry::load().unwrap();
        let instance =
            entry.create_instance(&vk::InstanceCreateInfo::default().application_info(&application), None).unwrap();
        let address = |device| {
            let mut bus = vk::PhysicalDevicePCIBusInfoPropertiesEXT::default();
            instance.get_physical_device_properties2(
                device,
                &mut vk::PhysicalDeviceProperties2::default().push_next(&mut bus),
            );
            [bus.pci_domain, bus.pci_bus, bus.pci_device, bus.pci_function]
        };
        let addresses = instance.enumerate_physical_devices().unwrap().into_iter().map(address).collect();
        instance.destroy_instance(None);
        addresses
    };
    assert!(addresses.contains(&cl.device_info(CL_DEVICE_PCI_BUS_INFO_KHR)), "{addresses:?}");
}
