//! Vulkan devices, memory, pipelines and command streams for compute work.
