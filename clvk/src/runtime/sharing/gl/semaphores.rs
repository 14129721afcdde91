//! Binary semaphores that both OpenGL and Vulkan have. One is used again only once its last wait has finished.

use std::sync::Arc;

use interop::SemaphoreKind;
use locks::Mutex;
use opengl::Session;

use crate::error::Result;
use crate::runtime::device::DeviceRef;

#[derive(Clone)]
pub(super) struct Semaphore {
    /// The batches that use it hold this.
    pub in_vulkan: Arc<interop::Semaphore>,
    pub in_gl: opengl::Semaphore,
}

#[derive(Default)]
pub(super) struct Pool(Mutex<Vec<Semaphore>>);

impl Pool {
    /// An unsignalled one.
    pub fn take(&self, session: &Session, device: DeviceRef) -> Result<Semaphore> {
        let idle = || self.0.lock().extract_if(.., |one| Arc::strong_count(&one.in_vulkan) == 1).next();
        let streams = device.streams()?;
        if let Some(semaphore) = idle().or_else(|| {
            streams.collect();
            idle()
        }) {
            return Ok(semaphore);
        }
        let in_vulkan = interop::Semaphore::exportable(device.gpu()?, SemaphoreKind::NATIVE)?;
        // SAFETY: it was made exportable.
        let handle = unsafe { in_vulkan.export() }?.ok_or(vk_backend::Error::OutOfHostMemory)?;
        Ok(Semaphore { in_vulkan, in_gl: session.run(move |gl| gl.import_semaphore(handle))? })
    }

    /// Takes back one whose wait has been recorded. One that may stay signalled must not come back.
    pub fn give_back(&self, semaphore: Semaphore) {
        self.0.lock().push(semaphore);
    }

    pub fn clear(&mut self, session: &Session) {
        let names: Vec<_> = self.0.get_mut().drain(..).map(|semaphore| semaphore.in_gl).collect();
        session.post(move |gl| names.into_iter().for_each(|name| gl.delete_semaphore(name)));
    }
}
