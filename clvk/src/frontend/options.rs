//! Checks each of an application's options against an allow-list. Only what is listed here ever reaches Clang.

use std::ffi::OsString;
use std::path::PathBuf;

use os::files::name_from_bytes;

use super::words::split;
use super::{Environment, Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Language {
    C10,
    C11,
    C12,
    C20,
    C30,
    C31,
    Cxx,
    Cxx2021,
}

impl Language {
    fn parse(name: &str) -> Option<Self> {
        Some(match name.to_ascii_uppercase().as_str() {
            "CL1.0" => Self::C10,
            "CL1.1" => Self::C11,
            "CL1.2" => Self::C12,
            "CL2.0" => Self::C20,
            "CL3.0" => Self::C30,
            "CL3.1" => Self::C31,
            "CLC++" | "CLC++1.0" => Self::Cxx,
            "CLC++2021" => Self::Cxx2021,
            _ => return None,
        })
    }

    pub(super) fn clang_flags(self) -> &'static [&'static str] {
        match self {
            Self::C10 => &["-cl-std=CL1.0"],
            Self::C11 => &["-cl-std=CL1.1"],
            Self::C12 => &["-cl-std=CL1.2"],
            Self::C20 => &["-cl-std=CL2.0"],
            // All that 3.1 adds was an extension of 3.0, which every Clang knows.
            Self::C30 | Self::C31 => &["-cl-std=CL3.0"],
            Self::Cxx => &["-cl-std=CLC++1.0", "-fno-threadsafe-statics"],
            Self::Cxx2021 => &["-cl-std=CLC++2021", "-fno-threadsafe-statics"],
        }
    }

    /// The text that goes before a source, after Clang's header has seen the version that Clang was told.
    pub(super) fn prelude(self) -> &'static str {
        if self == Self::C31 { "#undef __OPENCL_C_VERSION__\n#define __OPENCL_C_VERSION__ 310\n" } else { "" }
    }

    pub(super) fn has_feature_macros(self) -> bool {
        !matches!(self, Self::C10 | Self::C11 | Self::C12)
    }
}

/// Options that Clang takes as they are.
const PASSED: &[&str] =
    &["-cl-finite-math-only", "-cl-mad-enable", "-cl-no-signed-zeros", "-cl-single-precision-constant", "-w"];

/// Permissions that need not be used, and requests that are always met. Clang must not see the optimisation levels:
/// at some of them it drops `inline` functions, or runs passes whose output is not translated.
const WITHOUT_EFFECT: &[&str] = &[
    "-O0",
    "-O1",
    "-O2",
    "-O3",
    "-O4",
    "-O5",
    "-cl-denorms-are-zero",
    "-cl-no-subgroup-ifp",
    "-cl-opt-disable",
    "-cl-strict-aliasing",
    "-g",
];

/// How the options of NVIDIA, Intel, AMD, Arm and Qualcomm start. They tune those vendors' compilers, choose what goes
/// into their binaries, or lift limits that this driver does not have.
const VENDOR_PREFIXES: &[&str] = &[
    "-cl-nv-",
    "-cl-intel-",
    "-ze-",
    "-cl-amd-",
    "-fbin-",
    "-fno-bin-",
    "-save-temps",
    "-cl-arm-",
    "-fkernel-",
    "-fno-kernel-",
    "-fregister-allocation=",
    "-cl-qcom-",
    "-qcom-",
];

/// AMD's options that share no prefix.
const VENDOR_OPTIONS: &[&str] =
    &["-legacy", "-fno-alias", "-fper-pointer-uav", "-fuse-native", "-frontend=clang", "-frontend=edg"];

const RELAXED_MATH: &[&str] = &["-cl-fast-relaxed-math", "-cl-unsafe-math-optimizations"];

/// The options of `clBuildProgram` and `clCompileProgram`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CompileOptions {
    pub(super) language: Option<Language>,
    pub(super) include_dirs: Vec<PathBuf>,
    pub(super) clang_flags: Vec<OsString>,
    pub(super) relaxed_math: bool,
    pub(super) exact_divide_sqrt: bool,
    pub(super) uniform_work_groups: bool,
    /// Launches need not be uniform, even in OpenCL C 1.x.
    pub(super) non_uniform_work_groups: bool,
    pub arg_info: bool,
}

impl CompileOptions {
    pub fn parse(text: &[u8]) -> Result<Self> {
        let mut options = Self::default();
        let mut words = split(text)?.into_iter().peekable();
        while let Some(word) = words.next() {
            if let [b'-', letter @ (b'D' | b'U' | b'I'), attached @ ..] = word.as_slice() {
                let value = if attached.is_empty() { words.next().unwrap_or_default() } else { attached.to_vec() };
                match letter {
                    _ if value.is_empty() => return Err(Error::Options(format!("-{} needs a value", *letter as char))),
                    b'I' => options.include_dirs.push(name_from_bytes(value).into()),
                    // Joined to its flag, the value can never be taken for an option or a response file.
                    _ => options.clang_flags.push(name_from_bytes([&[b'-', *letter], value.as_slice()].concat())),
                }
            } else {
                let word = String::from_utf8_lossy(&word);
                options.add(&word)?;
                words.next_if(|next| is_vendor_value(&word, next));
            }
        }
        Ok(options)
    }

    /// Puts `dir` before the folders that `-I` named.
    pub fn search_first(&mut self, dir: &std::path::Path) {
        self.include_dirs.insert(0, dir.to_owned());
    }

    fn add(&mut self, word: &str) -> Result<()> {
        if let Some(name) = word.strip_prefix("-cl-std=").or(word.strip_prefix("-cl-nv-cstd=")) {
            self.language = Some(Language::parse(name).ok_or_else(|| {
                Error::Options(format!(
                    "`{word}`: the versions are CL1.0, CL1.1, CL1.2, CL2.0, CL3.0, CL3.1, CLC++ and CLC++2021"
                ))
            })?);
        } else if word == "-cl-fp32-correctly-rounded-divide-sqrt" {
            self.exact_divide_sqrt = true;
        } else if word == "-cl-kernel-arg-info" {
            self.arg_info = true;
        } else if word == "-cl-uniform-work-group-size" {
            self.uniform_work_groups = true;
        } else if word == "-cl-arm-non-uniform-work-group-size" {
            self.non_uniform_work_groups = true;
        } else if RELAXED_MATH.contains(&word) {
            self.relaxed_math = true;
            self.clang_flags.push(word.into());
        } else if PASSED.contains(&word) || is_warning_option(word) {
            self.clang_flags.push(word.into());
        } else if !WITHOUT_EFFECT.contains(&word) && !is_vendor_option(word) {
            return Err(unknown(word));
        }
        Ok(())
    }

    /// Refuses options that ask for something that the device does not report.
    pub(super) fn check(&self, environment: &Environment) -> Result<()> {
        if self.exact_divide_sqrt && !environment.exact_divide_sqrt {
            return Err(Error::MissingFeature("CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT".into()));
        }
        Ok(())
    }
}

/// The options of `clLinkProgram`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LinkOptions {
    pub(super) create_library: bool,
    pub(super) enable_link_options: bool,
    pub(super) relaxed_math: bool,
}

impl LinkOptions {
    pub fn parse(text: &[u8]) -> Result<Self> {
        let mut options = Self::default();
        let mut words = split(text)?.into_iter().peekable();
        while let Some(word) = words.next() {
            match &*String::from_utf8_lossy(&word) {
                "-create-library" => options.create_library = true,
                "-enable-link-options" => options.enable_link_options = true,
                word if RELAXED_MATH.contains(&word) => options.relaxed_math = true,
                word if PASSED.contains(&word) || WITHOUT_EFFECT.contains(&word) => {}
                word if is_vendor_option(word) => drop(words.next_if(|next| is_vendor_value(word, next))),
                word => return Err(unknown(word)),
            }
        }
        if options.enable_link_options && !options.create_library {
            return Err(Error::Options("-enable-link-options needs -create-library".into()));
        }
        Ok(options)
    }
}

fn is_vendor_option(word: &str) -> bool {
    VENDOR_OPTIONS.contains(&word) || VENDOR_PREFIXES.iter().any(|prefix| word.starts_with(prefix))
}

/// Whether `next` belongs to the option before it, as in `-cl-nv-maxrregcount 32` and `-cl-nv-arch sm_80`.
fn is_vendor_value(option: &str, next: &[u8]) -> bool {
    let is_value = next.iter().all(u8::is_ascii_digit) || next.starts_with(b"sm_");
    is_value && is_vendor_option(option) && !option.contains('=')
}

/// `-Werror`, `-Wno-unused` and the like, but not `-Wp,...`, which carries other options.
fn is_warning_option(word: &str) -> bool {
    word.strip_prefix("-W")
        .is_some_and(|name| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "-=+#".contains(c)))
}

fn unknown(word: &str) -> Error {
    Error::Options(format!("`{word}` is not an OpenCL option"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_quoted_values_whole() {
        let options = CompileOptions::parse(br#"-I "a b" -I'c d' -D X="1 + 2" -DS=\"s\" -D Q(x)=#x"#).unwrap();
        assert_eq!(options.include_dirs, [PathBuf::from("a b"), PathBuf::from("c d")]);
        assert_eq!(options.clang_flags, ["-DX=1 + 2", "-DS=\"s\"", "-DQ(x)=#x"]);
    }

    #[test]
    fn splits_at_any_line_end() {
        assert_eq!(CompileOptions::parse(b"-DA\r\n-w\t-DB\n").unwrap().clang_flags, ["-DA", "-w", "-DB"]);
    }

    #[test]
    fn refuses_what_is_not_listed() {
        for text in ["-load x.so", "-o out", "@file", "-Wp,-MD,x", "-D", "-I", "-DX=\"", "-cl-std=CL9", "x.cl"] {
            assert!(matches!(CompileOptions::parse(text.as_bytes()), Err(Error::Options(_))), "{text}");
        }
        assert!(LinkOptions::parse(b"-enable-link-options").is_err());
        assert!(LinkOptions::parse(b"-DX").is_err());
    }
}
