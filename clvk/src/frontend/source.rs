//! Compiles OpenCL C or C++ for OpenCL to a compiled object, through the disk cache.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use os::moment::Moment;
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::attempts::{self, Attempt, ClangOutput, Compiler, Outcome};
use super::cache::{self, Key};
use super::executable::guarded;
use super::includes::{self, Includes};
use super::options::Language;
use super::{Binary, CompileOptions, Environment, Error, Il, Result, Toolchain, builtin_table, clang, diagnostics};

/// Keeps as warnings what one Clang or another has since made an error by default.
const TOLERANT_FLAGS: &[&str] = &[
    "-Wno-unknown-warning-option",
    "-Wno-error=implicit-int",
    "-Wno-error=incompatible-function-pointer-types",
    "-Wno-error=incompatible-pointer-types",
    "-Wno-error=int-conversion",
];

/// What diagnostics call the source.
pub const SOURCE_NAME: &str = "<source>";

/// An embedded header of `clCompileProgram`.
#[derive(Clone, Debug)]
pub struct Header<'a> {
    pub name: PathBuf,
    pub text: &'a [u8],
}

impl Header<'_> {
    /// Clang is told that the header lies in the current folder, which it searches first.
    fn apparent_path(&self) -> PathBuf {
        Path::new(".").join(&self.name)
    }
}

#[derive(Serialize, Deserialize)]
struct CachedObject {
    includes: Includes,
    object: Binary,
    warnings: String,
}

/// Returns the compiled object and Clang's warnings.
pub fn compile(
    source: &[u8],
    headers: &[Header],
    options: &CompileOptions,
    environment: &Environment,
    while_clang_runs: &dyn Fn(),
) -> Result<(Binary, String)> {
    options.check(environment)?;
    // Clang skips a byte-order mark only at the very start of its input, where the prelude is.
    let source = source.strip_prefix("\u{feff}".as_bytes()).unwrap_or(source);
    let job = Job { toolchain: Toolchain::get()?, source, headers, options, environment, while_clang_runs };
    let key = job.key();
    if let Some(entry) = cache::load::<CachedObject>(&key).filter(|entry| entry.includes.are_unchanged()) {
        return Ok((entry.object, entry.warnings));
    }

    let started = Moment::now();
    if String::from_utf8_lossy(source).contains("include") {
        started.await_file_clock();
    }
    let compiled = attempts::compile(source, options, environment, &job)?;
    let is_uniform = !options.language.is_some_and(Language::has_feature_macros) && !options.non_uniform_work_groups;
    let object = Binary::object(Il::parse(bytemuck::cast_slice(&compiled.words))?, options, is_uniform);

    let texts = headers.iter().map(|header| header.text);
    let flags = options.clang_flags.iter().map(|flag| flag.as_encoded_bytes());
    if texts.chain(flags).chain([source]).all(includes::is_repeatable)
        && let Some(includes) = Includes::record(&compiled.read, &options.include_dirs, started)
    {
        let entry = CachedObject { includes, object, warnings: compiled.warnings };
        cache::store(&key, &entry);
        return Ok((entry.object, entry.warnings));
    }
    Ok((object, compiled.warnings))
}

struct Job<'a> {
    toolchain: &'a Toolchain,
    source: &'a [u8],
    headers: &'a [Header<'a>],
    options: &'a CompileOptions,
    environment: &'a Environment,
    while_clang_runs: &'a dyn Fn(),
}

impl Job<'_> {
    /// The current folder is left out: relative paths are read again from wherever the next build runs.
    fn key(&self) -> Key {
        let headers: Vec<_> =
            self.headers.iter().map(|header| (header.name.as_os_str(), blake3::hash(header.text))).collect();
        let headers: Vec<_> = headers.iter().map(|(name, hash)| (name, hash.as_bytes())).collect();
        let source = blake3::hash(self.source);
        let options = format!("{:?}", self.options);
        Key::new("source", &(source.as_bytes(), headers, options, self.environment, self.toolchain.identity()))
    }

    fn language_flags(&self, language: Language) -> Vec<OsString> {
        let device = self.environment.clang_flags(language).into_iter().map(Into::into);
        language.clang_flags().iter().map(Into::into).chain(device).collect()
    }

    /// Writes the embedded and the rewritten headers under numbers, so that no name can reach outside the folder, and
    /// adds the flags that give them their names back.
    fn write_headers(&self, attempt: &Attempt, flags: &mut Vec<OsString>) -> std::io::Result<Option<TempDir>> {
        let rewritten = attempt.rewritten.iter().filter(|(name, _)| *name != SOURCE_NAME);
        let rewritten = rewritten.map(|(name, text)| (PathBuf::from(name), vec![name.into()], text.as_slice()));
        // Clang looks such a file up by its exact spelling, and on Windows its builds differ in their separator.
        let embedded = self.headers.iter().map(|header| {
            let path = header.apparent_path();
            let spellings = os::files::spellings(&path);
            (path, spellings, header.text)
        });
        let mut headers: Vec<_> = rewritten.chain(embedded).collect();
        // Of two headers with one name, the first counts.
        let mut seen = BTreeSet::new();
        headers.retain(|(path, ..)| seen.insert(path.clone()));
        if headers.is_empty() {
            return Ok(None);
        }
        let dir = TempDir::with_prefix_in("clvk-", os::places::temporary_folder())?;
        for (index, (_, spellings, text)) in headers.iter().enumerate() {
            let file = dir.path().join(index.to_string());
            std::fs::write(&file, text)?;
            for name in spellings {
                flags.extend([
                    "-remap-file".into(),
                    OsString::from_iter([name.as_os_str(), ";".as_ref(), file.as_os_str()]),
                ]);
            }
        }
        flags.extend((!self.headers.is_empty()).then(|| "-I.".into()));
        Ok(Some(dir))
    }
}

impl Compiler for Job<'_> {
    /// Runs Clang once, and translates its output.
    fn run(&self, attempt: &Attempt) -> Result<Outcome> {
        let language = attempt.language;
        let mut flags = self.language_flags(language);
        flags.extend(includes::CLANG_FLAGS.map(Into::into).into_iter().chain(attempt.clang_flags().map(Into::into)));
        // Before 2.0 Clang warns when this extension is enabled, even on a device that has it.
        const SUBGROUPS: &str = "cl_khr_subgroups";
        let names_subgroups = self.source.windows(SUBGROUPS.len()).any(|text| text == SUBGROUPS.as_bytes());
        if names_subgroups && !language.has_feature_macros() && self.environment.has(SUBGROUPS) {
            flags.push("-Wno-ignored-pragmas".into());
        }
        let _header_files = self.write_headers(attempt, &mut flags).map_err(|error| {
            Error::Toolchain(format!("cannot write headers to a temporary folder (see TMPDIR): {error}"))
        })?;
        flags.extend(self.options.include_dirs.iter().map(|dir| OsString::from_iter(["-I".as_ref(), dir.as_os_str()])));
        if !self.options.clang_flags.iter().any(|flag| flag == "-Werror") {
            flags.extend(TOLERANT_FLAGS.iter().map(Into::into));
        }
        flags.extend(self.options.clang_flags.iter().cloned());

        let source = attempt.rewritten.get(SOURCE_NAME).map_or(self.source, Vec::as_slice);
        let prelude = self.environment.prelude()
            + language.prelude()
            + &attempt.prelude()
            + &format!("#line 1 \"{SOURCE_NAME}\"\n");
        let output = clang::compile(self.toolchain, &flags, &[prelude.as_bytes(), source], self.while_clang_runs)?;
        let embedded: BTreeSet<_> = self.headers.iter().map(Header::apparent_path).collect();
        let (log, read) = includes::split_messages(&output.messages, |path| embedded.contains(path) || path.exists());
        let (log, read) = (diagnostics::shorten(&log), &read - &embedded);

        let is_too_large = output.bytes.len() > llvm_to_spirv::MAX_BITCODE_BYTES;
        if !is_too_large && (output.bytes.is_empty() || output.status.is_some_and(|status| !status.success())) {
            return match diagnostics::explain_breakdown(&log, &self.toolchain.clang, output.status) {
                Some(explanation) => Err(Error::Source(explanation)),
                None => Ok(Outcome::Refused { log, read }),
            };
        }
        let options = llvm_to_spirv::Options { has_doubles: self.environment.has("cl_khr_fp64") };
        match guarded(|| Ok(llvm_to_spirv::translate(&output.bytes, options)))? {
            Ok(llvm_to_spirv::Translation { words, overloads }) => {
                Ok(Outcome::Compiled(ClangOutput { words, overloads, warnings: log, read }))
            }
            Err(error) => Err(Error::Source(format!("{log}{error}\n"))),
        }
    }

    fn builtins(&self, language: Language, names: &BTreeSet<&str>) -> Result<Vec<String>> {
        let mut flags = self.language_flags(language);
        flags.extend(builtin_table::CLANG_FLAGS.iter().map(Into::into));
        let query = self.environment.prelude() + &builtin_table::query(names.iter().copied());
        let output = clang::compile(self.toolchain, &flags, &[query.as_bytes()], &|| ())?;
        Ok(builtin_table::declarations(&String::from_utf8_lossy(&output.bytes)))
    }

    fn file(&self, name: &str) -> Option<Vec<u8>> {
        let embedded = self.headers.iter().find(|header| header.apparent_path() == Path::new(name));
        let given = if name == SOURCE_NAME { Some(self.source) } else { embedded.map(|header| header.text) };
        given.map(<[u8]>::to_vec).or_else(|| std::fs::read(name).ok())
    }
}
