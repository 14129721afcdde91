//! Entry points of programs. Builds finish before the call returns, and then call the application back.

pub mod kernel;
pub mod kernel_info;

use std::ffi::{CStr, c_char};
use std::sync::Arc;

use locks::Mutex;
use opencl_sys::*;

use crate::api::ext::motion;
use crate::api::ffi::args::{Callback, Handle, In, Out, UserData};
use crate::api::ffi::boundary;
use crate::api::ffi::info::Info;
use crate::error::{Result, ensure, error, fail};
use crate::frontend::{Binary, BinaryKind, Header, Il};
use crate::object::Ref;
use crate::runtime::context::Context;
use crate::runtime::device::{Device, DeviceRef};
use crate::runtime::program::{Origin, Program};

pub fn create_with_source(
    context: Handle<Context>,
    count: cl_uint,
    strings: In<In<c_char>>,
    lengths: In<usize>,
) -> Result<Ref<Program>> {
    let context = context.get()?;
    ensure!(count > 0 && !strings.is_null(), CL_INVALID_VALUE, "the list of strings is empty");
    let mut source = Vec::new();
    // SAFETY: the application gave this count with `strings`.
    for (index, string) in unsafe { strings.slice(count as usize) }.iter().enumerate() {
        ensure!(!string.is_null(), CL_INVALID_VALUE, "string {index} is null");
        // SAFETY: the application gave this count with `lengths`.
        match unsafe { lengths.slice(count as usize) }.get(index) {
            None | Some(0) => source.extend(bytes_of(string)),
            Some(&length) => {
                // SAFETY: the application gave this length with `string`.
                let bytes = unsafe { string.cast::<u8>().slice(length) };
                // Many programs count the terminator in the length.
                source.extend(bytes.iter().filter(|&&byte| byte != 0));
            }
        }
    }
    Ok(Program::new(context.clone(), context.devices.clone(), Origin::Source(source)))
}

pub fn create_with_il(context: Handle<Context>, il: In<u8>, length: usize) -> Result<Ref<Program>> {
    let context = context.get()?;
    ensure!(length > 0 && !il.is_null(), CL_INVALID_VALUE, "the module is empty");
    // SAFETY: the application gave this count with `il`.
    let module = Il::parse(unsafe { il.slice(length) }).map_err(|cause| error!(CL_INVALID_VALUE, "{cause}"))?;
    Ok(Program::new(
        context.clone(),
        context.devices.clone(),
        // SAFETY: the application gave this count with `il`.
        Origin::Il(unsafe { il.slice(length) }.to_vec(), Mutex::new(module)),
    ))
}

pub fn create_with_binary(
    context: Handle<Context>,
    count: cl_uint,
    list: In<Handle<Device>>,
    lengths: In<usize>,
    binaries: In<In<u8>>,
    statuses: Out<cl_int>,
) -> Result<Ref<Program>> {
    let context = context.get()?;
    let devices = required_devices(&context, count, list)?;
    ensure!(!lengths.is_null() && !binaries.is_null(), CL_INVALID_VALUE, "the list of binaries is null");
    let count = count as usize;
    let load = |index: usize| {
        // SAFETY: the application gave each list with its count.
        let bytes = unsafe { binaries.slice(count)[index].slice(lengths.slice(count)[index]) };
        ensure!(!bytes.is_empty(), CL_INVALID_VALUE, "binary {index} is empty");
        let binary =
            Binary::decode(bytes).and_then(|binary| binary.check(devices[index].environment()).map(|()| binary));
        binary.map(Arc::new).map_err(|cause| error!(CL_INVALID_BINARY, "binary {index}: {cause}"))
    };
    let loaded: Vec<_> = (0..count).map(load).collect();
    let codes: Vec<_> =
        loaded.iter().map(|binary| binary.as_ref().map_or_else(|error| error.code, |_| CL_SUCCESS)).collect();
    // SAFETY: the application has made this much room at `statuses`.
    unsafe { statuses.set_all(count, &codes) };
    let binaries = loaded.into_iter().collect::<Result<_>>()?;
    Ok(Program::new(context, devices, Origin::Binaries(binaries)))
}

pub fn create_with_built_in_kernels(
    context: Handle<Context>,
    count: cl_uint,
    list: In<Handle<Device>>,
    names: In<c_char>,
) -> Result<Ref<Program>> {
    let context = context.get()?;
    let devices = required_devices(&context, count, list)?;
    let Some(names) = names.text() else { fail!(CL_INVALID_VALUE, "the list of names is null") };
    for name in names.to_string_lossy().trim_end_matches(';').split(';').map(str::trim) {
        ensure!(name == motion::KERNEL.name, CL_INVALID_VALUE, "the devices have no built-in kernel `{name}`");
    }
    Program::built_in(context, devices, motion::SOURCE)
}

pub fn build(
    handle: Handle<Program>,
    count: cl_uint,
    list: In<Handle<Device>>,
    options: In<c_char>,
    callback: Callback<Program>,
    data: UserData,
) -> Result<()> {
    let program = handle.get()?;
    let devices = chosen_devices(count, list, &program.devices)?;
    let notify = notifier(callback, data)?;
    let outcome = program.build(&devices, bytes_of(&options))?;
    notify(handle);
    outcome
}

#[allow(clippy::too_many_arguments, reason = "OpenCL's signature")]
pub fn compile(
    handle: Handle<Program>,
    count: cl_uint,
    list: In<Handle<Device>>,
    options: In<c_char>,
    header_count: cl_uint,
    header_programs: In<Handle<Program>>,
    header_names: In<In<c_char>>,
    callback: Callback<Program>,
    data: UserData,
) -> Result<()> {
    let program = handle.get()?;
    let devices = chosen_devices(count, list, &program.devices)?;
    let agree = [header_programs.is_null(), header_names.is_null()] == [header_count == 0; 2];
    ensure!(agree, CL_INVALID_VALUE, "the lists of headers and their count disagree");
    let notify = notifier(callback, data)?;
    // SAFETY: the application gave this count with `header_programs`.
    let sources = programs_in(&program.context, unsafe { header_programs.slice(header_count as usize) })?;
    let mut headers = Vec::new();
    // SAFETY: the application gave this count with `header_names`.
    for (source, name) in sources.iter().zip(unsafe { header_names.slice(header_count as usize) }) {
        let name = bytes_of(name);
        ensure!(!name.is_empty(), CL_INVALID_VALUE, "a header has no name");
        let Origin::Source(text) = &source.origin else { fail!(CL_INVALID_OPERATION, "a header has no source") };
        headers.push(Header { name: os::files::name_from_bytes(name).into(), text });
    }
    let outcome = program.compile(&devices, bytes_of(&options), &headers)?;
    notify(handle);
    outcome
}

/// Unlike any other call, this one can return both an object and an error.
#[allow(clippy::too_many_arguments, reason = "OpenCL's signature")]
pub fn link(
    context: Handle<Context>,
    count: cl_uint,
    list: In<Handle<Device>>,
    options: In<c_char>,
    input_count: cl_uint,
    inputs: In<Handle<Program>>,
    callback: Callback<Program>,
    data: UserData,
    code: Out<cl_int>,
) -> Handle<Program> {
    let mut handle = Handle::NULL;
    code.set(boundary::status("clLinkProgram", context, || {
        let context = context.get()?;
        let devices = chosen_devices(count, list, &context.devices)?;
        ensure!(input_count > 0 && !inputs.is_null(), CL_INVALID_VALUE, "the list of programs is empty");
        // SAFETY: the application gave this count with `inputs`.
        let inputs = programs_in(&context, unsafe { inputs.slice(input_count as usize) })?;
        let notify = notifier(callback, data)?;
        let (program, outcome) = Program::link(context, devices, bytes_of(&options), &inputs)?;
        handle = Handle::give(program);
        notify(handle);
        outcome
    }));
    handle
}

pub fn set_specialization_constant(program: Handle<Program>, id: cl_uint, size: usize, value: In<u8>) -> Result<()> {
    let program = program.get()?;
    let Origin::Il(_, module) = &program.origin else { fail!(CL_INVALID_PROGRAM, "the program was not made from IL") };
    let mut module = module.lock();
    let Some(expected) = module.specialization_size(id) else {
        fail!(CL_INVALID_SPEC_ID, "the module has no specialisation constant {id}")
    };
    ensure!(size == expected && !value.is_null(), CL_INVALID_VALUE, "constant {id} needs a value of {expected} bytes");
    // SAFETY: the application gave this count with `value`.
    module.specialize(id, unsafe { value.slice(size) }.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte)));
    Ok(())
}

pub fn on_release(program: Handle<Program>, _callback: Callback<Program>, _data: UserData) -> Result<()> {
    program.get()?;
    fail!(CL_INVALID_OPERATION, "the devices do not run destructors of program-scope variables")
}

/// `CL_PROGRAM_BINARIES` reads pointers from the place where other queries write, so this takes C's arguments.
pub fn get_info(
    program: Handle<Program>,
    name: cl_uint,
    capacity: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result<()> {
    let program = program.get()?;
    if name != CL_PROGRAM_BINARIES {
        return info(&program, name)?.write(capacity, value, size);
    }
    let needed = program.devices.len() * size_of::<Out<u8>>();
    ensure!(value.is_null() || capacity >= needed, CL_INVALID_VALUE, "the list needs {needed} bytes, not {capacity}");
    // SAFETY: the capacity has been found to be enough for this many.
    let targets = unsafe { value.as_input::<Out<u8>>().slice(program.devices.len()) };
    for (target, binary) in targets.iter().zip(program.binaries()) {
        let bytes = encode(binary);
        // SAFETY: the application has made this much room at `target`.
        unsafe { target.set_all(bytes.len(), &bytes) };
    }
    size.set(needed);
    Ok(())
}

fn info(program: &crate::object::Object<Program>, name: cl_uint) -> Result<Info> {
    let kernel_names = || -> Result<Vec<String>> {
        let built = program.built()?;
        let listed = built[0].executable.kernels().iter().filter(|kernel| !kernel.is_initializer);
        Ok(listed.map(|kernel| kernel.name.clone()).collect())
    };
    Ok(match (name, &program.origin) {
        (CL_PROGRAM_REFERENCE_COUNT, _) => Info::of(program.references()),
        (CL_PROGRAM_CONTEXT, _) => Info::handle(&program.context),
        (CL_PROGRAM_NUM_DEVICES, _) => Info::of(program.devices.len() as cl_uint),
        (CL_PROGRAM_DEVICES, _) => Info::handles(program.devices.iter().copied()),
        (CL_PROGRAM_SOURCE, Origin::Source(source)) => terminated(source),
        (CL_PROGRAM_SOURCE, _) => Info::text(""),
        (CL_PROGRAM_IL, Origin::Il(bytes, _)) => Info::list(bytes),
        (CL_PROGRAM_IL, _) => Info::list::<u8>(&[]),
        (CL_PROGRAM_BINARY_SIZES, _) => {
            Info::list(&program.binaries().into_iter().map(|binary| encode(binary).len()).collect::<Vec<_>>())
        }
        (CL_PROGRAM_NUM_KERNELS, _) => Info::of(kernel_names()?.len()),
        (CL_PROGRAM_KERNEL_NAMES, _) => Info::text(&kernel_names()?.join(";")),
        (CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT, _) => {
            Info::flag(program.built()?[0].executable.kernels().iter().any(|kernel| kernel.is_initializer))
        }
        (CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT, _) => program.built().map(|_| Info::flag(false))?,
        _ => return Err(Info::unknown(name)),
    })
}

pub fn get_build_info(program: Handle<Program>, device: Handle<Device>, name: cl_uint) -> Result<Info> {
    let build = program.get()?.build_on(device.device()?)?;
    Ok(match name {
        CL_PROGRAM_BUILD_STATUS => Info::of(build.status),
        CL_PROGRAM_BUILD_OPTIONS => terminated(&build.options),
        CL_PROGRAM_BUILD_LOG => Info::text(&build.log),
        CL_PROGRAM_BINARY_TYPE => Info::of(match build.binary.map(|binary| binary.kind()) {
            None => CL_PROGRAM_BINARY_TYPE_NONE,
            Some(BinaryKind::Object) => CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT,
            Some(BinaryKind::Library) => CL_PROGRAM_BINARY_TYPE_LIBRARY,
            Some(BinaryKind::Executable) => CL_PROGRAM_BINARY_TYPE_EXECUTABLE,
        }),
        CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE => {
            Info::of(build.built.map_or(0, |built| built.executable.data().variable_bytes as usize))
        }
        _ => return Err(Info::unknown(name)),
    })
}

fn encode(binary: Option<Arc<Binary>>) -> Vec<u8> {
    binary.map(|binary| binary.encode()).unwrap_or_default()
}

fn terminated(text: &[u8]) -> Info {
    Info::list(&[text, &[0]].concat())
}

/// Null counts as an empty string.
fn bytes_of(string: &In<c_char>) -> &[u8] {
    string.text().map(CStr::to_bytes).unwrap_or_default()
}

fn notifier(callback: Callback<Program>, data: UserData) -> Result<impl Fn(Handle<Program>)> {
    ensure!(callback.is_some() || data.is_null(), CL_INVALID_VALUE, "there is user data but no callback");
    Ok(move |program| callback.into_iter().for_each(|callback| callback(program, data)))
}

fn programs_in(context: &Context, handles: &[Handle<Program>]) -> Result<Vec<Ref<Program>>> {
    handles
        .iter()
        .map(|handle| handle.get().and_then(|program| context.check_owns(&program).map(|()| program)))
        .collect()
}

/// The listed devices, each of which must be one of `all`. No list means all.
fn chosen_devices(count: cl_uint, list: In<Handle<Device>>, all: &[DeviceRef]) -> Result<Vec<DeviceRef>> {
    ensure!((count == 0) == list.is_null(), CL_INVALID_VALUE, "the list of devices and its count disagree");
    let checked = |handle: &Handle<Device>| {
        let device = handle.device()?;
        ensure!(all.contains(&device), CL_INVALID_DEVICE, "{} does not belong to the program's devices", device.name());
        Ok(device)
    };
    // SAFETY: the application gave this count with `list`.
    if count == 0 { Ok(all.to_vec()) } else { unsafe { list.slice(count as usize) }.iter().map(checked).collect() }
}

fn required_devices(context: &Context, count: cl_uint, list: In<Handle<Device>>) -> Result<Vec<DeviceRef>> {
    ensure!(count > 0, CL_INVALID_VALUE, "the list of devices is empty");
    chosen_devices(count, list, &context.devices)
}
