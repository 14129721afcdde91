//! Android hardware buffers. This compiles everywhere, and is used where Vulkan has the extension.

use std::ffi::c_void;

use ash::android::external_memory_android_hardware_buffer as extension;
use ash::vk;
use vk_backend::{Adapter, Buffer, Device};

use crate::{Error, Result};

const HANDLE_TYPE: vk::ExternalMemoryHandleTypeFlags =
    vk::ExternalMemoryHandleTypeFlags::ANDROID_HARDWARE_BUFFER_ANDROID;

/// `AHARDWAREBUFFER_FORMAT_BLOB`, whose width is its size in bytes.
const BLOB: u32 = 0x21;
/// `AHARDWAREBUFFER_USAGE_GPU_DATA_BUFFER`.
const GPU_DATA_BUFFER: u64 = 1 << 24;

/// `AHardwareBuffer_Desc`.
#[derive(Default)]
#[repr(C)]
struct Description {
    width: u32,
    height: u32,
    layers: u32,
    format: u32,
    usage: u64,
    stride: u32,
    reserved_word: u32,
    reserved_long: u64,
}

/// An `AHardwareBuffer` of the one kind that Vulkan takes as a buffer.
pub struct HardwareBuffer {
    raw: *mut c_void,
    size: u64,
}

impl HardwareBuffer {
    pub fn is_supported(adapter: &Adapter) -> bool {
        adapter.has_extension(extension::NAME)
    }

    /// # Safety
    /// `raw` is an `AHardwareBuffer` that outlives the result.
    pub unsafe fn new(raw: *mut c_void) -> Result<Self> {
        let mut description = Description::default();
        let unavailable = |error| Error::Handle(format!("cannot ask Android about the hardware buffer: {error}"));
        // SAFETY: this is the function's signature in Android's NDK, and the caller vouches for the buffer.
        unsafe {
            let library = libloading::Library::new("libnativewindow.so").map_err(unavailable)?;
            let describe =
                library.get::<unsafe extern "C" fn(*const c_void, *mut Description)>(b"AHardwareBuffer_describe");
            describe.map_err(unavailable)?(raw, &mut description);
        }
        if description.format != BLOB || description.usage & GPU_DATA_BUFFER == 0 {
            return Err(Error::Handle("the hardware buffer is not a BLOB with the usage GPU_DATA_BUFFER".into()));
        }
        Ok(Self { raw, size: description.width.into() })
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    /// A buffer over all of it, which holds a reference of its own.
    pub fn import(&self, device: &'static Device) -> Result<Buffer> {
        let allocate = |_, needs: vk::MemoryRequirements| {
            let mut properties = vk::AndroidHardwareBufferPropertiesANDROID::default();
            let functions = extension::Device::new(&device.adapter.instance.raw, &device.raw);
            // SAFETY: the extension is enabled, and the hardware buffer is live.
            unsafe { functions.get_android_hardware_buffer_properties(self.raw, &mut properties) }?;
            let types = properties.memory_type_bits & needs.memory_type_bits;
            if types == 0 || properties.allocation_size < needs.size {
                return Err(Error::Handle("the device cannot use this hardware buffer".into()));
            }
            let mut import = vk::ImportAndroidHardwareBufferInfoANDROID::default().buffer(self.raw);
            let mut flags = Buffer::memory_flags(&device.adapter);
            let info = vk::MemoryAllocateInfo::default().allocation_size(properties.allocation_size);
            let info = info.memory_type_index(types.trailing_zeros()).push_next(&mut import).push_next(&mut flags);
            // SAFETY: as above.
            Ok(unsafe { device.raw.allocate_memory(&info, None) }?)
        };
        // SAFETY: `allocate` meets the requirements that it is given.
        unsafe { Buffer::external(device, self.size, HANDLE_TYPE, allocate) }
    }
}
