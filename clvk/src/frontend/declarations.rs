//! The declarations of builtins that only some sources get.
//!
//! Clang declares a builtin when a name is looked up and nothing is found. That is fast, but leaves two gaps. Its table
//! lacks some extensions. And once a program declares `exp` for a type of its own, the lookup finds that, and no builtin
//! `exp` is ever declared. Declaring everything up front would be slow, and would take names away from programs.

use std::collections::BTreeSet;
use std::path::PathBuf;

const INTEL_PREFIX: &str = "intel_sub_group_";
const CLOCK_PREFIX: &str = "clock_read_";

/// Intel's extension brings these to OpenCL C 1.x, where a program that does not use it may have its own.
const SUB_GROUP_QUERIES: [&str; 5] = [
    "get_sub_group_size",
    "get_max_sub_group_size",
    "get_num_sub_groups",
    "get_sub_group_id",
    "get_sub_group_local_id",
];

/// The name under which diagnostics show the lines that are taken from Clang's `opencl-c.h`.
const RESTORED_FILE: &str = "<builtins>";

#[derive(Clone, Default)]
pub(super) struct Declarations {
    intel_subgroups: bool,
    clocks: bool,
    sub_group_queries: BTreeSet<&'static str>,
    /// The text of `opencl-c.h`, once it has been needed.
    header: Option<String>,
    /// The builtins that are declared although the program has functions of the same names.
    restored: BTreeSet<String>,
    /// The lines of `header` that declare just what the program defines. There the program wins.
    overridden_lines: BTreeSet<usize>,
}

impl Declarations {
    /// What a source evidently needs. Whatever its headers need as well is learnt from Clang's errors.
    pub(super) fn for_source(source: &[u8]) -> Self {
        let source = String::from_utf8_lossy(source);
        let intel_subgroups = source.contains(INTEL_PREFIX);
        Declarations {
            intel_subgroups,
            clocks: source.contains(CLOCK_PREFIX),
            sub_group_queries: SUB_GROUP_QUERIES
                .into_iter()
                .filter(|name| intel_subgroups && is_only_called(&source, name))
                .collect(),
            ..Self::default()
        }
    }

    /// Adds what a failed compilation lacked, and says whether that was anything. `read` are the files that it included.
    pub(super) fn learn_from_errors(&mut self, log: &str, read: &BTreeSet<PathBuf>) -> bool {
        let mut has_learnt = false;
        for line in log.lines() {
            if let Some((_, quoted)) = line.split_once("error: use of undeclared identifier '") {
                let name = quoted.split('\'').next().unwrap_or_default();
                has_learnt |= name.starts_with(INTEL_PREFIX) && !std::mem::replace(&mut self.intel_subgroups, true);
                has_learnt |= name.starts_with(CLOCK_PREFIX) && !std::mem::replace(&mut self.clocks, true);
                let query = SUB_GROUP_QUERIES.into_iter().find(|&query| query == name);
                has_learnt |= query.is_some_and(|query| self.sub_group_queries.insert(query));
            } else if let Some(place) = line.strip_prefix(RESTORED_FILE).filter(|_| line.contains("note: previous")) {
                let number = place.split(':').nth(1).and_then(|number| number.parse().ok());
                has_learnt |= number.is_some_and(|number| self.overridden_lines.insert(number));
            }
        }
        // A call that does not fit one of the program's functions comes with a note on that function.
        const NOTES: [&str; 4] = ["note: candidate", "declared here", "note: passing argument", "note: target of"];
        if NOTES.iter().any(|note| log.contains(note)) {
            has_learnt |= self.restore(log.lines().flat_map(called_names), read);
        }
        has_learnt
    }

    /// Declares the builtins that have any of these names, and says whether there are new ones.
    pub(super) fn restore<'a>(&mut self, names: impl Iterator<Item = &'a str>, read: &BTreeSet<PathBuf>) -> bool {
        let names: BTreeSet<&str> = names.filter(|&name| !self.restored.contains(name)).collect();
        if names.is_empty() {
            return false;
        }
        if self.header.is_none() {
            let base = read.iter().find(|path| path.ends_with("opencl-c-base.h"));
            self.header = base.and_then(|base| std::fs::read_to_string(base.with_file_name("opencl-c.h")).ok());
        }
        let known = self.restored.len();
        let builtins = self.header.iter().flat_map(|header| header.lines()).filter_map(declared_name);
        self.restored.extend(builtins.filter(|name| names.contains(name)).map(str::to_owned));
        self.restored.len() > known
    }

    pub(super) fn text(&self) -> String {
        let mut text = String::new();
        if self.intel_subgroups {
            text += include_str!("intel_subgroups.h");
        }
        if self.clocks {
            for scope in ["device", "work_group", "sub_group"] {
                text += &format!(
                    "#ifdef __opencl_c_kernel_clock_scope_{scope}\n\
                     ulong __attribute__((overloadable)) clock_read_{scope}(void);\n\
                     uint2 __attribute__((overloadable)) clock_read_hilo_{scope}(void);\n\
                     #endif\n"
                );
            }
        }
        for name in &self.sub_group_queries {
            text += &format!("#ifdef cl_intel_subgroups\nuint __attribute__((overloadable)) {name}(void);\n#endif\n");
        }
        if let Some(header) = self.header.as_ref().filter(|_| !self.restored.is_empty()) {
            text += &format!("#line 1 \"{RESTORED_FILE}\"\n");
            self.add_restored(header, &mut text);
        }
        text
    }

    /// Copies the header's directives, which say when each builtin exists, and the declarations that are wanted. Other
    /// lines are left empty, so that the numbers in diagnostics are the header's own.
    fn add_restored(&self, header: &str, text: &mut String) {
        let (mut in_directive, mut in_declaration) = (false, false);
        for (number, line) in (1..).zip(header.lines()) {
            in_directive |= line.trim_start().starts_with('#');
            let is_wanted = |name: &str| self.restored.contains(name) && !self.overridden_lines.contains(&number);
            in_declaration |= !in_directive && declared_name(line).is_some_and(is_wanted);
            if in_directive || in_declaration {
                text.push_str(line);
            }
            text.push('\n');
            in_directive &= line.ends_with('\\');
            in_declaration &= !line.contains(';');
        }
    }
}

fn is_in_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

/// The names in a line that are followed by an opening bracket, or by a closing quotation mark as in diagnostics.
fn called_names(line: &str) -> impl Iterator<Item = &str> {
    line.split(['(', '\'']).filter_map(|before| before.trim_end().rsplit(|character| !is_in_name(character)).next())
}

/// The function that a line of `opencl-c.h` declares, as in `float __ovld __cnfn exp(float);`.
fn declared_name(line: &str) -> Option<&str> {
    let (result, rest) = line.split_once("__ovld ")?;
    let (before_parameters, _) = rest.split_once('(')?;
    result
        .chars()
        .all(|character| is_in_name(character) || character == ' ')
        .then(|| called_names(before_parameters).next())?
}

/// Whether the source has this name, and never with a `void` parameter list or a body, as a definition would.
fn is_only_called(source: &str, name: &str) -> bool {
    let looks_defined = |(start, _)| {
        let rest = source[start + name.len()..].trim_start_matches(|character: char| "() ".contains(character));
        rest.starts_with("void") || rest.trim_start().starts_with('{')
    };
    source.contains(name) && !source.match_indices(name).any(looks_defined)
}
