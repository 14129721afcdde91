//! Entry points that create kernels and set their arguments.

use std::ffi::c_char;
use std::sync::Arc;

use opencl_sys::*;
use spirv_lowering::{Arg, ArgKind, ImageAccess};

use crate::api::ext::{motion, usm};
use crate::api::ffi::args::{Handle, HostPointer, In, Out};
use crate::api::memory::{flags, svm};
use crate::error::{Result, ensure, error, fail};
use crate::object::Ref;
use crate::runtime::device::DeviceRef;
use crate::runtime::memory::Memory;
use crate::runtime::memory::sampler::Sampler;
use crate::runtime::program::arguments::{Arguments, Value};
use crate::runtime::program::kernel::Kernel;
use crate::runtime::program::{Attachment, Program};

const CL_KERNEL_EXEC_INFO_DEVICE_PTRS_EXT: cl_uint = 0x5002;

pub fn create(program: Handle<Program>, name: In<c_char>) -> Result<Ref<Kernel>> {
    let attachment = Attachment::new(program.get()?)?;
    let Some(name) = name.text() else { fail!(CL_INVALID_VALUE, "the kernel's name is null") };
    Kernel::new(attachment, &name.to_string_lossy())
}

pub fn create_all(
    program: Handle<Program>,
    capacity: cl_uint,
    list: Out<Handle<Kernel>>,
    count: Out<cl_uint>,
) -> Result<()> {
    let attachment = Attachment::new(program.get()?)?;
    // The specification leaves out a kernel that differs between devices.
    let names = attachment.built()[0].executable.kernels().iter().map(|kernel| &kernel.name);
    let kernels: Vec<_> = names.filter_map(|name| Kernel::new(attachment.clone(), name).ok()).collect();
    let found = kernels.len();
    if !list.is_null() {
        ensure!(
            capacity as usize >= found,
            CL_INVALID_VALUE,
            "the program has {found} kernels, and the list room for {capacity}"
        );
        // SAFETY: the application has made this much room at `list`.
        unsafe { list.set_all(found, &kernels.into_iter().map(Handle::give).collect::<Vec<_>>()) };
    }
    count.set(found as cl_uint);
    Ok(())
}

pub fn duplicate(kernel: Handle<Kernel>) -> Result<Ref<Kernel>> {
    Ok(kernel.get()?.duplicate())
}

pub fn declared(kernel: &Kernel, index: cl_uint) -> Result<&Arg> {
    let info = kernel.info();
    let missing = || error!(CL_INVALID_ARG_INDEX, "kernel `{}` has no argument {index}", info.name);
    info.args.get(index as usize).ok_or_else(missing)
}

/// Checks what `clSetKernelArg` is given.
pub fn argument(kernel: &Kernel, index: cl_uint, size: usize, value: In<u8>) -> Result<Value> {
    let checked = match declared(kernel, index)? {
        _ if index == 0 && kernel.attachment.program().is_built_in() => motion::argument(kernel, size, value),
        arg => value_for(kernel, arg, size, value),
    };
    checked.map_err(|cause| error!(cause.code, "kernel `{}`, argument {index}: {cause}", kernel.info().name))
}

fn value_for(kernel: &Kernel, arg: &Arg, size: usize, value: In<u8>) -> Result<Value> {
    let kind = arg.kind;
    let expected = match kind {
        ArgKind::Local => {
            ensure!(value.is_null(), CL_INVALID_ARG_VALUE, "a local argument takes a size and no value");
            return Ok(Value::Local(size as u64));
        }
        ArgKind::Value { size } => size as usize,
        _ => size_of::<usize>(),
    };
    ensure!(size == expected, CL_INVALID_ARG_SIZE, "its size is {expected} bytes, not {size}");
    if kind == ArgKind::Sampler {
        let sampler = value.cast::<Handle<Sampler>>().read().unwrap_or(Handle::NULL).get()?;
        kernel.owner().check_owns(&sampler)?;
        return Ok(Value::Sampler(sampler.state));
    }
    if let ArgKind::Value { .. } = kind {
        ensure!(!value.is_null(), CL_INVALID_ARG_VALUE, "the value is null");
        // SAFETY: the application gave this count with `value`.
        return Ok(Value::Bytes(smallvec::SmallVec::from_slice(unsafe { value.slice(size) })));
    }

    let handle = value.cast::<Handle<Memory>>().read().unwrap_or(Handle::NULL);
    if handle.is_null() && !matches!(kind, ArgKind::Image { .. }) {
        return Ok(Value::Pointer(0));
    }
    let memory = handle.get()?;
    kernel.owner().check_owns(&memory)?;
    match (kind, memory.image.as_ref().map(|image| image.geometry)) {
        (ArgKind::Constant, None) => {}
        (ArgKind::Global, None) => {
            // A module that does not describe its arguments gets the benefit of the doubt.
            let may_write = !arg.is_const && !arg.type_name.is_empty();
            ensure!(
                !may_write || memory.flags & CL_MEM_IMMUTABLE_EXT == 0,
                CL_INVALID_ARG_VALUE,
                "an immutable buffer needs a pointer to const"
            );
        }
        (ArgKind::Image { shape, access }, Some(geometry)) if geometry.shape == shape => {
            let forbidding = match access {
                ImageAccess::Read => CL_MEM_WRITE_ONLY,
                ImageAccess::Write => CL_MEM_READ_ONLY | CL_MEM_IMMUTABLE_EXT,
                ImageAccess::ReadWrite => CL_MEM_IMMUTABLE_EXT,
            };
            let forbidding = forbidding | flags::NO_ACCESS;
            let is_writable = access == ImageAccess::Read || !geometry.format.is_planar();
            ensure!(is_writable, CL_INVALID_ARG_VALUE, "kernels write an NV12 image through its planes");
            ensure!(memory.flags & forbidding == 0, CL_INVALID_ARG_VALUE, "the image's flags do not allow this access");
            // Creating the image showed that its format has the accesses that its flags name.
            let can = |device: &DeviceRef| geometry.format.is_supported(device, shape, access);
            ensure!(
                access != ImageAccess::ReadWrite || kernel.owner().devices.iter().any(can),
                CL_INVALID_ARG_VALUE,
                "kernels cannot both read and write the image's format"
            );
        }
        _ => fail!(CL_INVALID_MEM_OBJECT, "the memory object is not of the argument's type"),
    }
    Ok(Value::Memory(Arc::downgrade(&memory)))
}

pub fn set_arg(kernel: Handle<Kernel>, index: cl_uint, size: usize, value: In<u8>) -> Result<()> {
    let kernel = kernel.get()?;
    let value = argument(&kernel, index, size, value)?;
    kernel.arguments.lock().values[index as usize] = value;
    Ok(())
}

/// Checks an SVM pointer or a device address as an argument. `code` is for an argument that is no pointer.
pub fn pointer_argument(kernel: &Kernel, index: cl_uint, address: u64, code: cl_int) -> Result<Value> {
    let is_pointer = matches!(declared(kernel, index)?.kind, ArgKind::Global | ArgKind::Constant);
    ensure!(
        is_pointer,
        code,
        "kernel `{}`, argument {index}: it is not a global or constant pointer",
        kernel.info().name
    );
    Ok(Value::Pointer(address))
}

pub fn set_svm_pointer(kernel: Handle<Kernel>, index: cl_uint, pointer: HostPointer) -> Result<()> {
    let kernel = kernel.get()?;
    svm::check_support(&kernel.owner().devices)?;
    let value = pointer_argument(&kernel, index, pointer.address(), CL_INVALID_ARG_VALUE)?;
    kernel.arguments.lock().values[index as usize] = value;
    Ok(())
}

fn check_device_addresses(kernel: &Kernel) -> Result<()> {
    ensure!(kernel.owner().has_device_addresses(), CL_INVALID_OPERATION, "no device has device addresses");
    Ok(())
}

pub fn set_device_pointer(kernel: Handle<Kernel>, index: cl_uint, address: u64) -> Result<()> {
    let kernel = kernel.get()?;
    check_device_addresses(&kernel)?;
    let value = pointer_argument(&kernel, index, address, CL_INVALID_ARG_INDEX)?;
    kernel.arguments.lock().values[index as usize] = value;
    Ok(())
}

pub fn set_exec_info(kernel: Handle<Kernel>, name: cl_uint, size: usize, value: In<u8>) -> Result<()> {
    let kernel = kernel.get()?;
    exec_info(&kernel, &mut kernel.arguments.lock(), name, size, value)
}

/// Checks what `clSetKernelExecInfo` is given, and notes it in `arguments`.
pub fn exec_info(kernel: &Kernel, arguments: &mut Arguments, name: cl_uint, size: usize, value: In<u8>) -> Result<()> {
    let check_size = |valid: bool| {
        ensure!(
            valid && (size == 0 || !value.is_null()),
            CL_INVALID_VALUE,
            "{size} bytes are not a value for {name:#x}"
        );
        Ok(())
    };
    match name {
        // Every allocation is always within a kernel's reach.
        CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL..=CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL => {
            let kind = match name {
                CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL => CL_MEM_TYPE_HOST_INTEL,
                CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL => CL_MEM_TYPE_DEVICE_INTEL,
                _ => CL_MEM_TYPE_SHARED_INTEL,
            };
            usm::devices_with(&kernel.owner().devices, kind)?;
            check_size(size == size_of::<cl_bool>())?;
        }
        CL_KERNEL_EXEC_INFO_SVM_PTRS | CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL => {
            svm::check_support(&kernel.owner().devices)?;
            check_size(size.is_multiple_of(size_of::<usize>()))?;
        }
        CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM => {
            svm::check_support(&kernel.owner().devices)?;
            check_size(size == size_of::<cl_bool>())?;
            ensure!(value.cast().read() == Some(CL_FALSE), CL_INVALID_OPERATION, "system SVM is not supported");
        }
        CL_KERNEL_EXEC_INFO_DEVICE_PTRS_EXT => {
            check_device_addresses(kernel)?;
            check_size(size.is_multiple_of(size_of::<u64>()))?;
            // SAFETY: the application gave this count with `value`.
            arguments.indirect =
                unsafe { value.slice(size) }.as_chunks().0.iter().copied().map(u64::from_ne_bytes).collect();
        }
        _ => fail!(CL_INVALID_VALUE, "{name:#x} is not a kind of execution information"),
    }
    Ok(())
}
