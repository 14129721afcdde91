//! Dispatches, and binding their descriptors.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use ash::vk;
use smallvec::SmallVec;

use super::hazards::{Access, Stage};
use super::recorder::Recorder;
use super::staging::Staged;
use crate::device::ticket::LastUse;
use crate::device::ticket::StreamId;
use crate::error::{Error, Result};
use crate::resource::buffer::Buffer;
use crate::resource::image::{Image, TexelView};
use crate::resource::pipeline::Pipeline;

pub struct Dispatch<'a> {
    pub pipeline: &'a Pipeline,
    pub descriptors: &'a [Descriptor<'a>],
    pub push_constants: &'a [u8],
    /// The id of the first work-group. It is 0 unless the pipeline `is_splittable`.
    pub base: [u32; 3],
    pub groups: [u32; 3],
    pub accesses: &'a [Access<'a>],
}

#[derive(Clone, Copy)]
pub enum Descriptor<'a> {
    /// One of its mip levels, or all.
    Image(&'a Image, Option<u8>),
    Texels(&'a TexelView),
    Sampler(vk::Sampler),
    /// All of the buffer.
    Buffer(&'a Buffer),
    Staged(&'a Staged),
}

impl Recorder<'_> {
    /// # Safety
    /// The descriptors and push constants are what the shader expects, every address that it follows leads to live
    /// memory, and `accesses` covers all that it touches.
    #[inline]
    pub unsafe fn dispatch(&mut self, dispatch: &Dispatch) -> Result<()> {
        let Dispatch { pipeline, descriptors, push_constants, base, groups, accesses } = *dispatch;
        let (device, commands) = (self.device(), self.raw());
        if let Some(ticket) = self.ticket.filter(|_| self.batch.bound != pipeline.raw) {
            device.note_kernel(ticket, &pipeline.name);
        }
        // The service stream runs probes, which are not the application's.
        let fatal = device.faults.lose_at_dispatch.filter(|_| self.batch.stream != StreamId::SERVICE);
        if fatal.is_some_and(|fatal| fatal == self.batch.streams.dispatches.fetch_add(1, Relaxed) + 1) {
            // A device that is really lost touches no more memory, so what it is running must end first.
            while !self.batch.streams.has_finished_submitted() {
                std::thread::sleep(Duration::from_millis(1));
            }
            return Err(device.lose(Error::DeviceLost));
        }
        if !descriptors.is_empty() {
            self.bind_descriptors(pipeline, descriptors)?;
        }
        self.access(Stage::Compute, accesses);
        self.mark(&pipeline.last_use);
        self.batch.load.work +=
            groups.iter().fold(pipeline.group_size, |items, &count| items.saturating_mul(count.into()));
        // SAFETY: the command buffer is recording, and the pipeline is kept until it has finished.
        unsafe {
            if std::mem::replace(&mut self.batch.bound, pipeline.raw) != pipeline.raw {
                device.raw.cmd_bind_pipeline(commands, vk::PipelineBindPoint::COMPUTE, pipeline.raw);
            }
            if !push_constants.is_empty() {
                device.raw.cmd_push_constants(
                    commands,
                    pipeline.layout,
                    vk::ShaderStageFlags::COMPUTE,
                    0,
                    push_constants,
                );
            }
            match (base, groups) {
                ([0, 0, 0], [x, y, z]) => device.raw.cmd_dispatch(commands, x, y, z),
                ([base_x, base_y, base_z], [x, y, z]) => {
                    device.raw.cmd_dispatch_base(commands, base_x, base_y, base_z, x, y, z)
                }
            }
        }
        Ok(())
    }

    #[inline]
    fn mark(&self, last_use: &LastUse) {
        if let Some(ticket) = self.ticket {
            last_use.set(ticket);
        }
    }

    fn bind_descriptors(&mut self, pipeline: &Pipeline, descriptors: &[Descriptor]) -> Result<()> {
        let (device, compute) = (self.device(), vk::PipelineBindPoint::COMPUTE);
        let set = match pipeline.pushes_descriptors {
            true => vk::DescriptorSet::null(),
            false => self.batch.descriptors.allocate(device, pipeline)?,
        };
        let info = |descriptor: &Descriptor| {
            let (info, range) = (vk::DescriptorImageInfo::default(), vk::DescriptorBufferInfo::default());
            let longest = device.adapter.capabilities.limits.max_storage_buffer_range.into();
            Ok(match *descriptor {
                Descriptor::Image(image, level) => {
                    (info.image_view(image.view(level)?).image_layout(vk::ImageLayout::GENERAL), range)
                }
                Descriptor::Sampler(sampler) => (info.sampler(sampler), range),
                Descriptor::Buffer(buffer) => (info, range.buffer(buffer.raw()).range(buffer.length.min(longest))),
                Descriptor::Staged(staged) => (info, staged.range()),
                Descriptor::Texels(_) => (info, range),
            })
        };
        let infos: SmallVec<[_; 8]> = descriptors.iter().map(info).collect::<Result<_>>()?;
        let mut writes = SmallVec::<[_; 8]>::new();
        for (index, descriptor) in descriptors.iter().enumerate() {
            let write = vk::WriteDescriptorSet::default().dst_set(set).dst_binding(index as u32);
            let write = write.descriptor_type(pipeline.bindings[index]);
            writes.push(match descriptor {
                Descriptor::Texels(view) => {
                    self.mark(&view.last_use);
                    write.texel_buffer_view(std::slice::from_ref(&view.raw))
                }
                Descriptor::Buffer(_) | Descriptor::Staged(_) => {
                    write.buffer_info(std::slice::from_ref(&infos[index].1))
                }
                _ => write.image_info(std::slice::from_ref(&infos[index].0)),
            });
        }
        // SAFETY: the command buffer is recording, the set is new, and each write matches the pipeline's layout.
        unsafe {
            if pipeline.pushes_descriptors {
                device.push_descriptors.cmd_push_descriptor_set(self.raw(), compute, pipeline.layout, 0, &writes);
            } else {
                device.raw.update_descriptor_sets(&writes, &[]);
                device.raw.cmd_bind_descriptor_sets(self.raw(), compute, pipeline.layout, 0, &[set], &[]);
            }
        }
        Ok(())
    }
}
