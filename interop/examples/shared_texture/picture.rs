//! The memory that both APIs see, and the kernel that draws into it.

use std::ptr::{null, null_mut};

use anyhow::Result;
use ash::vk::{self, ImageLayout, ImageUsageFlags as Usage};
use opencl_sys::*;

use crate::common::{OpenCl, call, create, image_2d, set_arg};
use crate::gpu::{Backing, Gpu, whole_copy};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Sharing {
    /// Vulkan exports an image, and OpenCL imports it with cl_khr_external_memory.
    Image,
    /// Both import the same host memory, OpenCL with clImportMemoryARM.
    Buffer,
}

/// Aligned and sized for any system's pages.
#[derive(Clone)]
#[repr(align(65536))]
struct Pages {
    _bytes: [u8; 65536],
}

pub struct Picture<'a> {
    cl: &'a OpenCl,
    size: u32,
    pub texture: vk::Image,
    /// What is shared, where the texture itself is not.
    buffer: Option<vk::Buffer>,
    memory: cl_mem,
    kernel: cl_kernel,
}

impl<'a> Picture<'a> {
    pub fn new(cl: &'a OpenCl, gpu: &Gpu, sharing: Sharing, size: u32) -> Result<Self> {
        // An importer makes its own image over the memory, and these are the usages that it assumes.
        let usage = Usage::STORAGE | Usage::SAMPLED | Usage::TRANSFER_SRC | Usage::TRANSFER_DST;
        let (texture, buffer, memory, name) = match sharing {
            Sharing::Image => {
                let (texture, allocation) = gpu.image(size, usage, Backing::Exported)?;
                let properties =
                    [CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_FD_KHR.into(), gpu.export_memory(allocation)? as u64, 0];
                let format = cl_image_format { image_channel_order: CL_RGBA, image_channel_data_type: CL_UNORM_INT8 };
                // SAFETY: the list is terminated, and OpenCL takes the descriptor.
                let memory = unsafe {
                    create!(clCreateImageWithProperties(
                        cl.context,
                        properties.as_ptr(),
                        CL_MEM_READ_WRITE,
                        &format,
                        &image_2d(size as usize, size as usize),
                        null_mut()
                    ))
                }?;
                (texture, None, memory, c"draw_image")
            }
            Sharing::Buffer => {
                let bytes = size as usize * size as usize * 4;
                let pages = vec![Pages { _bytes: [0; 65536] }; bytes.div_ceil(size_of::<Pages>())].leak();
                let host = pages.as_mut_ptr().cast();
                let (buffer, _) = gpu.buffer(size_of_val(pages) as u64, Backing::Host(host))?;
                // SAFETY: the memory is never freed.
                let memory = unsafe {
                    create!(cl => clImportMemoryARM as clImportMemoryARM_t(cl.context, CL_MEM_READ_WRITE, null(), host, bytes))
                }?;
                (gpu.image(size, usage, Backing::Device)?.0, Some(buffer), memory, c"draw_buffer")
            }
        };
        let kernel = cl.kernel(crate::pattern::SOURCE, name)?;
        // SAFETY: both are live.
        unsafe { set_arg(kernel, 0, memory) }?;
        Ok(Self { cl, size, texture, buffer, memory, kernel })
    }

    /// Enqueues OpenCL's part of a frame.
    pub fn draw(&self, frame: u32) -> Result<()> {
        let (cl, range) = (self.cl, [self.size as usize; 2]);
        // SAFETY: the handles are live, and the range has two dimensions.
        unsafe {
            set_arg(self.kernel, 1, frame)?;
            if self.buffer.is_none() {
                call!(cl => clEnqueueAcquireExternalMemObjectsKHR as clEnqueueAcquireExternalMemObjectsKHR_t(cl.queue, 1, &self.memory, 0, null(), null_mut()))?;
            }
            call!(clEnqueueNDRangeKernel(
                cl.queue,
                self.kernel,
                2,
                null(),
                range.as_ptr(),
                null(),
                0,
                null(),
                null_mut()
            ))?;
            if self.buffer.is_none() {
                call!(cl => clEnqueueReleaseExternalMemObjectsKHR as clEnqueueReleaseExternalMemObjectsKHR_t(cl.queue, 1, &self.memory, 0, null(), null_mut()))?;
            }
        }
        Ok(())
    }

    /// Records what gives the new texture its layout, and lets OpenCL have the first turn.
    pub fn prepare(&self, gpu: &Gpu, commands: vk::CommandBuffer) {
        gpu.transfer(commands, self.texture, ImageLayout::UNDEFINED, [gpu.family; 2]);
        self.release(gpu, commands);
    }

    /// Records what makes OpenCL's drawing visible in the texture.
    pub fn acquire(&self, gpu: &Gpu, commands: vk::CommandBuffer) {
        if let Some(buffer) = self.buffer {
            // SAFETY: the buffer holds as many pixels as the texture.
            unsafe {
                gpu.device.cmd_copy_buffer_to_image(
                    commands,
                    buffer,
                    self.texture,
                    ImageLayout::GENERAL,
                    &whole_copy(self.size),
                )
            };
            gpu.barrier(commands);
        } else {
            gpu.transfer(commands, self.texture, ImageLayout::GENERAL, [vk::QUEUE_FAMILY_EXTERNAL, gpu.family]);
        }
    }

    pub fn release(&self, gpu: &Gpu, commands: vk::CommandBuffer) {
        if self.buffer.is_none() {
            gpu.transfer(commands, self.texture, ImageLayout::GENERAL, [gpu.family, vk::QUEUE_FAMILY_EXTERNAL]);
        }
    }
}

impl Drop for Picture<'_> {
    fn drop(&mut self) {
        // SAFETY: this value owns one reference to each.
        let _ = unsafe { call!(clReleaseKernel(self.kernel)).and(call!(clReleaseMemObject(self.memory))) };
    }
}
