//! A private folder and environment for a process under test: one ICD, an empty cache, the validation layer writing to
//! a file, and a folder for the driver's shaders.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{LazyLock, Mutex, OnceLock, PoisonError};
use std::{env, fs};

use tempfile::TempDir;

use crate::skip::{have_tool, missing};

const LAYER: &str = "VK_LAYER_KHRONOS_validation";
/// Set in a process whose parent has made its sandbox, and will check it.
const INHERITED: &str = "CLVK_TEST_SANDBOX";

/// Validation is for this driver alone, and `CLVK_TEST_VALIDATE=0` turns it off.
fn validating() -> bool {
    crate::icd().ends_with(os::places::library_file("clvk"))
        && env::var_os("CLVK_TEST_VALIDATE").is_none_or(|value| value != "0")
}

static HAVE_SPIRV_VAL: LazyLock<bool> = LazyLock::new(|| validating() && have_tool("spirv-val"));

/// The header version of the installed validation layer.
static LAYER_VERSION: LazyLock<Option<u32>> = LazyLock::new(|| {
    if !validating() {
        return None;
    }
    // SAFETY: the Vulkan loader is fit to open in any process, and listing its layers has no preconditions.
    let layers = unsafe { ash::Entry::load().ok().and_then(|entry| entry.enumerate_instance_layer_properties().ok()) };
    let is_validation =
        |layer: &ash::vk::LayerProperties| layer.layer_name_as_c_str().is_ok_and(|name| name.to_str() == Ok(LAYER));
    let layer = layers.into_iter().flatten().find(is_validation);
    if layer.is_none() {
        missing("the Vulkan validation layer");
    }
    layer.map(|layer| ash::vk::api_version_patch(layer.spec_version))
});

fn layer_settings(version: u32, log: &Path) -> String {
    // Older layers know only `enables`, and newer ones complain of it.
    let synchronisation = if version < 280 {
        &["enables = VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT"][..]
    } else {
        &["validate_sync = true", "syncval_shader_accesses_heuristic = true"]
    };
    let log = format!("log_filename = {}", log.display());
    let reporting = ["debug_action = VK_DBG_LAYER_ACTION_LOG_MSG", "report_flags = error,warn", &log];
    reporting.iter().chain(synchronisation).map(|line| format!("khronos_validation.{line}\n")).collect()
}

pub struct Sandbox {
    folder: TempDir,
    variables: Vec<(&'static str, OsString)>,
    checking: Mutex<()>,
}

impl Sandbox {
    /// A sandbox for the driver under test, with validation.
    pub fn checked() -> Self {
        let mut sandbox = Self::plain(&crate::icd());
        if let Some(version) = *LAYER_VERSION {
            let settings = sandbox.path("vk_layer_settings.txt");
            fs::write(&settings, layer_settings(version, &sandbox.path("validation.log"))).expect("writing settings");
            sandbox.variables.push(("VK_INSTANCE_LAYERS", LAYER.into()));
            sandbox.variables.push(("VK_LAYER_SETTINGS_PATH", settings.into()));
        }
        if env::var_os("CLVK_TEST_NON_COHERENT").is_some() {
            sandbox.make_memory_non_coherent();
        } else if env::var_os("CLVK_TEST_PORTABILITY_SUBSET").is_some() {
            sandbox.add_stand_in(
                "STAND_IN_PORTABILITY_SUBSET",
                r#"{"name": "VK_KHR_portability_subset", "spec_version": "1"}"#,
            );
        }
        // Someone who asks for the shaders wants to keep them.
        if *HAVE_SPIRV_VAL && (env::var_os("CLVK_DUMP").is_none() || env::var_os(INHERITED).is_some()) {
            sandbox.variables.push(("CLVK_DUMP", sandbox.path("shaders").into()));
        }
        sandbox
    }

    /// Makes the device withhold the bytes that are not flushed.
    pub(crate) fn make_memory_non_coherent(&mut self) {
        self.add_stand_in("STAND_IN_NON_COHERENT", "");
    }

    /// Puts the layer of `examples/stand_in` under validation, with the variable that chooses what it does.
    fn add_stand_in(&mut self, variable: &'static str, extensions: &str) {
        const NAME: &str = "VK_LAYER_CLVK_in_sandbox";
        self.variables.push((variable, "1".into()));
        if self.path("layers").exists() {
            return;
        }
        let library = crate::built("examples/libstand_in.so");
        let manifest = format!(
            r#"{{"file_format_version": "1.0.0", "layer": {{"name": "{NAME}", "type": "GLOBAL",
            "library_path": {library:?}, "api_version": "1.4.0", "implementation_version": "1", "description": "",
            "device_extensions": [{extensions}]}}}}"#
        );
        fs::create_dir(self.path("layers")).expect("making a temporary folder");
        fs::write(self.path("layers/layer.json"), manifest).expect("writing a manifest");
        // The loader stacks layers in the order in which it finds them, and validation must see the driver's own calls.
        let usual = env::var("VK_LAYER_PATH").unwrap_or("/usr/share/vulkan/explicit_layer.d".into());
        let layers = LAYER_VERSION.map_or(NAME.into(), |_| format!("{LAYER}:{NAME}"));
        self.variables.push(("VK_LAYER_PATH", format!("{usual}:{}", self.path("layers").display()).into()));
        self.variables.push(("VK_INSTANCE_LAYERS", layers.into()));
    }

    /// A sandbox for any driver, with no validation.
    pub fn plain(icd: &Path) -> Self {
        let folder = TempDir::with_prefix("clvk-test-").expect("making a temporary folder");
        let mut sandbox = Self { folder, variables: Vec::new(), checking: Mutex::new(()) };
        for name in ["vendors", "cache", "shaders"] {
            fs::create_dir(sandbox.path(name)).expect("making a temporary folder");
        }
        // A folder of `.icd` files is the one form that ocl-icd and the Khronos loader both take.
        fs::write(sandbox.path("vendors/driver.icd"), format!("{}\n", icd.display())).expect("writing an ICD file");
        sandbox.variables = vec![
            (INHERITED, sandbox.folder.path().into()),
            ("OCL_ICD_VENDORS", sandbox.path("vendors/").into()),
            ("XDG_CACHE_HOME", sandbox.path("cache").into()),
            ("LOCALAPPDATA", sandbox.path("cache").into()),
        ];
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// A command that runs in this sandbox.
    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        if let Some(target) = env::var_os("CLVK_TEST_EMULATE").filter(|_| crate::paths::is_built(program.as_ref())) {
            command = Command::new(crate::repository().join("scripts/emulate"));
            command.arg(target).arg(program.as_ref());
        }
        command.envs(self.variables.iter().cloned()).env("TMPDIR", self.folder.path()).env_remove("OCL_ICD_FILENAMES");
        command
    }

    /// What the validation layer has said since the last call, and what `spirv-val` says of the new shaders.
    pub fn complaints(&self) -> String {
        let _one_at_a_time = self.checking.lock().unwrap_or_else(PoisonError::into_inner);
        self.take_layer_messages() + &self.take_invalid_shaders()
    }

    /// Panics if there are [`Sandbox::complaints`].
    #[track_caller]
    pub fn check(&self) {
        let complaints = self.complaints();
        assert!(complaints.is_empty(), "validation failed (in this test or one running beside it):\n{complaints}");
    }

    fn take_layer_messages(&self) -> String {
        let log = self.path("validation.log");
        // The layer keeps its file position, so what follows a truncation starts with a hole.
        let messages = String::from_utf8_lossy(&fs::read(&log).unwrap_or_default()).replace('\0', "");
        if !messages.is_empty() {
            fs::write(&log, "").expect("emptying the validation log");
        }
        messages
    }

    fn take_invalid_shaders(&self) -> String {
        let mut complaints = String::new();
        for entry in fs::read_dir(self.path("shaders")).expect("listing the shaders") {
            let path = entry.expect("listing the shaders").path();
            // An empty file is one that another thread has only just created.
            if path.extension().is_none_or(|ext| ext != "spv") || path.metadata().is_ok_and(|file| file.len() == 0) {
                continue;
            }
            let run = Command::new("spirv-val").args(["--target-env", "vulkan1.1"]).arg(&path).output();
            let run = run.expect("running spirv-val");
            if !run.status.success() {
                complaints += &format!("spirv-val {}: {}", path.display(), String::from_utf8_lossy(&run.stderr));
            }
            fs::remove_file(path).expect("removing a checked shader");
        }
        complaints
    }
}

static OF_PROCESS: OnceLock<Option<Sandbox>> = OnceLock::new();

fn make_for_process() -> Option<Sandbox> {
    if env::var_os(INHERITED).is_some() {
        return None;
    }
    let sandbox = Sandbox::checked();
    // SAFETY: Rust's own readers of the environment take its lock, and no driver is loaded before this returns. The
    // exit handler is a plain function.
    unsafe {
        sandbox.variables.iter().for_each(|(name, value)| env::set_var(name, value));
        env::remove_var("OCL_ICD_FILENAMES");
        libc::atexit(remove_folder);
    }
    Some(sandbox)
}

extern "C" fn remove_folder() {
    if let Some(Some(sandbox)) = OF_PROCESS.get() {
        // Nothing can be done about a failure this late.
        let _ = fs::remove_dir_all(sandbox.folder.path());
    }
}

/// Puts this process in a sandbox, unless its parent has.
pub(crate) fn enter() {
    OF_PROCESS.get_or_init(make_for_process);
}

/// Checks the sandbox that this process made for itself, if any.
#[track_caller]
pub(crate) fn check_process() {
    if let Some(Some(sandbox)) = OF_PROCESS.get() {
        sandbox.check();
    }
}
