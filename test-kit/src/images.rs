//! Creates images and reads them back.

use std::ptr::{null, null_mut};

use opencl_sys::*;

use crate::{Cl, Code, Mem, Queue, create, enqueue, info};

/// An image to create. Unused sides are 1, and a 1D array has its layers second, as in OpenCL's calls.
#[derive(Clone, Copy)]
pub struct Picture {
    pub kind: cl_mem_object_type,
    pub format: [cl_uint; 2],
    pub size: [usize; 3],
    pub row_pitch: usize,
    pub parent: cl_mem,
}

impl Picture {
    pub fn new(
        kind: cl_mem_object_type,
        order: cl_channel_order,
        channel_type: cl_channel_type,
        size: [usize; 3],
    ) -> Self {
        Self { kind, format: [order, channel_type], size, row_pitch: 0, parent: null_mut() }
    }

    pub fn description(self) -> cl_image_desc {
        let [width, height, depth] = self.size;
        let layers = if self.kind == CL_MEM_OBJECT_IMAGE1D_ARRAY { height } else { depth };
        cl_image_desc {
            image_type: self.kind,
            image_width: width,
            image_height: height,
            image_depth: depth,
            image_array_size: layers,
            image_row_pitch: self.row_pitch,
            image_slice_pitch: 0,
            num_mip_levels: 0,
            num_samples: 0,
            buffer: self.parent,
        }
    }

    /// With the texels, if any are given, copied in.
    pub fn try_create(self, cl: &Cl, flags: cl_mem_flags, texels: &[u8]) -> Result<Mem, Code> {
        let description = self.description();
        let (flags, host) =
            if texels.is_empty() { (flags, null()) } else { (flags | CL_MEM_COPY_HOST_PTR, texels.as_ptr()) };
        let format = self.format.as_ptr().cast();
        // SAFETY: the call only reads the texels, and the new reference is ours.
        unsafe {
            create!(clCreateImage(cl.context, flags, format, &description, host.cast_mut().cast()))
                .map(|raw| Mem::from_raw(raw))
        }
    }

    #[track_caller]
    pub fn create(self, cl: &Cl, texels: &[u8]) -> Mem {
        self.try_create(cl, 0, texels).unwrap()
    }
}

/// Reads the first `size` texels of an image, packed.
pub fn read_image(queue: &Queue, image: &Mem, size: [usize; 3]) -> Vec<u8> {
    // SAFETY: the read blocks, and the vector has room for the texels.
    unsafe {
        let texel = info!(usize, clGetImageInfo(image.raw(), CL_IMAGE_ELEMENT_SIZE)).unwrap()[0];
        let mut bytes = vec![0u8; texel * size.iter().product::<usize>()];
        let (origin, to) = ([0; 3], bytes.as_mut_ptr().cast());
        enqueue!(clEnqueueReadImage(queue.raw(), image.raw(), CL_TRUE, origin.as_ptr(), size.as_ptr(), 0, 0, to))
            .unwrap();
        bytes
    }
}
