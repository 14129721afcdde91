//! What traces and messages call a command.

use serde_json::json;

use super::{Action, Command};
use crate::runtime::memory::endpoint::Endpoint;
use crate::trace::Label;

impl Command {
    pub fn label(&self) -> Label {
        let transfer = |name, bytes: u64| Label { details: json!({ "bytes": bytes }), ..Label::new("transfer", name) };
        match &self.action {
            Action::Launch(launch) => {
                let group = launch.parts.first().map(|(part, ..)| part.enqueued);
                Label { details: json!({ "group": group }), ..Label::new("kernel", &launch.info().name) }
            }
            Action::Copy(copy) => {
                let name = match (&copy.from, &copy.to) {
                    (Endpoint::Host(..), _) => "write",
                    (_, Endpoint::Host(..)) => "read",
                    _ => "copy",
                };
                transfer(name, copy.extent.bytes())
            }
            Action::Copies(all) => transfer("copy", all.iter().map(|copy| copy.extent.bytes()).sum()),
            Action::Fill(fill) => transfer("fill", fill.extent.bytes()),
            Action::Step(_) if self.kind == opencl_sys::CL_COMMAND_COMMAND_BUFFER_KHR => {
                Label::new("kernel", "(command buffer)")
            }
            Action::Touch(_) => Label::new("other", "map or migration"),
            Action::Marker | Action::Call(_) | Action::Step(_) => Label::new("other", "command"),
        }
    }

    /// Such as "kernel `blur`" or "a fill".
    pub fn description(&self) -> String {
        let Label { name, .. } = self.label();
        if matches!(self.action, Action::Launch(_)) {
            format!("kernel `{name}`")
        } else {
            format!("a {}", name.trim_matches(['(', ')']))
        }
    }
}
