//! Shares memory and semaphores with other Vulkan programs.
