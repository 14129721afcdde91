//! Entry points of `cl_khr_command_buffer_mutable_dispatch`.

use std::sync::Arc;

use opencl_sys::*;
use rustc_hash::FxHashMap;

use crate::api::ffi::args::{Handle, In};
use crate::api::ffi::info::Info;
use crate::api::memory::svm;
use crate::api::program::kernel;
use crate::api::queue::launch;
use crate::error::{Result, ensure, fail};
use crate::object::Ref;
use crate::runtime::command::range::NdRange;
use crate::runtime::program::arguments::Arguments;
use crate::runtime::schedule::command_buffer::{CommandBuffer, Dispatch, KernelCommand};

/// `cl_mutable_dispatch_arg_khr` and `cl_mutable_dispatch_exec_info_khr`, which are laid out alike.
#[derive(Clone, Copy)]
#[repr(C)]
struct Setting {
    which: cl_uint,
    size: usize,
    value: In<u8>,
}

/// `cl_mutable_dispatch_config_khr`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Config {
    command: Handle<KernelCommand>,
    /// Of arguments, SVM arguments and execution information.
    counts: [cl_uint; 3],
    dimensions: cl_uint,
    lists: [In<Setting>; 3],
    offset: In<usize>,
    global: In<usize>,
    local: In<usize>,
}

pub fn update(
    buffer: Handle<CommandBuffer>,
    count: cl_uint,
    types: In<cl_uint>,
    configs: In<In<Config>>,
) -> Result<()> {
    let buffer = buffer.get()?;
    buffer.update(|| {
        let agree = [types.is_null(), configs.is_null()] == [count == 0; 2];
        ensure!(agree, CL_INVALID_VALUE, "the lists of changes and their count disagree");
        // Several entries may change one command, each on top of the last.
        let mut changed = FxHashMap::<usize, (Ref<KernelCommand>, Arguments, NdRange)>::default();
        // SAFETY: the application gave each list with its count.
        let (types, configs) = unsafe { (types.slice(count as usize), configs.slice(count as usize)) };
        for (&kind, config) in types.iter().zip(configs) {
            ensure!(
                kind == CL_STRUCTURE_TYPE_MUTABLE_DISPATCH_CONFIG_KHR,
                CL_INVALID_VALUE,
                "{kind:#x} is not a kind of change"
            );
            let Some(config) = config.read() else { fail!(CL_INVALID_VALUE, "a change is null") };
            let command = config.command.get()?;
            let is_ours = command.buffer.as_ptr() == Arc::as_ptr(&buffer);
            ensure!(is_ours, CL_INVALID_MUTABLE_COMMAND_KHR, "the command belongs to another command buffer");
            let (command, arguments, range) = changed.entry(config.command.address()).or_insert_with(|| {
                let dispatch = command.dispatch.lock();
                (command.clone(), dispatch.arguments.clone(), dispatch.range)
            });
            config.check_allowed(command.updatable)?;
            config.change_arguments(command, arguments)?;
            *range = config.changed_range(&buffer, command, range)?;
        }
        let rebuilt = |(command, arguments, range): (Ref<KernelCommand>, _, _)| {
            Dispatch::new(&command.kernel, buffer.queue.device, arguments, range, true)
                .map(|dispatch| (command, dispatch))
        };
        changed.into_values().map(rebuilt).collect()
    })
}

impl Config {
    fn check_allowed(&self, updatable: cl_mutable_dispatch_fields_khr) -> Result<()> {
        let [args, svm_args, exec_infos] = self.counts;
        let fields = [
            (!self.offset.is_null(), CL_MUTABLE_DISPATCH_GLOBAL_OFFSET_KHR, "global offset"),
            (!self.global.is_null(), CL_MUTABLE_DISPATCH_GLOBAL_SIZE_KHR, "global size"),
            (!self.local.is_null(), CL_MUTABLE_DISPATCH_LOCAL_SIZE_KHR, "local size"),
            (args > 0 || svm_args > 0, CL_MUTABLE_DISPATCH_ARGUMENTS_KHR, "arguments"),
            (exec_infos > 0, CL_MUTABLE_DISPATCH_EXEC_INFO_KHR, "execution information"),
        ];
        for (changes, field, name) in fields {
            ensure!(
                !changes || updatable & field != 0,
                CL_INVALID_OPERATION,
                "the command was recorded with fixed {name}"
            );
        }
        let agree = self.lists.map(In::is_null) == self.counts.map(|count| count == 0);
        ensure!(agree, CL_INVALID_VALUE, "a list in a change and its count disagree");
        Ok(())
    }

    fn change_arguments(&self, command: &KernelCommand, arguments: &mut Arguments) -> Result<()> {
        let kernel = &command.kernel;
        // SAFETY: the application gave this count with `self.lists[index]`.
        let [args, svm_args, exec_infos] =
            [0, 1, 2].map(|index| unsafe { self.lists[index].slice(self.counts[index] as usize) });
        for &Setting { which, size, value } in args {
            let value = kernel::argument(kernel, which, size, value)?;
            arguments.values[which as usize] = value;
        }
        for &Setting { which, value, .. } in svm_args {
            svm::check_support(&kernel.owner().devices)?;
            let value = kernel::pointer_argument(kernel, which, value.address(), CL_INVALID_ARG_VALUE)?;
            arguments.values[which as usize] = value;
        }
        exec_infos.iter().try_for_each(|info| kernel::exec_info(kernel, arguments, info.which, info.size, info.value))
    }

    fn changed_range(&self, buffer: &CommandBuffer, command: &KernelCommand, old: &NdRange) -> Result<NdRange> {
        let dimensions = old.dimensions;
        ensure!(
            [0, dimensions].contains(&self.dimensions),
            CL_INVALID_OPERATION,
            "the command was recorded with {dimensions} dimensions"
        );
        let changed = |sizes: In<usize>, old: [u64; 3]| {
            // SAFETY: the application gave this count with `sizes`.
            let given = unsafe { sizes.slice(dimensions as usize) };
            [0, 1, 2].map(|axis| given.get(axis).map_or(old[axis], |&size| size as u64))
        };
        let local = match self.local.is_null() {
            true => old.local,
            false => Some(changed(self.local, [1; 3]).map(|side| side.try_into().unwrap_or(u32::MAX))),
        };
        let new = NdRange {
            dimensions,
            offset: changed(self.offset, old.offset),
            global: changed(self.global, old.global),
            local,
        };
        let new = launch::checked(command.kernel.on(buffer.queue.device)?, new)?;
        ensure!(
            is_uniform(&new) == is_uniform(old),
            CL_INVALID_OPERATION,
            "the change alters whether the work-groups are uniform"
        );
        Ok(new)
    }
}

fn is_uniform(range: &NdRange) -> bool {
    range.local.is_none_or(|local| (0..3).all(|axis| range.global[axis].is_multiple_of(local[axis].into())))
}

pub fn get_info(command: Handle<KernelCommand>, name: cl_uint) -> Result<Info> {
    let command = command.get()?;
    let Some(buffer) = command.buffer.upgrade() else {
        fail!(CL_INVALID_MUTABLE_COMMAND_KHR, "the command's command buffer has been released");
    };
    let range = command.dispatch.lock().range;
    let sizes = |sizes: [u64; 3]| Info::list(&sizes.map(|size| size as usize)[..range.dimensions as usize]);
    Ok(match name {
        CL_MUTABLE_COMMAND_COMMAND_QUEUE_KHR => Info::handle(&buffer.queue),
        CL_MUTABLE_COMMAND_COMMAND_BUFFER_KHR => Info::handle(&buffer),
        CL_MUTABLE_COMMAND_COMMAND_TYPE_KHR => Info::of(CL_COMMAND_NDRANGE_KERNEL),
        CL_MUTABLE_COMMAND_PROPERTIES_ARRAY_KHR => Info::list(&command.properties),
        CL_MUTABLE_DISPATCH_KERNEL_KHR => Info::handle(&command.kernel),
        CL_MUTABLE_DISPATCH_DIMENSIONS_KHR => Info::of(range.dimensions),
        CL_MUTABLE_DISPATCH_GLOBAL_WORK_OFFSET_KHR => sizes(range.offset),
        CL_MUTABLE_DISPATCH_GLOBAL_WORK_SIZE_KHR => sizes(range.global),
        CL_MUTABLE_DISPATCH_LOCAL_WORK_SIZE_KHR => sizes(range.local.unwrap_or_default().map(u64::from)),
        _ => return Err(Info::unknown(name)),
    })
}
