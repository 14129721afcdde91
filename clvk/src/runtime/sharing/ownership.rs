//! Takes imported memory objects from the program that shares them, and gives them back.

use std::sync::Arc;

use interop::{Direction, Shared};
use opencl_sys::*;
use vk_backend::Recorder;

use crate::object::Ref;
use crate::runtime::command::effects::Effect;
use crate::runtime::command::{Action, Command, Epilogue, Step};
use crate::runtime::device::DeviceRef;
use crate::runtime::memory::Memory;

struct Transfer {
    objects: Vec<Ref<Memory>>,
    direction: Direction,
}

/// The command that takes imported objects from the other program, or gives them back.
pub fn transfer(objects: Vec<Ref<Memory>>, direction: Direction) -> Command {
    let kind = match direction {
        Direction::Acquire => CL_COMMAND_ACQUIRE_EXTERNAL_MEM_OBJECTS_KHR,
        Direction::Release => CL_COMMAND_RELEASE_EXTERNAL_MEM_OBJECTS_KHR,
    };
    Command::new(kind, Action::Step(Arc::new(Transfer { objects, direction })))
}

impl Step for Transfer {
    /// Imported storage is the same memory on every device, and changing its owner moves none of it.
    fn effects(&self, _: &mut dyn FnMut(Effect)) {}

    fn record(&self, recorder: &mut Recorder, device: DeviceRef) -> vk_backend::Result<Option<Epilogue>> {
        record(&self.objects, self.direction, recorder, device);
        Ok(None)
    }
}

pub(super) fn record(objects: &[Ref<Memory>], direction: Direction, recorder: &mut Recorder, device: DeviceRef) {
    for storage in objects.iter().map(|object| &object.storage) {
        let shared = match storage.image_desc() {
            Some(_) => Shared::Image(storage.image(device)),
            None => Shared::Buffer(storage.buffer(device)),
        };
        shared.transfer(recorder, storage.imported_as.expect("only shared storage is acquired"), direction);
    }
}
