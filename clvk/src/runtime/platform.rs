//! The one platform, and the choice of the devices that it lists.

use std::sync::LazyLock;

use opencl_sys::{CL_INVALID_PLATFORM, cl_int};
use vk_backend::{Adapter, Kind};

use super::device::{Device, DeviceRef};
use super::extensions::Named;
use super::{exit, fork};
use crate::object::{ApiObject, Object, Ref};
use crate::settings;

pub const NAME: &str = "clvk-rs";
pub const VERSION: &str = concat!("OpenCL 3.0 clvk-rs ", env!("CARGO_PKG_VERSION"));

pub struct Platform {
    /// Found on first use, so that a program that picks another platform does not pay for starting Vulkan.
    survey: LazyLock<Survey>,
}

#[derive(Default)]
struct Survey {
    devices: Vec<Ref<Device>>,
    left_out: Vec<String>,
}

impl ApiObject for Platform {
    const INVALID: cl_int = CL_INVALID_PLATFORM;
    const NAME: &'static str = "platform";
}

pub fn get() -> &'static Object<Platform> {
    static PLATFORM: LazyLock<Ref<Platform>> = LazyLock::new(|| {
        settings::get();
        Object::new(Platform { survey: LazyLock::new(survey) })
    });
    &PLATFORM
}

impl Platform {
    pub fn devices(&'static self) -> impl Iterator<Item = DeviceRef> {
        self.survey.devices.iter().map(|device| &**device)
    }

    /// Why Vulkan devices are missing from the list, a sentence each.
    pub fn left_out(&self) -> &[String] {
        &self.survey.left_out
    }

    /// The platform has the embedded profile only if that is all that it offers.
    pub fn is_embedded(&self) -> bool {
        let devices = &self.survey.devices;
        !devices.is_empty() && devices.iter().all(|device| device.environment().embedded_profile)
    }

    /// The extensions that every device has.
    pub fn extensions(&self) -> Vec<Named> {
        let Some((first, others)) = self.survey.devices.split_first() else {
            return vec![super::extensions::ICD];
        };
        first.extensions.iter().filter(|named| others.iter().all(|other| other.has(named.name))).copied().collect()
    }
}

fn survey() -> Survey {
    let mut survey = Survey::default();
    let mut usable = vk_backend::adapters().unwrap_or_else(|error| {
        survey.left_out.push(format!("no Vulkan device is available: {error}"));
        Vec::new()
    });
    fork::note_started_drivers();
    exit::prepare();
    usable.retain(|adapter| {
        let lacks = adapter.lacks();
        if !lacks.is_empty() {
            survey.left_out.push(format!("{} is left out: it lacks {}", adapter.identity.name, lacks.join(", ")));
        }
        lacks.is_empty()
    });
    survey.left_out.iter().for_each(|reason| log::info!("{reason}"));
    let mut chosen = Vec::new();
    match &settings::get().device {
        None => {
            // Loaders rank platforms by their devices, and a program that uses every device waits for the slowest.
            let has_gpu = usable.iter().any(|adapter| adapter.identity.kind != Kind::Software);
            for (number, adapter) in usable.into_iter().enumerate() {
                if has_gpu && adapter.identity.kind == Kind::Software {
                    let name = &adapter.identity.name;
                    let reason = format!("{name} is left out, because there is a GPU: CLVK_DEVICE={number} lists it");
                    log::info!("{reason}");
                    survey.left_out.push(reason);
                } else {
                    chosen.push(adapter);
                }
            }
        }
        Some(list) => {
            for wanted in list.split(',').map(str::trim) {
                let found = matching(&usable, wanted);
                if found.is_empty() {
                    let reason = format!("CLVK_DEVICE: none of the {} usable devices is `{wanted}`", usable.len());
                    log::warn!("{reason}");
                    survey.left_out.push(reason);
                }
                chosen.extend(found);
            }
        }
    }
    // Which devices hold a memory object's contents is kept in one 64-bit mask.
    chosen.truncate(u64::BITS as usize);
    survey.devices = chosen.into_iter().enumerate().map(|(index, adapter)| Device::new(index, adapter)).collect();
    survey
}

fn matching(usable: &[Adapter], wanted: &str) -> Vec<Adapter> {
    if let Ok(index) = wanted.parse::<usize>() {
        return usable.get(index).cloned().into_iter().collect();
    }
    let wanted = wanted.to_lowercase();
    usable.iter().filter(|adapter| adapter.identity.name.to_lowercase().contains(&wanted)).cloned().collect()
}
