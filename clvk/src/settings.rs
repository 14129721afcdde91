//! The `CLVK_*` environment variables. Each is declared and documented once, in the table here.

use std::path::PathBuf;
use std::sync::LazyLock;

/// A row of the table, for `clvk doctor` and the manual.
pub struct Description {
    pub name: &'static str,
    /// The values that it takes.
    pub values: &'static str,
    pub help: &'static str,
}

macro_rules! settings {
    ($($(#[doc = $help:literal])+ $name:literal $values:literal $field:ident: $type:ty = $default:expr;)*) => {
        pub struct Settings {
            $($(#[doc = $help])+ pub $field: $type,)*
        }

        pub const DESCRIPTIONS: &[Description] =
            &[$(Description { name: $name, values: $values, help: concat!($($help),+).trim_ascii() },)*];

        impl Settings {
            fn from_environment() -> Self {
                Self { $($field: read($name, $values).unwrap_or($default),)* }
            }
        }
    };
}

settings! {
    /// What is logged to standard error. `warn`, the default, has failed commands and bad settings; `info` adds the
    /// cause of every error code and the devices left out; `debug` adds what is specialised.
    "CLVK_LOG" "off, error, warn, info, debug" log: log::LevelFilter = log::LevelFilter::Warn;
    /// The devices to list, in this order. A number counts from 0 among the usable devices, and anything else is a
    /// part of a name. A device that is named twice is listed twice. By default the GPUs are listed, or the software
    /// devices if there is no GPU.
    "CLVK_DEVICE" "numbers or names, with commas between" device: Option<String> = None;
    /// Reports software devices as GPUs, for applications that refuse a CPU.
    "CLVK_AS_GPU" "on, off" as_gpu: bool = false;
    /// Changes what devices call themselves, for applications that choose their code by it, as in
    /// `vendor=Intel;name=Intel Arc;hide=cl_intel_*,cl_khr_fp16`. With `vendor=clvk-rs`, an NVIDIA GPU is sent no PTX.
    "CLVK_IDENTITY" "vendor=, name= and hide=, with semicolons between" identity: IdentityOverride = IdentityOverride::default();
    /// `off` gives devices without `cl_khr_fp64`.
    "CLVK_FP64" "on, off" fp64: bool = true;
    /// `descriptors` binds buffers as storage descriptors, as on a device without device addresses. Accesses out of
    /// bounds then stay inside their buffer. There is no SVM, and a buffer is at most what one descriptor can cover.
    "CLVK_BUFFERS" "addresses, descriptors" buffers: Buffers = Buffers::Addresses;
    /// Restricts every device to what a small one offers. What the profile lacks is not enabled in Vulkan either, so
    /// the validation layer reports any use of it.
    "CLVK_PROFILE" "minimal, rpi4, adreno6xx, tigerlake, moltenvk" profile: Option<vk_backend::Profile> = None;
    /// When a driver's arithmetic is measured with probes. `auto` measures every release that the table of quirks has no
    /// measurements of. With `never`, such a release gets only what the table guesses.
    "CLVK_PROBES" "auto, always, never" probes: Probes = Probes::Auto;
    /// `off` compiles kernels as if the Vulkan driver had none of its known faults, so that `clvk selftest` shows whether
    /// it still has them. Kernels may then give wrong results, crash or hang.
    "CLVK_WORKAROUNDS" "on, off" workarounds: bool = true;
    /// Which shaders kernels run with. `general` never specialises. `specialised` is for testing: each launch waits for
    /// a shader that knows all its integer arguments and its range.
    "CLVK_TIER" "auto, general, specialised" tier: Tiering = Tiering::Auto;
    /// After how many microseconds on the device a kernel is specialised. By default it is 50 on a GPU and 500,000 on
    /// lavapipe, and more for a large kernel.
    "CLVK_HOT_US" "a number" hot_us: Option<u32> = None;
    /// The bytes of a work-item's private arrays that are left to the Vulkan driver. Larger arrays go in a scratch
    /// buffer, and with 0 all do.
    "CLVK_PRIVATE_BYTES" "a number" private_bytes: Option<u32> = None;
    /// The instructions that a kernel may have with every call inlined. Past them, large functions get one body that
    /// all their calls share, and with 0 all that can do.
    "CLVK_INLINE_LIMIT" "a number" inline_limit: Option<u32> = None;
    /// The Clang to compile with. By default one beside the driver is used, or else one in `PATH` or where it installs.
    "CLVK_CLANG" "a program" clang: Option<PathBuf> = None;
    /// `off` neither reads nor writes the disk cache.
    "CLVK_CACHE" "on, off" cache: bool = true;
    /// The disk cache's folder. By default it is `clvk-rs` in the system's folder for caches, such as `~/.cache`.
    "CLVK_CACHE_DIR" "a folder" cache_dir: Option<PathBuf> = None;
    /// The most that the disk cache may hold, in MiB. The default is 1024.
    "CLVK_CACHE_MIB" "a number" cache_mib: u32 = 1024;
    /// Writes every Vulkan SPIR-V module into this folder, as `KERNEL-HASH.spv`.
    "CLVK_DUMP" "a folder" dump: Option<PathBuf> = None;
    /// Checks kernels as they run, and the program's use of OpenCL, as `clvk check` does. A process in which something
    /// is found exits with status 1.
    "CLVK_CHECK" "all, or some of bounds, unwritten, races, host and leaks, with commas between" check: Checks = Checks::default();
    /// Appends what `CLVK_CHECK` finds to this file, as a line of JSON each.
    "CLVK_CHECK_JSON" "a file" check_json: Option<PathBuf> = None;
    /// Writes a timeline of API calls, builds, submissions and device commands, which ui.perfetto.dev opens. In a folder,
    /// each process gets a file of its own.
    "CLVK_TRACE" "a file or a folder" trace: Option<PathBuf> = None;
    /// Treats every device as a discrete GPU, so that transfers and maps go through staging memory.
    "CLVK_DISCRETE" "on, off" discrete: bool = false;
    /// `off` binds images with descriptor sets, as on a device that cannot push descriptors.
    "CLVK_PUSH_DESCRIPTORS" "on, off" push_descriptors: bool = true;
    /// `off` copies every object that is shared with OpenGL through the host, as if OpenGL could import no memory.
    "CLVK_GL_IMPORTS" "on, off" gl_imports: bool = true;
    /// Gives shared virtual memory other addresses on the host than on the device, as on AMD's GPUs.
    "CLVK_TRANSLATE_SVM" "on, off" translate_svm: bool = false;
    /// Gives sub-groups this size in every kernel that requires none, for a program that assumes a size or to test one.
    /// It is slower than the device's own size.
    "CLVK_SUB_GROUP_SIZE" "8, 16, 32, 64" sub_group_size: Option<SubGroupSize> = None;
    /// `off` orders and awaits work with fences, as on a device without timeline semaphores.
    "CLVK_TIMELINES" "on, off" timelines: bool = true;
    /// The most Vulkan queues that are used on one device. By default, up to 8 run kernels and one copies.
    "CLVK_QUEUES" "a number" queues: u32 = u32::MAX;
    /// After how many milliseconds in one submission the system resets the GPU, or 0 for never. Long chains and ranges
    /// are cut to stay well below it. By default it is what the driver's kernel module is known to use.
    "CLVK_WATCHDOG_MS" "a number" watchdog_ms: Option<u32> = None;
    /// Lowers the number of work-groups that one dispatch may have in each dimension, so that ranges are split.
    "CLVK_MAX_GROUPS" "a number" max_groups: u32 = u32::MAX;
    /// Makes device allocations fail once this many MiB are in use, to test how an application copes.
    "CLVK_MEMORY_LIMIT" "a number" memory_limit: Option<u32> = None;
    /// Loses the device at its Nth kernel dispatch, to test how an application copes.
    "CLVK_LOSE_DEVICE" "a number" lose_device: Option<u32> = None;
    /// Loses the device when one submission has run for this many milliseconds, as a watchdog would.
    "CLVK_LOSE_AFTER_MS" "a number" lose_after_ms: Option<u32> = None;
}

/// The settings, as the environment had them at the first call. That call also starts the log.
pub fn get() -> &'static Settings {
    static SETTINGS: LazyLock<Settings> = LazyLock::new(|| {
        let logger = env_logger::Builder::new()
            .filter_module("clvk", log::LevelFilter::Trace)
            .filter_module("vk_backend", log::LevelFilter::Trace)
            .filter_module("interop", log::LevelFilter::Trace)
            .format(|out, record| {
                let line = format!("clvk-rs: {}\n", record.args());
                os::messages::to_system_log(&line);
                std::io::Write::write_all(out, line.as_bytes())
            })
            .try_init();
        let settings = Settings::from_environment();
        if logger.is_ok() {
            log::set_max_level(settings.log);
        }
        settings
    });
    &SETTINGS
}

fn read<T: Value>(name: &str, values: &str) -> Option<T> {
    let text = std::env::var_os(name).filter(|text| !text.is_empty())?;
    let value = T::parse(&text);
    if value.is_none() {
        log::warn!("{name}={} is ignored: it takes {values}", text.display());
    }
    value
}

trait Value: Sized {
    fn parse(text: &std::ffi::OsStr) -> Option<Self>;
}

impl Value for bool {
    fn parse(text: &std::ffi::OsStr) -> Option<Self> {
        match text.to_str()? {
            "on" | "1" => Some(true),
            "off" | "0" => Some(false),
            _ => None,
        }
    }
}

#[derive(PartialEq, Eq)]
pub enum Buffers {
    /// Where the device has them.
    Addresses,
    Descriptors,
}

impl Value for Buffers {
    fn parse(text: &std::ffi::OsStr) -> Option<Self> {
        match text.to_str()? {
            "addresses" => Some(Self::Addresses),
            "descriptors" => Some(Self::Descriptors),
            _ => None,
        }
    }
}

#[derive(Clone, Copy)]
pub enum Probes {
    Auto,
    Always,
    Never,
}

impl Value for Probes {
    fn parse(text: &std::ffi::OsStr) -> Option<Self> {
        match text.to_str()? {
            "auto" => Some(Self::Auto),
            "always" => Some(Self::Always),
            "never" => Some(Self::Never),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tiering {
    Auto,
    General,
    Specialised,
}

impl Value for Tiering {
    fn parse(text: &std::ffi::OsStr) -> Option<Self> {
        match text.to_str()? {
            "auto" => Some(Self::Auto),
            "general" => Some(Self::General),
            "specialised" | "specialized" => Some(Self::Specialised),
            _ => None,
        }
    }
}

#[derive(Clone, Copy)]
pub struct SubGroupSize(pub u32);

impl Value for SubGroupSize {
    fn parse(text: &std::ffi::OsStr) -> Option<Self> {
        u32::parse(text).filter(|size| [8, 16, 32, 64].contains(size)).map(Self)
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Checks {
    pub kernels: spirv_lowering::Checks,
    /// Kernels that use mapped memory, and commands of different queues that nothing orders.
    pub host: bool,
    pub leaks: bool,
}

impl Checks {
    pub const NAMES: [&str; 5] = ["bounds", "unwritten", "races", "host", "leaks"];
}

impl Value for Checks {
    fn parse(text: &std::ffi::OsStr) -> Option<Self> {
        let names: Vec<&str> = match text.to_str()? {
            "all" | "on" | "1" => Self::NAMES.into(),
            "off" | "0" => Vec::new(),
            list => list.split(',').map(str::trim).collect(),
        };
        let [bounds, unwritten, races, host, leaks] = Self::NAMES.map(|name| names.contains(&name));
        let kernels = spirv_lowering::Checks { bounds: bounds || unwritten || races, unwritten, races };
        names.iter().all(|name| Self::NAMES.contains(name)).then_some(Self { kernels, host, leaks })
    }
}

#[derive(Default)]
pub struct IdentityOverride {
    pub vendor: Option<String>,
    pub name: Option<String>,
    hidden: Vec<String>,
}

impl IdentityOverride {
    /// Whether an extension is to be left out of the device's list. A pattern may end with `*`.
    pub fn hides(&self, extension: &str) -> bool {
        let matches = |pattern: &String| {
            pattern.strip_suffix('*').map_or(pattern == extension, |start| extension.starts_with(start))
        };
        self.hidden.iter().any(matches)
    }
}

impl Value for IdentityOverride {
    fn parse(text: &std::ffi::OsStr) -> Option<Self> {
        let mut identity = Self::default();
        for part in text.to_str()?.split(';').filter(|part| !part.trim().is_empty()) {
            let (key, value) = part.split_once('=')?;
            match key.trim() {
                "vendor" => identity.vendor = Some(value.trim().to_owned()),
                "name" => identity.name = Some(value.trim().to_owned()),
                "hide" => identity.hidden.extend(value.split(',').map(|name| name.trim().to_owned())),
                _ => return None,
            }
        }
        Some(identity)
    }
}

impl Value for PathBuf {
    fn parse(text: &std::ffi::OsStr) -> Option<Self> {
        Some(text.into())
    }
}

impl<T: Value> Value for Option<T> {
    fn parse(text: &std::ffi::OsStr) -> Option<Self> {
        T::parse(text).map(Some)
    }
}

macro_rules! parsed_from_text {
    ($($type:ty),*) => {
        $(impl Value for $type {
            fn parse(text: &std::ffi::OsStr) -> Option<Self> {
                text.to_str()?.parse().ok()
            }
        })*
    };
}

parsed_from_text!(u32, String, log::LevelFilter, vk_backend::Profile);

#[cfg(test)]
mod tests {
    #[test]
    fn the_manual_has_every_setting() {
        let manual = include_str!("../../docs/settings.md");
        for super::Description { name, values, help } in super::DESCRIPTIONS {
            let row = format!("| `{name}` | {values} | {help} |");
            assert!(manual.contains(&row), "docs/settings.md lacks this row:\n{row}");
        }
    }
}
