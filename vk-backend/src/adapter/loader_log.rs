//! Keeps the errors that the Vulkan loader gives as it starts the drivers, which it otherwise tells only a debugger.

use std::ffi::c_void;

use ash::vk;
use locks::Mutex;

static ERRORS: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// For the chain of a `VkInstanceCreateInfo`.
pub(super) fn listener() -> vk::DebugUtilsMessengerCreateInfoEXT<'static> {
    vk::DebugUtilsMessengerCreateInfoEXT::default()
        .message_severity(vk::DebugUtilsMessageSeverityFlagsEXT::ERROR)
        .message_type(vk::DebugUtilsMessageTypeFlagsEXT::GENERAL)
        .pfn_user_callback(Some(note))
}

unsafe extern "system" fn note(
    _: vk::DebugUtilsMessageSeverityFlagsEXT,
    _: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT,
    _: *mut c_void,
) -> vk::Bool32 {
    // SAFETY: Vulkan passes valid data, whose message is null or a C string.
    if let Some(message) = unsafe { (*data).message_as_c_str() } {
        let (mut errors, message) = (ERRORS.lock(), message.to_string_lossy().into_owned());
        if !errors.contains(&message) {
            errors.push(message);
        }
    }
    vk::FALSE
}

/// What has gone wrong in loading Vulkan's drivers and layers.
pub fn loader_errors() -> Vec<String> {
    ERRORS.lock().clone()
}
