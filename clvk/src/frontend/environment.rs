//! What a device offers to programs, and the macros and Clang flags that tell a source so.

use serde::Serialize;
use spirv_lowering::{Feature, Target};

use super::options::Language;

/// A device as the compiler sees it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Environment {
    pub target: Target,
    /// The names in `CL_DEVICE_EXTENSIONS`.
    pub extensions: Vec<String>,
    /// The names in `CL_DEVICE_OPENCL_C_FEATURES`.
    pub features: Vec<String>,
    pub embedded_profile: bool,
    /// The device reports `CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT`.
    pub exact_divide_sqrt: bool,
    pub max_global_variable_size: u64,
}

/// The extensions that change how Clang parses. All others are only macros to it.
const CLANG_EXTENSIONS: &[&str] = &[
    "cl_khr_3d_image_writes",
    "cl_khr_byte_addressable_store",
    "cl_khr_depth_images",
    "cl_khr_fp16",
    "cl_khr_fp64",
    "cl_khr_global_int32_base_atomics",
    "cl_khr_global_int32_extended_atomics",
    "cl_khr_int64_base_atomics",
    "cl_khr_int64_extended_atomics",
    "cl_khr_local_int32_base_atomics",
    "cl_khr_local_int32_extended_atomics",
    "cl_khr_mipmap_image",
    "cl_khr_mipmap_image_writes",
    "cl_khr_srgb_image_writes",
    "cl_khr_subgroups",
    "cles_khr_int64",
];

/// Features that come with an extension, and so exist in every version of the language.
const EXTENSION_FEATURES: &[&str] = &["__opencl_c_ext_", "__opencl_c_integer_dot_product_", "__opencl_c_kernel_clock_"];

/// Features that Clang's header takes for granted in OpenCL C 2.0.
const ASSUMED_FEATURES: &[&str] = &[
    "__opencl_c_atomic_scope_all_devices",
    "__opencl_c_device_enqueue",
    "__opencl_c_images",
    "__opencl_c_pipes",
    "__opencl_c_read_write_images",
    "__opencl_c_work_group_collective_functions",
];

/// The extension or feature macro by which a program binary records `feature`.
pub(super) fn feature_name(feature: Feature) -> &'static str {
    match feature {
        Feature::Fp16 => "cl_khr_fp16",
        Feature::Fp64 => "cl_khr_fp64",
        Feature::Int64Atomics => "cl_khr_int64_base_atomics",
        Feature::Images => "__opencl_c_images",
        Feature::Subgroups => "__opencl_c_subgroups",
    }
}

impl Environment {
    pub(super) fn has(&self, name: &str) -> bool {
        self.extensions.iter().chain(&self.features).any(|offered| offered == name)
    }

    /// The flags that make Clang define this device's macros and no others.
    pub(super) fn clang_flags(&self, language: Language) -> Vec<String> {
        let features = self.features.iter().filter(|name| {
            language.has_feature_macros() || EXTENSION_FEATURES.iter().any(|prefix| name.starts_with(prefix))
        });
        let parsed = self.extensions.iter().filter(|name| CLANG_EXTENSIONS.contains(&name.as_str()));
        let enabled: String = parsed.chain(features.clone()).map(|name| format!(",+{name}")).collect();

        // With `__SPIR__` defined, Clang's header claims every extension that it knows.
        let mut flags = vec![format!("-cl-ext=-all{enabled}"), "-U__SPIR__".into()];
        flags.extend(["-D__OPENCL_VERSION__=310".into(), "-DCL_VERSION_3_1=310".into()]);
        flags.extend(self.extensions.iter().chain(features).map(|name| format!("-D{name}=1")));
        if !self.has("__opencl_c_images") {
            flags.push("-U__IMAGE_SUPPORT__".into());
        }
        if self.embedded_profile {
            flags.push("-D__EMBEDDED_PROFILE__=1".into());
        }
        if language.has_feature_macros() {
            flags.push(format!("-DCL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE={}", self.max_global_variable_size));
        }
        flags
    }

    /// The text that goes before every source.
    pub(super) fn prelude(&self) -> String {
        let mut text = format!("#line 1 \"<prelude>\"\n{}", llvm_to_spirv::clang::HEADER);
        for name in &self.extensions {
            // This teaches Clang the name, so that enabling the extension draws no warning.
            text += &format!("#pragma OPENCL EXTENSION {name} : begin\n#pragma OPENCL EXTENSION {name} : end\n");
        }
        for name in ASSUMED_FEATURES.iter().filter(|name| !self.has(name)) {
            text += &format!("#undef {name}\n");
        }
        text
    }
}
