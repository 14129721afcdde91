//! Makes an image, and records its change to the general layout.

use ash::vk;

use super::hazards::{Access, Barrier};
use super::{Stream, Work};
use crate::error::Result;
use crate::resource::image::{Image, ImageDesc};

impl Stream {
    /// The image is ready at a point of this stream.
    pub fn new_image(&self, desc: ImageDesc) -> Result<Image> {
        let (image, first_layout) = Image::unprepared(self.device, desc)?;
        self.prepare_image(image, first_layout)
    }

    /// Gives the general layout to an image that nothing has used yet.
    pub fn prepare_image(&self, mut image: Image, first_layout: vk::ImageLayout) -> Result<Image> {
        let ((), ticket) = self.record(&Work::default(), |recorder| {
            let (_, after, memory) = Barrier::Full.scope();
            let barrier = vk::ImageMemoryBarrier::default()
                .dst_access_mask(memory.dst_access_mask)
                .old_layout(first_layout)
                .new_layout(vk::ImageLayout::GENERAL)
                .src_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
                .dst_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
                .image(image.raw())
                .subresource_range(Image::WHOLE);
            recorder.keep(&[Access::image(&image, true)]);
            let (before, flags) = (vk::PipelineStageFlags::TOP_OF_PIPE, vk::DependencyFlags::empty());
            // SAFETY: the command buffer is recording, and the image is kept until it has finished.
            unsafe { self.device.raw.cmd_pipeline_barrier(recorder.raw(), before, after, flags, &[], &[], &[barrier]) };
            Ok(())
        })?;
        image.ready.add(ticket);
        Ok(image)
    }
}
