//! Decides how often to run Clang on a source, and with what.
//!
//! Nearly every source takes one run. Another follows if the first shows that declarations were missing, or that
//! this Clang refuses zero-length arrays or the constraints of inline PTX. And with no `-cl-std`, a source that is not
//! valid OpenCL C 1.2 is tried again under looser rules, because programs rely on what NVIDIA's compiler lets
//! pass.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::declarations::Declarations;
use super::diagnostics::is_error;
use super::options::Language;
use super::rewrites::{self, CONSTANT_GLOBALS, Rewrite, Rewritten};
use super::{CompileOptions, Environment, Error, Result, constraints, zero_length};

/// Under one set of rules. Each run can bring to light what the errors of the one before it hid.
const MAX_RUNS: usize = 6;

/// What the attempts need of Clang and of the source's files.
pub(super) trait Compiler {
    fn run(&self, attempt: &Attempt) -> Result<Outcome>;
    /// The declarations of the builtins that have any of these names.
    fn builtins(&self, language: Language, names: &BTreeSet<&str>) -> Result<Vec<String>>;
    /// The text of the file that diagnostics know by this name.
    fn file(&self, name: &str) -> Option<Vec<u8>>;
}

/// One run of Clang.
pub(super) struct Attempt {
    pub language: Language,
    /// The extensions that are enabled without the source asking.
    enabled: Vec<&'static str>,
    declarations: Declarations,
    rewrites: Vec<Rewrite>,
    pub rewritten: Rewritten,
}

impl Attempt {
    /// Clang knows its own extensions only if it is told to, and then defines their macros.
    pub(super) fn clang_flags(&self) -> impl Iterator<Item = String> {
        self.enabled.iter().map(|name| format!("-cl-ext=+{name}"))
    }

    /// The text that goes between the device's prelude and the source.
    pub(super) fn prelude(&self) -> String {
        let pragmas = self.enabled.iter().map(|name| format!("#pragma OPENCL EXTENSION {name} : enable\n"));
        self.declarations.text() + &pragmas.collect::<String>()
    }
}

pub(super) struct ClangOutput {
    pub words: Vec<u32>,
    /// The names of the program's overloadable functions.
    pub overloads: BTreeSet<String>,
    pub warnings: String,
    /// The files that were included.
    pub read: BTreeSet<PathBuf>,
}

pub(super) enum Outcome {
    Compiled(ClangOutput),
    /// Clang found errors in the source.
    Refused {
        log: String,
        read: BTreeSet<PathBuf>,
    },
}

/// Compiles `source` by running Clang until that succeeds or nothing is left to try.
pub(super) fn compile(
    source: &[u8],
    options: &CompileOptions,
    environment: &Environment,
    compiler: &impl Compiler,
) -> Result<ClangOutput> {
    let mut read_before = BTreeSet::new();
    let mut try_rules = |language, enabled, rewrite: Option<Rewrite>| {
        let declarations = Declarations::for_source(source, language);
        let rewrites = [zero_length::REWRITE].into_iter().chain(rewrite).collect();
        let attempt = Attempt { language, enabled, declarations, rewrites, rewritten: Rewritten::new() };
        let mut outcome = run_until_settled(attempt, compiler)?;
        // A change to a file that only a refused attempt read could make that attempt succeed.
        match &mut outcome {
            Outcome::Compiled(compiled) => compiled.read.append(&mut read_before),
            Outcome::Refused { read, .. } => read_before.append(read),
        }
        Ok::<_, Error>(outcome)
    };
    let first_log = match try_rules(options.language.unwrap_or(Language::C12), Vec::new(), None)? {
        Outcome::Compiled(compiled) => return Ok(compiled),
        Outcome::Refused { log, .. } if options.language.is_some() => return Err(Error::Source(log)),
        Outcome::Refused { log, .. } => log,
    };

    let halves = Vec::from_iter(Some("cl_khr_fp16").filter(|name| environment.has(name)));
    let mut looser_rules = Vec::new();
    if !halves.is_empty() && first_log.lines().any(|line| is_error(line) && line.contains("half")) {
        looser_rules.push((Language::C12, halves.clone(), None, "with cl_khr_fp16 enabled"));
    }
    let from_c = ["cl_clang_storage_class_specifiers", "__cl_clang_bitfields"];
    looser_rules.push((
        Language::C30,
        [&halves[..], &from_c].concat(),
        None,
        "as OpenCL C 3.0 with extensions enabled",
    ));
    // OpenCL C 3.0 puts them in global memory, where a pointer to constant memory cannot lead.
    if CONSTANT_GLOBALS.is_called_for(&first_log) {
        looser_rules.push((
            Language::C12,
            halves,
            Some(CONSTANT_GLOBALS),
            "with its global variables in constant memory",
        ));
    }
    for (language, enabled, rewrite, how) in looser_rules {
        if let Outcome::Compiled(mut compiled) = try_rules(language, enabled, rewrite)? {
            if !options.clang_flags.iter().any(|flag| flag == "-w") {
                let reason =
                    first_log.lines().find(|line| is_error(line)).unwrap_or_default().replace("error: ", "note: ");
                let warning =
                    format!("warning: the program is not valid OpenCL C 1.2, so it was built {how}\n{reason}\n");
                compiled.warnings.insert_str(0, &warning);
            }
            return Ok(compiled);
        }
    }
    Err(Error::Source(first_log))
}

/// Repeats an attempt for as long as that shows what to add or to rewrite.
fn run_until_settled(mut attempt: Attempt, compiler: &impl Compiler) -> Result<Outcome> {
    let mut best = compiler.run(&attempt)?;
    let mut is_unsettled = learn(&mut attempt, &best, compiler)?;
    for _ in 1..MAX_RUNS {
        if !is_unsettled {
            break;
        }
        let next = compiler.run(&attempt)?;
        is_unsettled = learn(&mut attempt, &next, compiler)?;
        // With the builtins declared, a call may turn out ambiguous. The program's own overload then stands.
        if matches!(next, Outcome::Compiled(_)) || error_count(&next) < error_count(&best) {
            best = next;
        }
    }
    Ok(best)
}

fn learn(attempt: &mut Attempt, outcome: &Outcome, compiler: &impl Compiler) -> Result<bool> {
    let language = attempt.language;
    let look_up = |names: &BTreeSet<&str>| {
        let mut builtins = compiler.builtins(language, names)?;
        if language == Language::C30 && !attempt.enabled.is_empty() {
            builtins.extend(builtins.iter().filter_map(|builtin| with_any_pointer(builtin)).collect::<Vec<_>>());
        }
        Ok(builtins)
    };
    match outcome {
        // Clang may have converted the arguments of a call to a hidden builtin, to fit the program's overload.
        Outcome::Compiled(compiled) => {
            attempt.declarations.restore(compiled.overloads.iter().map(String::as_str), &look_up)
        }
        Outcome::Refused { log, read } => {
            let file = |name: &str| compiler.file(name);
            let has_rewritten = rewrites::apply(&attempt.rewrites, log, &mut attempt.rewritten, file)
                | constraints::rewrite(&mut attempt.rewritten, log, read, file);
            Ok(attempt.declarations.learn_from_errors(log, &look_up)? || has_rewritten)
        }
    }
}

/// The atomics of OpenCL C 1.x need a named address space, but under the looser rules a pointer may have none.
fn with_any_pointer(declaration: &str) -> Option<String> {
    let is_old_atomic = declaration.contains(") atom") && !declaration.contains("__global atomic_");
    (is_old_atomic && declaration.contains("__global ")).then(|| declaration.replace("__global ", ""))
}

fn error_count(outcome: &Outcome) -> usize {
    match outcome {
        Outcome::Compiled(_) => 0,
        Outcome::Refused { log, .. } => log.lines().filter(|line| is_error(line)).count(),
    }
}
