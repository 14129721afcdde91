//! The declarations of builtins that only some sources get.
//!
//! Clang declares a builtin when a name is looked up and nothing is found. That is fast, but leaves two gaps. Its table
//! lacks some extensions. And once a program declares `exp` for a type of its own, the lookup finds that, and no builtin
//! `exp` is ever declared. Declaring everything up front would be slow, and would take names away from programs.

use std::collections::BTreeSet;

use super::Result;
use super::diagnostics::is_error;
use super::options::Language;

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

/// Errors that other compilers do not give, each with the macro that cures it. A program that has its own use for such a
/// word does not get the error, and so keeps the word.
const CURES: [(&str, &str); 4] = [
    ("use of undeclared identifier 'asm'", "asm __asm__"),
    ("use of undeclared identifier 'typeof'", "typeof __typeof__"),
    ("does not support the 'generic' type qualifier", "generic __clvk_generic"),
    // `as_type` stands for the first of these, but only the second can initialise a variable at program scope.
    ("initializer element is not a compile-time constant", "__builtin_astype(x, T) __builtin_bit_cast(T, x)"),
];

/// Gives the declarations of the builtins that have any of these names.
pub(super) type LookUp<'a> = &'a dyn Fn(&BTreeSet<&str>) -> Result<Vec<String>>;

/// The name under which diagnostics show the restored declarations.
const RESTORED_FILE: &str = "<builtins>";

#[derive(Clone, Default)]
pub(super) struct Declarations {
    intel_subgroups: bool,
    clocks: bool,
    /// Those functions of `cl_khr_work_group_uniform_arithmetic` that the source calls.
    group_arithmetic: BTreeSet<String>,
    sub_group_queries: BTreeSet<&'static str>,
    macros: BTreeSet<&'static str>,
    /// The names that the source calls, if it may have overloads.
    may_be_hidden: BTreeSet<String>,
    /// The names that have been looked up among the builtins.
    looked_up: BTreeSet<String>,
    /// The builtins that are declared although the program has functions of the same names. Where the program declares
    /// just the same, it wins, and the entry is emptied.
    restored: Vec<String>,
}

impl Declarations {
    /// What a source evidently needs. Whatever its headers need as well is learnt from Clang's errors.
    pub(super) fn for_source(source: &[u8], language: Language) -> Self {
        let source = String::from_utf8_lossy(source);
        let intel_subgroups = source.contains(INTEL_PREFIX);
        let has_overloads = matches!(language, Language::Cxx | Language::Cxx2021) || source.contains("overloadable");
        Declarations {
            intel_subgroups,
            may_be_hidden: called_names(&source).filter(|_| has_overloads).map(str::to_owned).collect(),
            sub_group_queries: SUB_GROUP_QUERIES
                .into_iter()
                .filter(|name| intel_subgroups && is_only_called(&source, name))
                .collect(),
            ..Self::default()
        }
    }

    /// Adds what a failed compilation lacked, and says whether that was anything.
    pub(super) fn learn_from_errors(&mut self, log: &str, look_up: LookUp) -> Result<bool> {
        let mut has_learnt = false;
        for line in log.lines() {
            for (_, cure) in CURES.iter().filter(|(error, _)| is_error(line) && line.contains(error)) {
                has_learnt |= self.macros.insert(cure);
            }
            if let Some((_, quoted)) = line.split_once("error: use of undeclared identifier '") {
                let name = quoted.split('\'').next().unwrap_or_default();
                has_learnt |= name.starts_with(INTEL_PREFIX) && !std::mem::replace(&mut self.intel_subgroups, true);
                has_learnt |= name.starts_with(CLOCK_PREFIX) && !std::mem::replace(&mut self.clocks, true);
                has_learnt |= group_arithmetic_types(name).is_some() && self.group_arithmetic.insert(name.to_owned());
                let query = SUB_GROUP_QUERIES.into_iter().find(|&query| query == name);
                has_learnt |= query.is_some_and(|query| self.sub_group_queries.insert(query));
            } else if let Some(place) = line.strip_prefix(RESTORED_FILE)
                && (line.contains("note: previous") || is_error(line))
            {
                let number = place.split(':').nth(1).and_then(|number| number.parse::<usize>().ok());
                let declaration = number.and_then(|number| self.restored.get_mut(number.checked_sub(1)?));
                has_learnt |= declaration.is_some_and(|declaration| !std::mem::take(declaration).is_empty());
            }
        }
        // A call that does not fit one of the program's functions comes with a note on that function.
        const NOTES: [&str; 4] = ["note: candidate", "declared here", "note: passing argument", "note: target of"];
        let has_notes = NOTES.iter().any(|note| log.contains(note));
        let noted = log.lines().filter(|_| has_notes).flat_map(called_names);
        // A call that does fit, after a conversion, gives the wrong type, and so an error that names no function.
        let called = std::mem::take(&mut self.may_be_hidden);
        Ok(self.restore(noted.chain(called.iter().map(String::as_str)), look_up)? || has_learnt)
    }

    /// Declares the builtins that have any of these names, and says whether there are new ones.
    pub(super) fn restore<'a>(&mut self, names: impl Iterator<Item = &'a str>, look_up: LookUp) -> Result<bool> {
        let could_be_builtin = |name: &&str| name.starts_with(|first: char| first.is_ascii_lowercase());
        let names: BTreeSet<&str> =
            names.filter(could_be_builtin).filter(|&name| self.looked_up.insert(name.to_owned())).collect();
        let found = if names.is_empty() { Vec::new() } else { look_up(&names)? };
        self.restored.extend(found.iter().cloned());
        Ok(!found.is_empty())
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
        for name in &self.group_arithmetic {
            for ty in group_arithmetic_types(name).unwrap_or_default() {
                let needs = match *ty {
                    "half" => "cl_khr_fp16",
                    "double" => "cl_khr_fp64",
                    _ => "cl_khr_work_group_uniform_arithmetic",
                };
                let declaration = format!("{ty} __attribute__((overloadable, convergent)) {name}({ty});");
                let switch = |state| format!("#pragma OPENCL EXTENSION {needs} : {state}");
                text +=
                    &format!("#ifdef {needs}\n{}\n{declaration}\n{}\n#endif\n", switch("enable"), switch("disable"));
            }
        }
        for name in &self.sub_group_queries {
            text += &format!("#ifdef cl_intel_subgroups\nuint __attribute__((overloadable)) {name}(void);\n#endif\n");
        }
        if !self.restored.is_empty() {
            let switch = |state: &str| {
                ["cl_khr_fp16", "cl_khr_fp64"]
                    .map(|name| format!("#ifdef {name}\n#pragma OPENCL EXTENSION {name} : {state}\n#endif\n"))
                    .concat()
            };
            let declarations = self.restored.join("\n");
            text += &format!("{}#line 1 \"{RESTORED_FILE}\"\n{declarations}\n{}", switch("enable"), switch("disable"));
        }
        text.extend(self.macros.iter().map(|definition| format!("#define {definition}\n")));
        text
    }
}

/// The types that a function of `cl_khr_work_group_uniform_arithmetic` takes, if this is the name of one.
fn group_arithmetic_types(name: &str) -> Option<&'static [&'static str]> {
    const TYPES: &[&str] = &["int", "uint", "long", "ulong", "half", "float", "double"];
    let operation = name.strip_prefix("work_group_")?;
    match ["reduce_", "scan_inclusive_", "scan_exclusive_"].iter().find_map(|kind| operation.strip_prefix(kind))? {
        "logical_and" | "logical_or" | "logical_xor" => Some(&TYPES[..1]),
        "and" | "or" | "xor" => Some(&TYPES[..4]),
        "mul" => Some(TYPES),
        _ => None,
    }
}

fn is_in_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

/// The names in a text that are followed by an opening bracket, or by a closing quotation mark as in diagnostics.
fn called_names(text: &str) -> impl Iterator<Item = &str> {
    text.split(['(', '\'']).filter_map(|before| before.trim_end().rsplit(|character| !is_in_name(character)).next())
}

/// Whether the source has this name, and never with a `void` parameter list or a body, as a definition would.
fn is_only_called(source: &str, name: &str) -> bool {
    let looks_defined = |(start, _)| {
        let rest = source[start + name.len()..].trim_start_matches(|character: char| "() ".contains(character));
        rest.starts_with("void") || rest.trim_start().starts_with('{')
    };
    source.contains(name) && !source.match_indices(name).any(looks_defined)
}
