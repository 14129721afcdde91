//! What a device calls itself. Applications choose their tuned code by the vendor's name, and then send that vendor's
//! options, queries and inline assembly. So a name is given by default only where those have been run on the hardware.

use vk_backend::Adapter;

use super::platform;
use crate::settings::IdentityOverride;

pub struct ReportedIdentity {
    pub vendor: String,
    pub vendor_id: u32,
    pub name: String,
}

/// The start of a vendor's name, and its PCI id. Some applications look at the one, and some at the other.
const VENDOR_IDS: [(&str, u32); 7] = [
    ("nvidia", 0x10DE),
    ("amd", 0x1002),
    ("advanced micro devices", 0x1002),
    ("intel", 0x8086),
    ("arm", 0x13B5),
    ("qualcomm", 0x5143),
    ("apple", 0x106B),
];

impl ReportedIdentity {
    pub(super) fn of(adapter: &Adapter, wanted: &IdentityOverride) -> Self {
        let vendor = wanted.vendor.as_deref().or(adapter.quirks.vendor_name).unwrap_or(platform::NAME).to_owned();
        let known = VENDOR_IDS.iter().find(|(start, _)| vendor.to_lowercase().starts_with(start));
        Self {
            vendor_id: known.map_or(adapter.identity.vendor_id, |(_, id)| *id),
            name: wanted.name.clone().unwrap_or_else(|| adapter.identity.name.clone()),
            vendor,
        }
    }

    pub fn is_nvidia(&self) -> bool {
        self.vendor.to_lowercase().starts_with("nvidia")
    }
}
