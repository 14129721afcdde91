//! `VK_KHR_shader_fma`, which is newer than the bindings in ash.

use std::ffi::{CStr, c_void};

use ash::vk;
use shader_target::PerWidth;

pub const NAME: &CStr = c"VK_KHR_shader_fma";

/// `VkPhysicalDeviceShaderFmaFeaturesKHR`.
#[repr(C)]
pub struct ShaderFmaFeatures {
    s_type: vk::StructureType,
    p_next: *mut c_void,
    /// For f16, f32 and f64.
    shader_fma: [vk::Bool32; 3],
}

// SAFETY: it has the layout of the Vulkan structure, which extends this one.
unsafe impl vk::ExtendsPhysicalDeviceFeatures2 for ShaderFmaFeatures {}
// SAFETY: likewise.
unsafe impl vk::ExtendsDeviceCreateInfo for ShaderFmaFeatures {}

impl ShaderFmaFeatures {
    pub fn new(PerWidth { f16, f32, f64 }: PerWidth) -> Self {
        let s_type = vk::StructureType::from_raw(1_000_579_000);
        Self { s_type, p_next: std::ptr::null_mut(), shader_fma: [f16, f32, f64].map(vk::Bool32::from) }
    }

    pub fn widths(&self) -> PerWidth {
        self.shader_fma.map(|flag| flag != vk::FALSE).into()
    }
}
