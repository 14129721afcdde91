//! What a built program owns on its device: pipelines, and the buffer with its constants and variables.

#[derive(Default)]
pub struct Loaded {}
