//! The one platform, and the choice of the devices that it lists.

use std::sync::LazyLock;

use opencl_sys::{CL_INVALID_PLATFORM, cl_int};
use vk_backend::Kind;

use super::extensions::{self, Extension, Named};
use super::{Device, DeviceRef, MAX_DEVICES};
use crate::object::{ApiObject, Object, Ref};
use crate::runtime::process::{exit, fork};
use crate::settings;

pub const NAME: &str = "clvk-rs";
pub const VERSION: &str = concat!("OpenCL 3.1 clvk-rs ", env!("CARGO_PKG_VERSION"));

pub struct Platform {
    /// Found on first use, which starts Vulkan.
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
        os::libraries::keep_loaded();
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
        !devices.is_empty() && devices.iter().all(|device| device.is_embedded())
    }

    /// The extensions that every device has.
    pub fn extensions(&self) -> Vec<Named> {
        let Some((first, others)) = self.survey.devices.split_first() else {
            return vec![Extension::cl_khr_icd.named()];
        };
        let mut common = first.extensions.clone();
        common.retain(|&extension| others.iter().all(|other| other.has(extension)));
        extensions::named(&common, false)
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
    let has_gpu = usable.iter().any(|adapter| adapter.identity.kind != Kind::Software);
    for error in vk_backend::loader_errors() {
        let reason = format!("the Vulkan loader says: {error}");
        log::log!(if has_gpu { log::Level::Info } else { log::Level::Warn }, "{reason}");
        survey.left_out.push(reason);
    }
    let described: Vec<_> = usable.iter().map(|adapter| (&*adapter.identity.name, adapter.identity.kind)).collect();
    let mut chosen = choose(&described, settings::get().device.as_deref(), &mut survey.left_out);
    chosen.truncate(MAX_DEVICES);
    let device = |(index, number): (usize, usize)| Device::new(index, usable[number].clone());
    survey.devices = chosen.into_iter().enumerate().map(device).collect();
    survey
}

/// The numbers of the devices to list, given the name and kind of each usable one, and the value of `CLVK_DEVICE`.
fn choose(usable: &[(&str, Kind)], setting: Option<&str>, left_out: &mut Vec<String>) -> Vec<usize> {
    let Some(list) = setting else {
        // Loaders rank platforms by their devices, and a program that uses every device waits for the slowest.
        let has_gpu = usable.iter().any(|&(_, kind)| kind != Kind::Software);
        let (hidden, listed) = (0..usable.len()).partition(|&number| has_gpu && usable[number].1 == Kind::Software);
        for number in Vec::into_iter(hidden) {
            let reason = format!("{} is left out, as there is a GPU: CLVK_DEVICE={number} lists it", usable[number].0);
            log::info!("{reason}");
            left_out.push(reason);
        }
        return listed;
    };
    let mut chosen = Vec::new();
    for wanted in list.split(',').map(str::trim) {
        let matches = |&number: &usize| match wanted.parse::<usize>() {
            Ok(wanted) => number == wanted,
            Err(_) => usable[number].0.to_lowercase().contains(&wanted.to_lowercase()),
        };
        let found: Vec<_> = (0..usable.len()).filter(matches).collect();
        if found.is_empty() {
            let reason = format!("CLVK_DEVICE: none of the {} usable devices is `{wanted}`", usable.len());
            log::warn!("{reason}");
            left_out.push(reason);
        }
        chosen.extend(found);
    }
    chosen
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn software_devices_are_listed_only_alone_or_by_request() {
        let usable = [("Big GPU", Kind::Discrete), ("Small GPU", Kind::Integrated), ("llvmpipe", Kind::Software)];
        let mut left_out = Vec::new();
        assert_eq!(choose(&usable[2..], None, &mut left_out), [0]);
        assert_eq!(choose(&usable, Some("2,0"), &mut left_out), [2, 0]);
        assert_eq!(choose(&usable, Some("gpu, LLVM"), &mut left_out), [0, 1, 2]);
        assert!(left_out.is_empty());
        assert_eq!(choose(&usable, None, &mut left_out), [0, 1]);
        assert!(left_out[0].contains("CLVK_DEVICE=2"));
    }
}
