//! Compiled objects, libraries and executables, and their form as program binaries.
//!
//! A program binary is [`MAGIC`], the format's version as 4 little-endian bytes, the BLAKE3 hash of the rest, and
//! then a [`Binary`] in postcard's encoding. Applications store these, so a change to the fields needs a new version.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::environment::feature_name;
use super::{CompileOptions, Environment, Error, Il, LinkOptions, Result};

const MAGIC: &[u8; 8] = b"CLVKPROG";
const VERSION: u32 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum BinaryKind {
    Object,
    Library,
    Executable,
}

/// OpenCL SPIR-V modules that belong together. Nothing in it depends on a device.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Binary {
    kind: BinaryKind,
    /// Extension and feature macro names.
    needs: BTreeSet<String>,
    pub(super) relaxed_math: bool,
    pub(super) exact_divide_sqrt: bool,
    pub(super) uniform_work_groups: bool,
    /// The options of a later link apply to these modules.
    takes_link_options: bool,
    modules: Vec<Vec<u32>>,
}

impl Binary {
    pub(super) fn object(module: Il, options: &CompileOptions, language_is_uniform: bool) -> Self {
        Self {
            kind: BinaryKind::Object,
            needs: module.summary.features.iter().map(|&feature| feature_name(feature).to_owned()).collect(),
            relaxed_math: options.relaxed_math,
            exact_divide_sqrt: options.exact_divide_sqrt,
            uniform_work_groups: options.uniform_work_groups || language_is_uniform,
            takes_link_options: true,
            modules: vec![module.words],
        }
    }

    /// Gathers `inputs` into a library or an executable. Symbols are resolved by [`super::Executable::new`].
    pub fn link(inputs: &[&Self], options: LinkOptions) -> Self {
        Self {
            kind: if options.create_library { BinaryKind::Library } else { BinaryKind::Executable },
            needs: inputs.iter().flat_map(|input| input.needs.clone()).collect(),
            // One choice holds for the whole program, so the strictest input decides.
            relaxed_math: inputs
                .iter()
                .all(|input| input.relaxed_math || options.relaxed_math && input.takes_link_options),
            exact_divide_sqrt: inputs.iter().any(|input| input.exact_divide_sqrt),
            uniform_work_groups: inputs.iter().any(|input| input.uniform_work_groups),
            takes_link_options: options.enable_link_options && inputs.iter().all(|input| input.takes_link_options),
            modules: inputs.iter().flat_map(|input| input.modules.clone()).collect(),
        }
    }

    pub fn kind(&self) -> BinaryKind {
        self.kind
    }

    pub fn modules(&self) -> &[Vec<u32>] {
        &self.modules
    }

    /// Refuses, by name, what the device lacks.
    pub fn check(&self, environment: &Environment) -> Result<()> {
        let mut missing: Vec<&str> =
            self.needs.iter().map(String::as_str).filter(|name| !environment.has(name)).collect();
        if self.exact_divide_sqrt && !environment.exact_divide_sqrt {
            missing.push("CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT");
        }
        if missing.is_empty() { Ok(()) } else { Err(Error::MissingFeature(missing.join(" and "))) }
    }

    pub fn encode(&self) -> Vec<u8> {
        let body = postcard::to_stdvec(self).expect("plain data always serialises");
        [MAGIC.as_slice(), &VERSION.to_le_bytes(), blake3::hash(&body).as_bytes(), &body].concat()
    }

    pub fn decode(bytes: &[u8]) -> Result<Self> {
        let invalid = |reason: &str| Error::Binary(reason.to_owned());
        let rest = bytes.strip_prefix(MAGIC).ok_or_else(|| invalid("it was not made by clvk-rs"))?;
        let (version, rest) = rest.split_first_chunk().ok_or_else(|| invalid("it is truncated"))?;
        let version = u32::from_le_bytes(*version);
        if version != VERSION {
            return Err(invalid(&format!("it has format version {version}, and this driver reads version {VERSION}")));
        }
        let (checksum, body) = rest.split_first_chunk::<32>().ok_or_else(|| invalid("it is truncated"))?;
        if blake3::hash(body) != *checksum {
            return Err(invalid("its checksum is wrong, so it is truncated or damaged"));
        }
        postcard::from_bytes(body).map_err(|error| invalid(&format!("its contents are malformed: {error}")))
    }
}
